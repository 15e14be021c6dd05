import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from docs_support import ROOT

import tallyfold

PACKAGE = Path(tallyfold.__file__).parent
MAY_IMPORT = {
    "common": {"common"},
    "itemsets": {"common", "itemsets"},
    "relational": {"common", "relational"},
    "study": {"common", "itemsets", "relational", "study"},
}


def test_a_kernel_follows_an_edit_to_its_helper_in_another_file(tmp_path):
    """numba's own cache would give the old answer."""
    copy = tmp_path / "tallyfold"
    shutil.copytree(PACKAGE / "common", copy / "common")
    (copy / "__init__.py").touch()
    head = "from tallyfold.common.jit import kernel\n"
    (copy / "outer.py").write_text(
        f"{head}from tallyfold.inner import helper\n@kernel\ndef work(): return helper()\n"
    )
    script = "from tallyfold.outer import work; print(work(), len(work.stats.cache_hits))"
    where = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for answer, expected in [(1, "1 0"), (None, "1 1"), (22, "22 0")]:
        if answer:
            (copy / "inner.py").write_text(f"{head}@kernel\ndef helper(): return {answer}\n")
        printed = subprocess.check_output([sys.executable, "-c", script], env=where, text=True)
        assert printed.strip() == expected


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    imported = {
        node.module.split(".")[1]
        for path in (PACKAGE / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tallyfold.")
    }
    assert "common" in imported
    assert imported <= MAY_IMPORT[layer]


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
                ]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
