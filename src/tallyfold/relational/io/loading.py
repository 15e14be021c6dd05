"""Related tables from files, read and typed as a description says."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.common.reading import find_column, is_parquet, is_workbook, read_table
from tallyfold.relational.data.columns import named_like_id
from tallyfold.relational.data.database import TARGET
from tallyfold.relational.data.schema import Lookup, Table, flatten, listed
from tallyfold.relational.io.description import FORMAT_KEYS, Description, completed
from tallyfold.relational.io.sqlite import read_sqlite
from tallyfold.relational.io.values import typed_table, whole_number_keys


@dataclass(frozen=True)
class RelatedTables:
    """What the estimators take. `notes` says what was left out, for the user to read."""

    X: pd.DataFrame
    y: pd.Series | None
    children: dict[str, Table]
    key: str
    cutoff: str | None
    notes: list[str]


def load(description: Description, folder: str | os.PathLike[str] = ".") -> RelatedTables:
    """Read and type the tables. Paths are relative to `folder`."""
    root = completed(description, folder)
    reader = _Reader(root, Path(folder))
    key, label, cutoff = root["key"], root.get("label"), root.get("cutoff")
    frame = reader.frame(root, [key], [label, cutoff], "")
    target = flatten(Table(frame, **reader.shared_options(root, frame)), TARGET, key)
    if label is not None and (label in (key, cutoff) or label not in target.columns):
        raise InputError(f"The label {label!r} cannot also be a key, the cut-off or ignored.")
    y = None if label is None else target.pop(label)
    return RelatedTables(target, y, reader.children(root, key), key, cutoff, reader.notes)


def _pointers(lookup: Description) -> list[str]:
    return listed(lookup.get("columns") or lookup["key"])


class _Reader:
    def __init__(self, root: Description, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.notes: list[str] = []

    def children(self, parent: Description, parent_key: str) -> dict[str, Table]:
        tables = {}
        for name, node in parent.get("children", {}).items():
            key, own_id, time = node.get("key", parent_key), node.get("id"), node.get("time")
            if node.get("children") and own_id is None:
                raise InputError(f"Give `id:` for {name!r}: the column that its children point to.")
            numeric = listed(node.get("numeric", ()))
            frame = self.frame(node, [key, own_id], [time, *numeric], key)
            tables[name] = Table(
                frame,
                key,
                id=own_id,
                time=time,
                numeric=numeric,
                children=self.children(node, own_id),
                **self.shared_options(node, frame, key),
            )
        return tables

    def shared_options(
        self, node: Description, frame: pd.DataFrame, record_key: str = ""
    ) -> dict[str, Any]:
        """The keywords for `Table` or `Lookup` that every kind of table can have."""
        lookups = []
        for lookup in node.get("lookups", ()):
            other = self.frame(lookup, [lookup["key"]], [], record_key)
            lookups.append(
                Lookup(
                    other,
                    lookup["key"],
                    _pointers(lookup),
                    symmetric=lookup.get("symmetric", False),
                    **self.shared_options(lookup, other, record_key),
                )
            )
        nominal = [name for name in listed(node.get("nominal", ())) if name in frame.columns]
        return {"lookups": lookups, "nominal": nominal}

    def frame(
        self, node: Description, keys: list[Any], others: list[Any], record_key: str
    ) -> pd.DataFrame:
        """One table, typed but for its keys and its nominal columns."""
        nominal, ignore = listed(node.get("nominal", ())), listed(node.get("ignore", ()))
        keys = [
            *filter(None, keys),
            *(p for one in node.get("lookups", ()) for p in _pointers(one)),
        ]
        required = list(dict.fromkeys([*keys, *filter(None, others), *nominal, *ignore]))
        settings = {name: node.get(name, self.root.get(name)) for name in FORMAT_KEYS}
        table, source, plain_text = self._raw(node, required, settings)
        table = table.drop_columns(ignore)
        if node is not self.root:
            table = self._without_label(table, source, required)

        names = table.column_names
        keys += [name for name in names if name == record_key or named_like_id(name)]
        keys = [name for name in keys if name in names and name not in others]
        for name in keys:
            table = table.set_column(names.index(name), name, whole_number_keys(table[name]))
        table = typed_table(
            table,
            source,
            keys + nominal,
            decimal=settings["decimal"] if plain_text else None,
            dates=settings["dates"],
            usual_decimal=None if plain_text else "point",
        )
        whole_numbers = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        return table.to_pandas(date_as_object=False, types_mapper=whole_numbers.get)

    def _raw(
        self, node: Description, required: list[str], settings: dict[str, Any]
    ) -> tuple[pa.Table, str, bool]:
        """The table, how to name it in a message, and whether its numbers were stored as text."""
        in_database = "database" in self.root if node is self.root else "table" in node
        name = node.get("file", node.get("table", node.get("target")))
        if not in_database:
            path = self.folder / name
            table = read_table(
                path,
                required,
                delimiter=settings["delimiter"],
                encoding=settings["encoding"],
                sheet=node.get("sheet"),
            )
            return table, str(path), not (is_parquet(path) or is_workbook(path))
        if "database" not in self.root:
            raise InputError(f"`table: {name}` needs a `database:`. For a file, write `file:`.")
        table, source = read_sqlite(self.folder / self.root["database"], name), f"Table {name!r}"
        spelled = {find_column(table.column_names, wanted, source): wanted for wanted in required}
        return table.rename_columns([spelled.get(n, n) for n in table.column_names]), source, False

    def _without_label(self, table: pa.Table, source: str, required: list[str]) -> pa.Table:
        """Exports often repeat the label on each child row, which would give the answer away."""
        label = self.root.get("label", "").casefold()
        copies = [n for n in table.column_names if n.casefold() == label and n not in required]
        for name in copies:
            self.notes.append(
                f"{source}: left out {name!r}, which is named like the label. To use it, list it "
                "as nominal or numeric."
            )
        return table.drop_columns(copies)
