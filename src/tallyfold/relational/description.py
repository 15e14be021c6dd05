"""A plain description of related files, such as a YAML file holds. See docs/relational.md."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from tallyfold.common.errors import InputError
from tallyfold.common.reading import read_text
from tallyfold.relational.sqlite import describe_sqlite

Description = Mapping[str, Any]

FORMAT_KEYS = ("dates", "decimal", "encoding", "delimiter")
_COMMON = ("key", "nominal", "ignore", "lookups", "sheet", *FORMAT_KEYS)
_KEYS = {
    "target": (*_COMMON, "target", "database", "label", "cutoff", "children"),
    "child": (*_COMMON, "file", "table", "id", "time", "numeric", "children"),
    "look-up": (*_COMMON, "file", "table", "columns", "symmetric"),
}
_SHAPES: dict[str, Any] = {
    "children": Mapping,
    "lookups": list,
    "symmetric": bool,
    "time": str | bool,
    **dict.fromkeys(("nominal", "numeric", "ignore", "columns"), str | list),
    **dict.fromkeys(("target", "file", "database"), str | os.PathLike),
}
_MAX_DEPTH = 20


def read_description(path: Path) -> dict[str, Any]:
    try:
        description = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as fault:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(fault).split())}") from fault
    return _checked(description, "target")


def input_files(description: Description, folder: str | os.PathLike[str] = ".") -> list[Path]:
    """Every file that `load` reads."""
    root = _checked(description, "target")
    files = [root.get("database", root["target"])]
    files += [node["file"] for node in _nodes(root) if "file" in node]
    return list(dict.fromkeys(Path(folder, file) for file in files))


def completed(description: Description, folder: str | os.PathLike[str] = ".") -> dict[str, Any]:
    """The description checked, with shorthands spelled out and a database's links filled in."""
    root = _checked(description, "target")
    if "database" in root and "children" not in root:
        root = (
            describe_sqlite(Path(folder, root["database"]), root["target"], root.get("key")) | root
        )
        if "children" not in root:
            raise InputError(
                f"No table of {root['database']} declares a foreign key to {root['target']!r}. "
                "Describe the tables in a YAML file."
            )
    if "key" not in root:
        raise InputError("Name the target table's key column, with --key or `key:`.")
    return root


def _checked(node: Any, role: str, depth: int = 0) -> dict[str, Any]:
    if role == "child" and isinstance(node, str | os.PathLike):
        node = {"file": node}
    if not isinstance(node, Mapping) or depth > _MAX_DEPTH:
        raise InputError(f"A {role} table is described by keys and values, not {node!r:.60}.")
    node = {name: value for name, value in node.items() if value is not None}
    for name, value in node.items():
        if name not in _KEYS[role]:
            known = ", ".join(sorted(_KEYS[role]))
            raise InputError(f"Unknown key {name!r} for a {role} table. The keys are: {known}.")
        if not isinstance(value, _SHAPES.get(name, str)) or (name == "time" and value is True):
            raise InputError(f"{name!r} of a {role} table cannot be {value!r:.60}.")
    if role == "target" and "target" not in node:
        raise InputError(
            "Name the target table: `target:` is its file, or its name in `database:`."
        )
    if role != "target" and ("file" in node) == ("table" in node):
        raise InputError(f"A {role} table needs either `file:` or, in a database, `table:`.")
    if role == "look-up" and "key" not in node:
        raise InputError("A look-up table needs `key:`, the column that identifies its rows.")
    if "children" in node:
        below = node["children"].items()
        node["children"] = {str(name): _checked(child, "child", depth + 1) for name, child in below}
    if "lookups" in node:
        node["lookups"] = [_checked(lookup, "look-up", depth + 1) for lookup in node["lookups"]]
    return node


def _nodes(node: Description) -> Iterator[Description]:
    for below in (*node.get("children", {}).values(), *node.get("lookups", ())):
        yield below
        yield from _nodes(below)
