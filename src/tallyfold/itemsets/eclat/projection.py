"""For sparse data, an item's conditional database: the baskets that hold it, as bitmaps.

They are far shorter than bitmaps over all baskets, and only the items frequent there need one.
"""

import numpy as np

from tallyfold.common.intrinsics import LANES, address, copy_lanes
from tallyfold.common.jit import inlined, uint64
from tallyfold.itemsets.eclat.workspace import (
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

    ends[w] is where the 64 baskets of a bitmap's word w end. Returns -1 cells if they do not fit.
    """
    size, baskets = 0, 0
    for shard in range(len(bounds)):
        for place in range(bounds[shard, rank], bounds[shard, rank + 1]):
            start, length = occurrences[uint64(place)] >> 20, occurrences[uint64(place)] & 0xFFFFF
            if size + length + LANES >= len(gathered):
                return -1, 0
            copy_lanes(address(gathered, size), address(cells, start))
            for done in range(LANES, length, LANES):
                copy_lanes(address(gathered, size + done), address(cells, start + done))
            gathered[uint64(size + length)] = mark
            size += length + 1
            ends[uint64(baskets >> 6)] = size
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
        if tally[uint64(other)] >= min_count:
            entry = before if other < rank else len(entries) - 1 - after
            entries[entry, ITEM], entries[entry, COUNT] = other, tally[uint64(other)]
            before, after = before + (other < rank), after + (other > rank)
        tally[uint64(other)] = 0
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
    """Give each entry a bitmap over the gathered baskets, one word of 64 baskets at a time.

    Bits are set in `tile` for every rank, which is quicker than testing whether it has an entry.
    """
    words, mark, start = len(ends), len(tile) - 1, 0
    for entry in range(len(entries)):
        entries[entry, BITMAP] = (entry + 1) * words
        tile[uint64(entries[entry, ITEM])] = 0
    for w in range(words):
        bit = uint64(1)
        for place in range(start, ends[w]):
            rank = np.uint32(gathered[uint64(place)])
            tile[rank] |= bit
            bit <<= uint64(rank == mark)
        for entry in range(len(entries)):
            arena[uint64((entry + 1) * words + w)] = tile[uint64(entries[entry, ITEM])]
            tile[uint64(entries[entry, ITEM])] = 0
        arena[w], arena[(chosen + 1) * words + w], start = 0, bit - uint64(1), ends[w]
