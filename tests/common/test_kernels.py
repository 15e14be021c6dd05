"""How kernels are compiled and cached. Each test needs a fresh process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import tallyfold

PACKAGE = Path(tallyfold.__file__).parent

PLAIN_PATH = """
import numba
numba.__version__ = "0.999.0"
import tallyfold
from tallyfold.common import numba_internals
from tallyfold.itemsets.eclat.search import search

assert not numba_internals.TESTED and "load_overload" not in vars(search._cache)
found = tallyfold.mine([["a", "b"], ["a", "b", "c"], ["a"]], min_count=2)
print(sorted(found), len(search.stats.cache_hits))
"""


def printed(script, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).strip()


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
    for answer, expected in [(1, "1 0"), (None, "1 1"), (22, "22 0")]:
        if answer:
            (copy / "inner.py").write_text(f"{head}@kernel\ndef helper(): return {answer}\n")
        assert printed(script, PYTHONPATH=tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache") == expected


def test_an_untested_numba_compiles_and_caches_without_its_internals(tmp_path):
    itemsets = [(("a",), 3), (("a", "b"), 2), (("b",), 2)]
    for cache_hits in (0, 1):
        assert printed(PLAIN_PATH, NUMBA_CACHE_DIR=tmp_path) == f"{itemsets} {cache_hits}"


def test_one_file_touches_numbas_internals():
    private = re.compile(r"numba\.core|\._cache\b|\b_nrt\b|make_array")
    touching = [
        path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))
    ]
    assert touching == ["numba_internals.py"]
