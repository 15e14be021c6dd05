"""Baskets from tables: long, one-hot, a list column, or a basket per padded row."""

from __future__ import annotations

import re
import sys
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallyfold.common.arrow import to_numpy
from tallyfold.common.errors import InputError
from tallyfold.itemsets.io.options import ReadOptions
from tallyfold.itemsets.transactions import Transactions, encode
from tallyfold.itemsets.vocabulary import MIXED, as_labels, is_text

Column: TypeAlias = pa.ChunkedArray

# A one-hot table is mostly zeros, and a table of ids has next to none.
_ONE_HOT_ZEROS = 0.1
_FEW_ROWS = 20  # Too few to tell a pattern from chance.
_MARKS = {"": "0", "false": "0", "no": "0", "n": "0", "true": "1", "yes": "1", "y": "1", "x": "1"}


def from_frame(frame: Any, how: ReadOptions, source: object = "The table") -> Transactions:
    """Read a pandas, polars or Arrow table, or a 2-D array."""
    names, columns = _columns(frame, how.columns, source)
    if how.id_column is not None:
        return _from_long(columns[0], columns[1], how.id_column, source)
    if how.item_column is not None:
        return from_list_column(columns[0], f"Column {how.item_column!r}")
    lists = [column for column in columns if _is_list(column)]
    if len(lists) == 1 and not how.layout:
        return from_list_column(lists[0], source)
    rows = len(columns[0]) if columns else 0
    if (how.layout or _layout(names, columns, source)) == "one-hot":
        return _from_one_hot(rows, names, columns, source)
    baskets = _from_padded(rows, columns)
    if not how.layout:
        refuse_unsplit(baskets, source)
    return baskets


def refuse_unsplit(baskets: Transactions, source: object, long: bool = False) -> None:
    """Refuse data in which most baskets are one item that holds a delimiter, as "tea,jam" does."""
    if baskets.longest != 1 or len(baskets) < _FEW_ROWS or not is_text(baskets.vocabulary):
        return
    marked = pc.match_substring_regex(baskets.vocabulary, "[,;|\t]" if long else "[,;|\t ]")
    joined = to_numpy(marked.cast(pa.uint8()), np.bool_)
    if 2 * baskets.item_counts[joined].sum() > len(baskets):
        example = baskets.vocabulary[int(joined.argmax())].as_py()
        raise InputError(
            f"{source} seems to hold a whole basket in a cell, such as {example[:60]!r}.\n"
            "Split the cells, or save a basket per line without quotes and give --delimiter."
            + " If these are single items, give --layout baskets."
            * (not long)
        )


def _columns(frame: Any, wanted: list[str], source: object) -> tuple[list[Any], list[Column]]:
    """The names and contents of the wanted columns, or of all."""
    names: list[Any]
    if isinstance(frame, np.ndarray):
        names, cells = list(range(frame.shape[1])), list(frame.T)
    elif "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
        names, cells = list(frame.columns), [column for _, column in frame.items()]
    else:
        table = pa.table(frame)
        stored_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = [name for name in table.column_names if wanted or name not in stored_index]
        cells = [table[name] for name in names]
    if wanted:
        from tallyfold.common.reading import find_column

        spelled = [str(name) for name in names]
        places = [spelled.index(find_column(spelled, name, source)) for name in wanted]
        names, cells = wanted, [cells[place] for place in places]
    return names, [_column(name, column) for name, column in zip(names, cells, strict=True)]


def _column(name: Any, cells: Any) -> Column:
    if hasattr(cells, "sparse"):
        cells = cells.sparse.to_dense()
    try:
        column = cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError) as fault:
        raise InputError(f"Column {name!r} mixes kinds of values. {MIXED}") from fault
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _is_list(column: Column | pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_number(column: Column) -> bool:
    tests = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(column.type) for test in tests)


def _layout(names: list[Any], columns: list[Column], source: object) -> str:
    """Tell one-hot from padded rows, and refuse what might as well be a long table."""
    used = [column for column in columns if column.null_count < len(column)]
    numbered = len({re.sub(r"\d+$", "#", str(name)) for name in names}) == 1
    if not used:
        return "baskets"
    if all(map(_is_number, used)):
        head = np.column_stack([_numbers(column[:1000]) for column in used])
        missing = np.isnan(head)
        gaps = np.any(missing[:, :-1] & ~missing[:, 1:])
        sparse = gaps or np.mean(head == 0) >= _ONE_HOT_ZEROS
        if np.all(head[~missing] <= 1) or (sparse and not _has_codes(head)):
            return "one-hot"
        if numbered and missing.any() and not isinstance(names[0], str):
            return "baskets"
    elif not any(_is_number(column) or _is_list(column) for column in used):
        cells = [set(column[:1000].to_pylist()) for column in used]
        padded = not cells[-1].isdisjoint({None, ""})
        if numbered or (padded and set().union(*cells[1:]) & cells[0] - {None, ""}):
            return "baskets"
    raise InputError(
        f"{source} could be a long table, one-hot, or a basket per row. Name its id_column and "
        "item_column, or set layout to 'one-hot' or 'baskets' (--id-column, --layout and so on)."
    )


def _has_codes(head: np.ndarray) -> bool:
    """Whether a column is full of varied numbers, as ids and item codes are."""
    full = np.mean(head > 0, axis=0) > 1 - _ONE_HOT_ZEROS
    return any(len(np.unique(column)) > 4 for column in head.T[full])


def from_list_column(column: Column | pa.Array, source: object) -> Transactions:
    if not _is_list(column):
        raise InputError(
            f"{source} holds single values, not lists of items. "
            "For a long table, name the id column too (--id-column)."
        )
    return Transactions.from_lists(
        column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    )


def _from_long(ids: Column, items: Column, name: str, source: object) -> Transactions:
    # `encode` recodes a chunked column from its values, so an unused category is not a basket.
    codes, distinct = encode(ids)
    blank = distinct.is_null(nan_is_null=True)
    if distinct.type in (pa.string(), pa.large_string()):
        blank = pc.or_kleene(blank, pc.invert(pc.binary_length(distinct).cast(pa.bool_())))
    if blank.true_count:
        rows = np.flatnonzero(to_numpy(blank.cast(pa.uint8()), np.bool_)[codes])
        raise InputError(
            f"{source} has {len(rows):,} rows with no {name!r}, first data row {rows[0] + 1:,}. "
            "Fill them in or remove them."
        )
    baskets = Transactions.from_pairs(len(distinct), codes, *encode(items))
    refuse_unsplit(baskets, source, long=True)
    return baskets


def _from_padded(rows: int, columns: list[Column]) -> Transactions:
    used = [as_labels(column.combine_chunks()) for column in columns if column.null_count < rows]
    if len({column.type for column in used}) > 1:
        raise InputError(MIXED)
    codes, labels = encode(pa.chunked_array(used or [[]], used[0].type if used else pa.string()))
    by_row = codes.reshape(len(used), rows).T.ravel()
    return Transactions.from_codes(np.arange(rows + 1) * len(used), by_row, labels)


def _numbers(column: Column) -> np.ndarray:
    return np.asarray(
        column
        if column.type == pa.bool_() and not column.null_count
        else column.cast(pa.float64(), safe=False)
    )


def _quantities(column: Column, where: str) -> np.ndarray:
    """A one-hot column's cells, which in a file are text such as 1, 2,5, TRUE or x."""
    if _is_number(column):
        return _numbers(column)
    codes, spellings = encode(column)
    texts = [str(text or "").lower() for text in spellings.to_pylist()]
    try:
        return np.array([float(_MARKS.get(text, text).replace(",", ".")) for text in texts])[codes]
    except ValueError as fault:
        raise InputError(f"{where} is not one-hot ({fault}). Remove the column.") from fault


def occurrences(quantities: np.ndarray, where: str) -> np.ndarray:
    """Which cells are an occurrence: the positive ones."""
    if np.any(quantities < 0):
        raise InputError(f"{where} holds a negative quantity. Remove returns before mining.")
    return quantities > 0


def _is_id(quantities: np.ndarray) -> bool:
    """Whether the numbers all differ, and are either whole or in rising order, as ids are."""
    if len(np.unique(quantities[:_FEW_ROWS])) < _FEW_ROWS:
        return False
    whole = np.all(quantities == np.floor(quantities))
    return bool(np.all(np.diff(np.sort(quantities) if whole else quantities) > 0))


def _from_one_hot(
    rows: int, names: list[Any], columns: list[Column], source: object
) -> Transactions:
    holders = [np.zeros(0, np.int64)]
    for name, column in zip(names, columns, strict=True):
        where = f"{source}, column {name!r},"
        quantities = _quantities(column, where)
        if rows > _FEW_ROWS and _is_id(quantities):
            raise InputError(f"{where} looks like an id, not an item. Remove the column.")
        holders.append(np.flatnonzero(occurrences(quantities, where)))
    integers = all(isinstance(name, Integral) for name in names)
    labels = pa.array([int(name) if integers else str(name) for name in names])
    codes = np.repeat(np.arange(len(names)), [len(held) for held in holders[1:]])
    return Transactions.from_pairs(rows, np.concatenate(holders), codes, labels)
