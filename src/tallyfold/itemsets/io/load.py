"""Turning any form of baskets that users pass into `Transactions`."""

import os
import struct
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from itertools import count
from operator import iconcat
from typing import Any

import numpy as np
import pyarrow as pa

from tallyfold.common.arrow import offsets_of, to_arrow
from tallyfold.common.errors import InputError
from tallyfold.itemsets.io import frames
from tallyfold.itemsets.io.options import ReadOptions
from tallyfold.itemsets.query import Query
from tallyfold.itemsets.transactions import RepeatedItemError, Transactions, encode
from tallyfold.itemsets.vocabulary import MIXED, look_up

_SEQUENCES = {list, tuple, set, frozenset}


def load(data: Any, **options: Any) -> Transactions:
    """Read a path, a frame, a matrix or an iterable of baskets. `ReadOptions` has the options."""
    return _load(data, ReadOptions.of(options), 1)


def load_for(query: Query, data: Any, how: ReadOptions, threads: int) -> tuple[Transactions, int]:
    """The part of the data that can matter to a query, and the number of baskets in all of it."""
    baskets = _load(data, how, threads)
    if not query.require and not query.exclude:
        return baskets, len(baskets)
    named = (look_up(items, baskets.vocabulary) for items in (query.require, query.exclude))
    return baskets.narrowed(*named), len(baskets)


def _load(data: Any, how: ReadOptions, threads: int) -> Transactions:
    if isinstance(data, Transactions):
        return data
    if isinstance(data, str | os.PathLike):
        from tallyfold.itemsets.io.files import read_file

        return read_file(data, how, threads)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return _from_matrix(data)
    if hasattr(type(data), "collect"):  # A polars LazyFrame, and not a column of that name.
        data = data.collect()
    if hasattr(data, "columns") or (isinstance(data, np.ndarray) and data.ndim == 2):
        return frames.from_frame(data, how)
    if hasattr(data, "to_arrow"):
        data = data.to_arrow()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return frames.from_list_column(data, "The column")
    if not isinstance(data, Iterable) or isinstance(data, bytes | Mapping):
        raise InputError(
            f"Cannot mine a {type(data).__name__}. "
            "Pass a path, a list of baskets, a data frame or a sparse matrix."
        )
    if how.id_column is not None:
        raise InputError("A list has no columns. For a long table, pass a data frame.")
    return _from_baskets(data if isinstance(data, list) else list(data))


def _from_baskets(baskets: list[Any]) -> Transactions:
    kinds = set(map(type, baskets)) - _SEQUENCES
    for kind in kinds - {type(None)}:
        if issubclass(kind, str | bytes | Mapping) or not issubclass(kind, Iterable):
            raise InputError(
                f"A basket is a list of items, not a {kind.__name__}. "
                "Split text into items first; for several files, use mine_sites."
            )
    if kinds:
        baskets = [list(() if basket is None else basket) for basket in baskets]
    offsets = offsets_of(np.fromiter(map(len, baskets), np.int64, len(baskets)))
    return Transactions.from_codes(offsets, *_coded(reduce(iconcat, baskets, [])))


def _coded(cells: list[Any]) -> tuple[np.ndarray, pa.Array]:
    if cells and type(cells[0]) is int:
        with suppress(struct.error):  # Packing is twice as fast, but needs all to be integers.
            packed = struct.Struct(f"{len(cells)}q").pack(*cells)
            return encode(to_arrow(np.frombuffer(packed, np.int64)))
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells))
        # Empty text is padding. As null, it does not make a mix with integer items.
        distinct = [None if isinstance(item, str) and not item else item for item in numbers]
        return codes, pa.array(distinct, from_pandas=True)
    except (pa.ArrowInvalid, TypeError, OverflowError, UnicodeError) as fault:
        raise InputError(MIXED) from fault


def _from_matrix(matrix: Any) -> Transactions:
    if matrix.ndim != 2:
        raise InputError("A sparse matrix needs a row per basket and a column per item.")
    matrix = matrix.tocsr()
    offsets, items, cells = matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
    if not (cells.all() if cells.dtype == bool else cells.min(initial=1) > 0):
        held = frames.occurrences(cells, "The matrix")
        offsets, items = np.append(0, np.cumsum(held))[offsets], items[held]
    if matrix.shape[1] > max(len(items), 1 << 20):  # Most columns are empty, as after hashing.
        columns, items = np.unique(items, return_inverse=True)
    else:
        columns = np.arange(matrix.shape[1], dtype=np.int32)
    try:
        return Transactions(offsets, items, columns)
    except RepeatedItemError:
        matrix = matrix.copy()
        matrix.sum_duplicates()
        return _from_matrix(matrix)
