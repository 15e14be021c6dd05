"""Merging equal baskets below a node, which shortens every bitmap there. Dense data needs it."""

import numpy as np

from tallyfold.common.intrinsics import u
from tallyfold.common.jit import inlined, kernel
from tallyfold.itemsets.fast.workspace import (
    BITMAP,
    COUNT,
    FIRST,
    LAST,
    SHIFTS,
    TAIL,
    TOP,
    WORDS,
)

MERGE_FROM_WORDS = 12
_BUDGET_STEPS = 24


@inlined
def _transpose(tile: np.ndarray) -> None:
    """Mirror a 64 x 64 bit matrix, by swapping ever smaller blocks."""
    span, mask = 32, u(0xFFFFFFFF)
    while span:
        for base in range(0, 64, 2 * span):
            for k in range(base, base + span):
                swap = ((tile[u(k)] >> u(span)) ^ tile[u(k + span)]) & mask
                tile[u(k)] ^= swap << u(span)
                tile[u(k + span)] ^= swap
        span >>= 1
        mask ^= mask << u(span)


@kernel
def merging_pays(
    entries: np.ndarray, frame: np.ndarray, count: int, min_count: int, work_before: int
) -> bool:
    """Guess the work below a node, from its last sibling or as if its items were independent."""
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
    """Shorten a frame's bitmaps, which lie side by side from TOP, if its baskets repeat."""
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
            held = arena[u(entries[first + entry, BITMAP] + w)] if entry < size else u(0)
            square[u(entry >> 6), u(entry & 63)] = held
        for tile in range(tiles):
            _transpose(square[tile])
        for basket in range(64):
            code, filled = u(0), u(0)
            for tile in range(tiles):
                code = (code ^ square[tile, basket]) * u(0x9E3779B97F4A7C15)
                code ^= code >> u(32)
                filled |= square[tile, basket]
            while filled:
                code &= u(buckets - 1)
                seen = table[code] - 1
                if seen < 0:
                    if found == most:
                        return
                    seen, found = found, found + 1
                    table[code], weights[seen] = found, 0
                    for tile in range(tiles):
                        distinct[u(seen * tiles + tile)] = square[tile, basket]
                filled = u(0)
                for tile in range(tiles):
                    filled |= distinct[u(seen * tiles + tile)] ^ square[tile, basket]
                if not filled:
                    weights[u(seen)] += 1 << np.int64(arena[u(frame[SHIFTS] + w)])
                code += u(1)

    # A basket of weight 5 gets one bit among the ones and another among the fours.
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
                    bit = u((weights[seen] >> shift) & 1)
                    square[tile, basket] = distinct[u(seen * tiles + tile)] * bit
                basket += (weights[seen] >> shift) & 1
                seen += 1
            for tile in range(tiles):
                _transpose(square[tile])
            for entry in range(size):
                arena[u(base + entry * new_words + w)] = square[u(entry >> 6), u(entry & 63)]
            arena[frame[SHIFTS] + w] = shift
            w += 1
