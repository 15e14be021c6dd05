"""Child tables encoded once, from which any records' rows can be drawn. Nothing is learned here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.common.jit import kernel
from tallyfold.relational.data import columns as typed
from tallyfold.relational.data.columns import Column
from tallyfold.relational.data.dates import date_columns
from tallyfold.relational.data.records import Bags, Records
from tallyfold.relational.data.schema import Table, as_frame, declared, flatten, listed, require

TARGET = "the target table"


class Matches(NamedTuple):
    """How many of a table's rows belong to a record, have no key, or point to no record."""

    matched: int
    null: int
    unmatched: int


@dataclass(frozen=True, eq=False)
class _Encoded:
    """One child table. Its row r has the foreign key keys[pointers[r]].

    That is a record's key, unless the table is a grandchild. Then it is the id of the row
    parent_rows[r] of the table `parent`.
    """

    name: str
    parent: str | None
    pointers: np.ndarray
    keys: pa.Array
    parent_rows: np.ndarray | None
    columns: list[Column]
    declaration: Table
    times: tuple[np.ndarray, str] | None


class Database:
    """Child tables that are already typed and linked.

    Pass it to an estimator as `children`, so that many fits need to encode the tables only once.
    Its arguments are the `children` and `key` of `DARA`.
    """

    def __init__(self, children: Mapping[str, Any] | None, key: str | None) -> None:
        self.tables = declared({} if children is None else children)
        if self.tables and key is None:
            raise InputError("Give key, the column of X that the child tables point to.")
        self.key = None if key is None else str(key)
        self._encoded: dict[str, _Encoded] = {}
        for name, table in self.tables.items():
            self._add(name, table, None, str(key), None)

    def __repr__(self) -> str:
        return f"Database({', '.join(self._encoded)})"

    def records(self, target: Any, cutoff: str | None = None) -> Records:
        """The records of `target`. With `cutoff`, one of its columns, later rows are left out."""
        frame = as_frame(target, TARGET)
        cutoffs, clock = (None, "") if cutoff is None else self._cutoffs(frame, cutoff)
        dated = clock.startswith("dates")
        tables: dict[str, Bags] = {}
        kept: dict[str, np.ndarray] = {}
        for table, owners in self._owners(frame, cutoffs):
            offsets, rows = _group(owners, len(frame))
            limits = None if cutoffs is None else np.repeat(cutoffs, np.diff(offsets))
            columns = _columns_at(table, rows, limits, dated)
            measures = {f"{table.name}.{name}" for name in listed(table.declaration.numeric)}
            tables[table.name] = Bags(table.name, offsets, columns, frozenset(measures))
            kept[table.name] = rows
            if table.parent is not None and table.parent_rows is not None:
                size = len(self._encoded[table.parent].pointers)
                for total in _totals(tables[table.name], table.parent_rows[rows], size):
                    tables[table.parent].columns[total.name] = total.take(kept[table.parent])
        others = frame.drop(columns=[name for name in (self.key, cutoff) if name is not None])
        return Records(others, tables, cutoffs, dated)

    def matches(self, target: Any) -> dict[str, Matches]:
        """For each table, how many of its rows belong to a record of `target`, and how many not."""
        found = {}
        for table, owners in self._owners(as_frame(target, TARGET), None):
            matched, null = int((owners >= 0).sum()), int((table.pointers < 0).sum())
            found[table.name] = Matches(matched, null, len(owners) - matched - null)
        return found

    def require_matches(self, target: Any, records: Records) -> None:
        """Refuse a table none of whose rows belongs to any record, which means wrong keys."""
        empty = [name for name, bags in records.tables.items() if bags.offsets[-1] == 0]
        if not empty:
            return
        matches = self.matches(target)
        for name in empty:
            keys = self._encoded[name].keys
            if not matches[name].matched:
                example = (
                    f"its keys look like {keys[0].as_py()!r}" if len(keys) else "it has no keys"
                )
                raise InputError(
                    f"No row of table {name!r} belongs to any record: {example}. Check the key "
                    "columns. Keys match by their text, so '007' is not 7."
                )
        if len(empty) == len(records.tables):
            raise InputError("Every child row is later than its record's cut-off, or has no time.")

    def _add(
        self, name: str, table: Table, parent: str | None, parent_key: str, ids: pa.Array | None
    ) -> None:
        where = f"table {name!r}"
        key = parent_key if table.key is None else str(table.key)
        frame = flatten(table, where, key)
        numeric = listed(table.numeric)
        require(frame, [key, *numeric, *(one for one in (table.id, table.time) if one)], where)
        pointers, keys = typed.factorize_keys(frame[key], where)
        parent_rows = None if ids is None else typed.recode(pointers, typed.positions(keys, ids))
        columns = [
            typed.encode(series, f"{name}.{column}", measure=column in numeric)
            for column, series in frame.items()
            if column not in (key, table.id, self.key)
        ]
        times = (
            typed.encode_times(frame[table.time], f"{name}.{table.time}") if table.time else None
        )
        if name in self._encoded:
            raise InputError(f"Two tables are named {name!r}. Rename one.")
        self._encoded[name] = _Encoded(
            name, parent, pointers, keys, parent_rows, columns, table, times
        )
        if table.children:
            if table.id is None:
                raise InputError(f"Give the id of {where}: the column that its children point to.")
            own_ids = typed.unique_keys(frame[table.id], where)
            for child_name, child in declared(table.children).items():
                self._add(f"{name}.{child_name}", child, name, table.id, own_ids)

    def _owners(
        self, frame: pd.DataFrame, cutoffs: np.ndarray | None
    ) -> Iterator[tuple[_Encoded, np.ndarray]]:
        """Each table, parents first, with the record that each of its rows belongs to, or -1."""
        if self.key is None:
            return
        require(frame, [self.key], TARGET)
        keys = typed.unique_keys(frame[self.key], TARGET)
        found: dict[str | None, np.ndarray] = {}
        for table in self._encoded.values():
            if table.parent_rows is None:
                owners = typed.recode(table.pointers, typed.positions(table.keys, keys))
            else:
                owners = typed.recode(table.parent_rows, found[table.parent])
            if cutoffs is not None and table.times is not None:
                owners[~(table.times[0] <= cutoffs[owners])] = -1
            found[table.name] = owners
            yield table, owners

    def _cutoffs(self, frame: pd.DataFrame, cutoff: str) -> tuple[np.ndarray, str]:
        require(frame, [cutoff], TARGET)
        cutoffs, clock = typed.encode_times(frame[cutoff], cutoff)
        if missing := np.isnan(cutoffs).sum():
            raise InputError(f"The cut-off {cutoff!r} is missing for {missing:,} of the records.")
        for table in self._encoded.values():
            dates = [column.name for column in table.columns if column.kind == "date"]
            if dates and table.declaration.time is None:
                raise InputError(
                    f"Table {table.name!r} has dates ({dates[0]}) but no time to compare with the "
                    "cut-off. Set its time to a column, or to false if its rows hold at any time."
                )
            if table.times and table.times[1] != clock and not np.isnan(table.times[0]).all():
                raise InputError(
                    f"The cut-off {cutoff!r} holds {clock}, but the time of table {table.name!r} "
                    f"holds {table.times[1]}. Convert one of them."
                )
        if self._encoded and not any(table.times for table in self._encoded.values()):
            raise InputError("There is a cut-off, but no child table names its time column.")
        return cutoffs, clock


def _columns_at(
    table: _Encoded, rows: np.ndarray, cutoffs: np.ndarray | None, dated: bool
) -> dict[str, Column]:
    """The table's columns at these rows. With a cut-off per row, times become ages."""
    columns = []
    for whole in table.columns:
        column = whole.take(rows)
        is_time = table.times and column.name == f"{table.name}.{table.declaration.time}"
        if column.kind == "date":
            columns += date_columns(column, cutoffs if dated else None)
        elif is_time and cutoffs is not None and column.kind == "numeric":
            # Under a dated cut-off, a time that is not a date can only be an empty column.
            name = f"{'days' if dated else 'time'}_since({column.name})"
            columns.append(Column(name, "numeric", cutoffs - column.values))
        else:
            columns.append(column)
    return {column.name: column for column in columns}


def _totals(bags: Bags, parents: np.ndarray, size: int) -> Iterator[Column]:
    """For each row of the parent table, the number of its rows in `bags` and their sums."""
    counts = np.bincount(parents, minlength=size).astype(np.float64)
    yield Column(f"count({bags.name})", "numeric", counts, source=bags.name)
    for column in bags.columns.values():
        if column.kind == "numeric":
            sums = np.bincount(parents, np.nan_to_num(column.values), size).astype(np.float64)
            yield Column(f"sum({column.name})", "numeric", sums, source=column.name)


def _group(owners: np.ndarray, records: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets, and the rows that have an owner in the order of their owners."""
    offsets = np.cumsum(np.bincount(owners + 1, minlength=records + 1))
    offsets -= offsets[0]
    rows = np.empty(offsets[-1], np.int64)
    _place(owners, offsets.copy(), rows)
    return offsets, rows


@kernel
def _place(owners: np.ndarray, free: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(owners)):
        owner = owners[row]
        if owner >= 0:
            rows[free[owner]] = row
            free[owner] += 1
