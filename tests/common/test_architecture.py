import ast
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import tallyfold

PACKAGE = Path(tallyfold.__file__).parent
MAY_IMPORT = {
    "common": {"common"},
    "itemsets": {"common", "itemsets"},
    "relational": {"common", "relational"},
    "study": {"common", "itemsets", "relational", "study"},
}


def imports_by_module():
    """Every import of one of our modules, including those in functions or for type checking."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & paths.keys()
            elif isinstance(node, ast.ImportFrom) and node.module in paths:
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in paths else node.module for name in named}
    return graph


def test_no_modules_import_each_other():
    graph = imports_by_module()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 100


@pytest.mark.parametrize("library", ["itemsets", "relational", "study"])
def test_no_folders_of_a_library_import_each_other(library):
    def folder(module):
        _, top, *rest = [*module.split("."), "", ""]
        return rest[0] if top == library and rest[1] else None

    graph = defaultdict(set)
    for module, imported in imports_by_module().items():
        if folder(module):
            graph[folder(module)] |= set(map(folder, imported)) - {None, folder(module)}
    assert len(list(TopologicalSorter(graph).static_order())) > 3


def test_no_folder_is_crowded():
    assert max(Counter(path.parent for path in PACKAGE.rglob("*.py")).values()) <= 15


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
