"""How users declare their tables, and the joining of look-ups."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tallyfold.common.errors import InputError
from tallyfold.relational.data.columns import encode, factorize_keys, positions, recode, unique_keys


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table that rows point to, such as an order's shop or a bond's two atoms.

    Each pointer is replaced by the columns of the row that it points to.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table.
    key
        The column that identifies its rows.
    columns
        The columns of the other table that hold pointers. By default, the one named like `key`.
    symmetric
        Whether the order of the `columns` means nothing, as for the two ends of a bond.
    nominal, ignore, lookups
        As in `Table`.
    """

    data: Any = field(repr=False)
    key: str
    columns: str | Sequence[str] = ()
    _: KW_ONLY
    symmetric: bool = False
    nominal: Sequence[str] = ()
    ignore: Sequence[str] = ()
    lookups: Sequence["Lookup"] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """A child table that needs more said about it than a plain data frame can.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table.
    key
        The column that points to the parent. By default it has the name of the parent's key.
    id
        The column that this table's own `children` point to.
    time
        The column that is compared with a record's cut-off, or False if the rows hold at any time.
    nominal
        Columns of numbers that are categories.
    numeric
        Columns that must never be taken for ids.
    ignore
        Columns to leave out.
    lookups
        A `Lookup` for each table that this one points to.
    children
        Its own child tables, by name.
    """

    data: Any = field(repr=False)
    key: str | None = None
    _: KW_ONLY
    id: str | None = None
    time: str | Literal[False] | None = None
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    lookups: Sequence[Lookup] = ()
    children: Mapping[str, Any] = field(default_factory=dict)


def declared(children: object) -> dict[str, Table]:
    if not isinstance(children, Mapping):
        raise InputError(
            'children must map names to tables, as in children={"orders": orders}, '
            f"not be a {type(children).__name__}."
        )
    return {
        str(name): child if isinstance(child, Table) else Table(child)
        for name, child in children.items()
    }


def with_new_rows(tables: Mapping[str, Table], rows: object) -> dict[str, Table]:
    """`tables` with the frames in `rows` as their data, and all else as it was declared.

    A grandchild's rows are given under its path, such as "orders.items".
    """
    given = declared(rows)
    assert isinstance(rows, Mapping)
    unused = set(given)

    def renew(table: Table, path: str) -> Table:
        if path not in given:
            raise InputError(f"children has no table {path!r}. Pass it, even if it has no rows.")
        unused.discard(path)
        if isinstance(rows.get(path), Table):
            return given[path]
        below = declared(table.children).items()
        return replace(
            table,
            data=given[path].data,
            children={name: renew(child, f"{path}.{name}") for name, child in below},
        )

    renewed = {name: renew(table, name) for name, table in tables.items()}
    if unused:
        raise InputError(f"children has a table {min(unused)!r} that was not there at fit.")
    return renewed


def as_frame(data: Any, table: str) -> pd.DataFrame:
    """A pandas, polars or Arrow table as a pandas frame with distinct text column names."""
    if not isinstance(data, pd.DataFrame):
        if not hasattr(data, "__arrow_c_stream__"):
            raise InputError(f"Expected a data frame for {table}, not a {type(data).__name__}.")
        data = pa.table(data).to_pandas(date_as_object=False)
    frame = data.set_axis([str(name) for name in data.columns], axis=1).reset_index(drop=True)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of {table} are named {repeated!r}. Rename one.")
    return frame


def listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def require(frame: pd.DataFrame, names: Iterable[str], table: str) -> None:
    for name in names:
        if name not in frame.columns:
            shown = ", ".join(frame.columns[:12]) + (", ..." if frame.shape[1] > 12 else "")
            raise InputError(f"There is no column {name!r} in {table}, which has: {shown}.")


def flatten(declaration: Table | Lookup, table: str, record_key: str) -> pd.DataFrame:
    """The table with its look-ups joined, `nominal` made categorical and `ignore` left out."""
    frame = as_frame(declaration.data, table)
    for lookup in declaration.lookups:
        frame = _join(frame, lookup, table, record_key)
    nominal, ignore = listed(declaration.nominal), listed(declaration.ignore)
    require(frame, nominal + ignore, table)
    if nominal:
        frame = frame.astype(dict.fromkeys(nominal, "category"))
    return frame.drop(columns=ignore)


def _join(frame: pd.DataFrame, lookup: Lookup, table: str, record_key: str) -> pd.DataFrame:
    pointers = listed(lookup.columns) or [lookup.key]
    require(frame, pointers, table)
    name = f"the look-up for {pointers[0]!r} of {table}"
    other = flatten(lookup, name, record_key)
    require(other, [lookup.key], name)
    rows = np.column_stack(
        [_pointed_rows(frame, pointer, other, lookup.key, record_key, name) for pointer in pointers]
    )
    if (rows < 0).all() and frame[pointers].notna().any(axis=None):
        raise InputError(f"No value of {pointers[0]!r} in {table} is a {lookup.key!r} of {name}.")
    other = other.drop(columns=[lookup.key, record_key], errors="ignore")
    if lookup.symmetric:
        order = np.argsort(recode(rows, _ranks(other)), axis=1, kind="stable")
        rows = np.take_along_axis(rows, order, axis=1)
    ends = [
        other.reindex(rows[:, end]).reset_index(drop=True).add_prefix(f"{pointer}.")
        for end, pointer in enumerate(pointers)
    ]
    own = frame.drop(columns=[pointer for pointer in pointers if pointer != record_key])
    return as_frame(pd.concat([own, *ends], axis=1), table)


def _pointed_rows(
    frame: pd.DataFrame, pointer: str, other: pd.DataFrame, key: str, record_key: str, name: str
) -> np.ndarray:
    """The row of `other` that each row of `frame` points to, or -1."""
    codes, values = factorize_keys(frame[pointer], name)
    shared = record_key != key and record_key in frame.columns and record_key in other.columns
    if not (shared and other[key].duplicated().any()):
        return recode(codes, positions(values, unique_keys(other[key], name)))
    # Keys that start again in each record, as atom numbers do, are matched within the record.
    here, there = np.zeros(len(frame), np.int64), np.zeros(len(other), np.int64)
    for near, far in ((record_key, record_key), (pointer, key)):
        codes, values = factorize_keys(frame[near], name)
        far_codes, far_values = factorize_keys(other[far], name)
        found = recode(codes, positions(values, far_values))
        here = np.where((here < 0) | (found < 0), -1, here * (len(far_values) + 1) + found + 1)
        there = there * (len(far_values) + 1) + far_codes + 1
    index = pd.Index(there)
    if index.has_duplicates:
        record, repeated = other.loc[index.duplicated(), [record_key, key]].iloc[0]
        raise InputError(f"Key {key!r} of {name} repeats: {repeated} is twice in record {record}.")
    return index.get_indexer(here)


def _ranks(frame: pd.DataFrame) -> np.ndarray:
    """Each row's place when the rows are sorted by their values."""
    keys = [np.arange(len(frame))]
    for name in reversed(frame.columns):
        column = encode(frame[name], name)
        if column.levels is None:
            keys.append(column.values)
        else:
            keys.append(recode(column.values, pc.rank(column.levels.cast(pa.string())).to_numpy()))
    return np.argsort(np.lexsort(keys))
