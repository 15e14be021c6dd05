"""An item's conditional database: bitmaps over only its baskets, for the items frequent there."""

import numpy as np

from tallyfold.common.intrinsics import LANES, copy_lanes, prefetch, u
from tallyfold.common.jit import inlined
from tallyfold.itemsets.fast.workspace import (
    ALL,
    BITMAP,
    COUNT,
    ITEM,
    KIND,
    MIN_COUNT,
)


@inlined
def gather(
    rank: int,
    cells: np.ndarray,
    bounds: np.ndarray,
    occurrences: np.ndarray,
    mark: int,
    gathered: np.ndarray,
    ends: np.ndarray,
) -> tuple[int, int]:
    """Copy an item's baskets end to end, each followed by `mark`. Returns (cells, baskets).

    ends[w] is where the baskets of a bitmap's word w end.
    """
    size, baskets = 0, 0
    for shard in range(len(bounds)):
        stop = bounds[shard, rank + 1]
        for place in range(bounds[shard, rank], stop):
            prefetch(cells, occurrences[u(min(place + 12, stop - 1))] >> 20)
            start, length = occurrences[u(place)] >> 20, occurrences[u(place)] & 0xFFFFF
            if size + length + LANES >= len(gathered):
                return -1, 0
            copy_lanes(gathered, size, cells, start)
            for done in range(LANES, length, LANES):
                copy_lanes(gathered, size + done, cells, start + done)
            gathered[u(size + length)] = mark
            size += length + 1
            ends[u(baskets >> 6)] = size
            baskets += 1
    return size, baskets


@inlined
def conditional_items(
    rank: int, gathered: np.ndarray, goal: np.ndarray, tally: np.ndarray, entries: np.ndarray
) -> tuple[int, int]:
    """List the ranks that are frequent in the gathered baskets, those before `rank` first.

    Returns how many come before it and how many there are, itself included. Clears `tally`.
    """
    for place in range(len(gathered)):
        tally[np.uint32(gathered[place])] += 1
    mark, min_count = len(tally) - 1, goal[MIN_COUNT]
    tally[mark] = tally[rank] = 0
    span = rank if goal[KIND] == ALL else mark
    short = len(gathered) < span
    before, after = 0, 0
    for place in range(len(gathered) if short else span):
        other = gathered[place] if short else place
        if tally[u(other)] >= min_count:
            entry = before if other < rank else len(entries) - 1 - after
            entries[entry, ITEM], entries[entry, COUNT] = other, tally[u(other)]
            before, after = before + (other < rank), after + (other > rank)
        tally[u(other)] = 0
    for later in range(after):
        for column in range(2):
            entries[before + 1 + later, column] = entries[len(entries) - 1 - later, column]
    return before, before + 1 + after


@inlined
def fill_bitmaps(
    gathered: np.ndarray,
    ends: np.ndarray,
    tile: np.ndarray,
    arena: np.ndarray,
    entries: np.ndarray,
    chosen: int,
) -> None:
    """A word at a time: setting every rank's bit in `tile` is quicker than choosing among them."""
    words, mark, start = len(ends), len(tile) - 1, 0
    for entry in range(len(entries)):
        entries[entry, BITMAP] = (entry + 1) * words
        tile[u(entries[entry, ITEM])] = 0
    for w in range(words):
        bit = u(1)
        for place in range(start, ends[w]):
            rank = np.uint32(gathered[u(place)])
            tile[rank] |= bit
            bit <<= u(rank == mark)
        for entry in range(len(entries)):
            arena[u((entry + 1) * words + w)] = tile[u(entries[entry, ITEM])]
            tile[u(entries[entry, ITEM])] = 0
        arena[w], arena[(chosen + 1) * words + w], start = 0, bit - u(1), ends[w]
