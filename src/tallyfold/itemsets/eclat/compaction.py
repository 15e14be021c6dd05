"""Merging equal baskets during the search, which makes every bitmap below a node shorter.

Deep in dense data few items are left, so many baskets look alike. One bit can then stand for many
of them, with a weight. This does for bitmaps what shared paths do for an FP-tree.
"""

import numpy as np

from tallyfold.common.hashing import hash_step
from tallyfold.common.jit import inlined, kernel, uint64
from tallyfold.itemsets.eclat.workspace import (
    BITMAP,
    COUNT,
    FIRST,
    LAST,
    SHIFTS,
    TAIL,
    TOP,
    WORDS,
)

MERGE_FROM_WORDS = 12  # Shorter bitmaps are not worth merging.
_BUDGET_STEPS = 24


@inlined
def _transpose(tile: np.ndarray) -> None:
    """Mirror a 64 x 64 bit matrix, by swapping ever smaller blocks."""
    span, mask = 32, uint64(0xFFFFFFFF)
    while span:
        for base in range(0, 64, 2 * span):
            for k in range(base, base + span):
                swap = ((tile[uint64(k)] >> uint64(span)) ^ tile[uint64(k + span)]) & mask
                tile[uint64(k)] ^= swap << uint64(span)
                tile[uint64(k + span)] ^= swap
        span >>= 1
        mask ^= mask << uint64(span)


@kernel
def merging_pays(
    entries: np.ndarray, frame: np.ndarray, count: int, min_count: int, work_before: int
) -> bool:
    """Whether the search below a node is likely to cost more than merging its baskets would.

    The search is estimated in two ways, and the larger counts: as the work that the node's last
    sibling took, and from the number of frequent itemsets if the items were independent.
    """
    # If items are independent, adding one multiplies a count by the item's share of the baskets,
    # which subtracts a fixed cost from log(count). An itemset is frequent while its items' costs
    # add up to at most log(count / min_count). That budget is cut into steps, and ways[s] counts
    # the itemsets that cost s steps, as in a knapsack problem.
    ways = np.zeros(_BUDGET_STEPS + 1)
    ways[0] = 1.0
    step = np.log((count + 0.5) / min_count) / _BUDGET_STEPS
    for entry in range(frame[FIRST], frame[TAIL]):
        cost = max(0, int(np.log(count / entries[entry, COUNT]) / step + 0.5))
        for spent in range(_BUDGET_STEPS, cost - 1, -1):
            ways[spent] += ways[spent - cost]
    work = 0.0
    for spent in range(_BUDGET_STEPS + 1):
        work += 2 * ways[spent]
    tiles = (frame[LAST] - frame[FIRST] + 63) // 64
    return max(work, work_before) > tiles * (800 + 40 * min(64, count // frame[WORDS]))


@kernel
def merge_equal_baskets(arena: np.ndarray, entries: np.ndarray, frame: np.ndarray) -> None:
    """Replace a frame's bitmaps, which end at its TOP, by shorter ones if enough baskets repeat.

    The bitmaps are transposed 64 baskets at a time, which gives each basket as a set of bits. A
    hash table finds the distinct baskets and their weights. Those are then transposed back.
    """
    first, size, words = frame[FIRST], frame[LAST] - frame[FIRST], frame[WORDS]
    tiles = (size + 63) // 64
    most = min(48 * words, (1 << 22) // tiles)
    buckets = 64
    while buckets < 2 * most:
        buckets *= 2
    table = np.zeros(buckets, np.int32)
    distinct, weights = np.empty((most + 1) * tiles, np.uint64), np.empty(most + 1, np.int64)
    square = np.empty((tiles, 64), np.uint64)
    found = 0
    for w in range(words):
        for entry in range(64 * tiles):
            held = arena[uint64(entries[first + entry, BITMAP] + w)] if entry < size else uint64(0)
            square[uint64(entry >> 6), uint64(entry & 63)] = held
        for tile in range(tiles):
            _transpose(square[tile])
        for basket in range(64):
            code, filled = uint64(0), uint64(0)
            for tile in range(tiles):
                code = hash_step(code, square[tile, basket])
                filled |= square[tile, basket]
            while filled:
                code &= uint64(buckets - 1)
                seen = table[code] - 1
                if seen < 0:
                    if found == most:
                        return
                    seen, found = found, found + 1
                    table[code], weights[seen] = found, 0
                    for tile in range(tiles):
                        distinct[uint64(seen * tiles + tile)] = square[tile, basket]
                filled = uint64(0)
                for tile in range(tiles):
                    filled |= distinct[uint64(seen * tiles + tile)] ^ square[tile, basket]
                if not filled:
                    weights[uint64(seen)] += 1 << np.int64(arena[uint64(frame[SHIFTS] + w)])
                code += uint64(1)

    # All the bits of a word have one weight, a power of two. So a basket of weight 5 gets a bit in
    # a word of weight 1, and another in a word of weight 4.
    sizes = np.zeros(32, np.int64)
    for seen in range(found):
        shift = 0
        while weights[seen] >> shift:
            sizes[shift] += (weights[seen] >> shift) & 1
            shift += 1
    new_words = 0
    for shift in range(32):
        new_words += (sizes[shift] + 63) // 64
    if new_words * (size + 1) > words * size:
        return
    base = frame[TOP] - size * words
    frame[WORDS], frame[SHIFTS] = new_words, base + size * new_words
    frame[TOP] = frame[SHIFTS] + new_words
    for entry in range(size):
        entries[first + entry, BITMAP] = base + entry * new_words
    w = 0
    for shift in range(32):
        seen = 0
        for _ in range((sizes[shift] + 63) // 64):
            basket = 0
            square[:] = 0
            while basket < 64 and seen < found:
                for tile in range(tiles):
                    bit = uint64((weights[seen] >> shift) & 1)
                    square[tile, basket] = distinct[uint64(seen * tiles + tile)] * bit
                basket += (weights[seen] >> shift) & 1
                seen += 1
            for tile in range(tiles):
                _transpose(square[tile])
            for entry in range(size):
                arena[uint64(base + entry * new_words + w)] = square[
                    uint64(entry >> 6), uint64(entry & 63)
                ]
            arena[frame[SHIFTS] + w] = shift
            w += 1
