"""Links from each itemset to its subsets, and what they tell: closed and maximal itemsets."""

import numpy as np

from tallyfold.common.intrinsics import u, wide
from tallyfold.common.jit import inlined, kernel
from tallyfold.itemsets.counted import Counted

EMPTY, ABSENT = -1, -2


def subset_links(found: Counted) -> np.ndarray:
    """For each cell of `items`, the itemset that is left without it: a row, EMPTY or ABSENT."""
    links = np.empty(len(found.items), np.int32)
    table = np.zeros(1 << (2 * len(found.counts) + 1).bit_length(), np.int32)
    _link(found.offsets, found.items, table, links)
    return links


def of_kind(found: Counted, kind: str) -> np.ndarray:
    """Which of a complete set of frequent itemsets are closed, or maximal."""
    links = subset_links(found)
    covered = links >= 0
    if kind == "closed":
        covered &= found.counts[links.clip(0)] == np.repeat(found.counts, found.lengths)
    keep = np.ones(len(found.counts), bool)
    keep[links[covered]] = False
    return keep


@inlined
def _scatter(item: int) -> np.uint64:
    code = u(item + 1) * u(0x9E3779B97F4A7C15)
    code = (code ^ (code >> u(29))) * u(0xBF58476D1CE4E5B9)
    return code ^ (code >> u(32))


@kernel
def _link(offsets: np.ndarray, items: np.ndarray, table: np.ndarray, links: np.ndarray) -> None:
    """An itemset's code is the sum of its items' codes, so a subset's is one subtraction away."""
    rows, mask = len(offsets) - 1, u(len(table) - 1)
    codes = np.zeros(rows, np.uint64)
    for row in range(rows):
        for cell in range(offsets[row], offsets[row + 1]):
            codes[row] += _scatter(items[u(cell)])
        slot = codes[row] & mask
        while table[slot]:
            slot = (slot + u(1)) & mask
        table[slot] = row + 1
    for row in range(rows):
        start, size = offsets[row], offsets[row + 1] - offsets[row]
        for gone in range(size):
            code = codes[row] - _scatter(items[u(start + gone)])
            slot, link = code & mask, ABSENT if size > 1 else EMPTY
            while link == ABSENT and table[slot]:
                other, slot = u(table[slot] - 1), (slot + u(1)) & mask
                if codes[other] == code and offsets[other + u(1)] - offsets[other] == size - 1:
                    differ = False
                    for place in range(size - 1):
                        ours = items[u(start + place + (place >= gone))]
                        differ |= ours != items[u(offsets[other] + place)]
                    link = ABSENT if differ else wide(other)
            links[u(start + gone)] = link
