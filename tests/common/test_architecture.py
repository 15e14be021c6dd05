import ast
import importlib
import re
from pathlib import Path

import pytest
from docs_support import ROOT
from numba.extending import is_jitted

import tallyfold

PACKAGE = Path(tallyfold.__file__).parent
SOURCES = sorted(PACKAGE.rglob("*.py"))
MAY_IMPORT = {
    "common": {"common"},
    "itemsets": {"common", "itemsets"},
    "relational": {"common", "relational"},
    "study": {"common", "itemsets", "relational", "study"},
}


def test_kernels_call_no_kernel_of_another_file():
    """numba's cache would keep the old code of such a helper."""
    checked = 0
    for path in (path for path in SOURCES if "@kernel" in path.read_text("utf-8")):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        names = vars(importlib.import_module(name))
        for function in filter(is_jitted, names.values()):
            if function.py_func.__module__ == name:
                used = (names.get(word) for word in function.py_func.__code__.co_names)
                assert {other.py_func.__module__ for other in filter(is_jitted, used)} <= {name}
                checked += 1
    assert checked > 20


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
