"""The benchmark's baskets on disk, in each tool's form, and the digest that compares answers."""

import zlib
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from benchmarks.trial import Case


def arrays(case: Case) -> tuple[np.ndarray, np.ndarray, list[Any]]:
    with np.load(case["path"]) as saved:
        return saved["offsets"], saved["items"], saved["labels"].tolist()


def matrix(case: Case) -> Any:
    from scipy.sparse import csr_matrix

    offsets, items, labels = arrays(case)
    return csr_matrix((np.ones(len(items), bool), items, offsets), (len(offsets) - 1, len(labels)))


def lists(case: Case) -> list[list[Any]]:
    offsets, items, labels = arrays(case)
    cells = np.array(labels, object)[items].tolist()
    return [cells[start:stop] for start, stop in pairwise(offsets.tolist())]


def _mixed(numbers: np.ndarray) -> np.ndarray:
    from pandas.util import hash_array

    return hash_array(numbers.astype(np.uint64) + np.uint64(1), categorize=False)


def codes_of(itemsets: Sequence[Sequence[Any]]) -> np.ndarray:
    """A number per itemset that does not depend on its items' order or type."""
    cells = list(chain.from_iterable(itemsets))
    numbers = {item: zlib.crc32(str(item).encode()) for item in set(cells)}
    sums = np.cumsum(_mixed(np.array([0, *map(numbers.get, cells)])))
    return _mixed(np.diff(sums[np.cumsum([0, *map(len, itemsets)])]))


def digest(counts: Any, *sides: Sequence[Sequence[Any]]) -> list[int]:
    """How many itemsets or rules there are, and a checksum of them with their counts."""
    codes = _mixed(np.rint(np.asarray(counts, float)))
    for side in sides:
        codes = _mixed(codes ^ codes_of(side))
    return [len(codes), int(codes.sum())]
