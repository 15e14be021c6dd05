"""Baskets rearranged by item, for counting: as bitmaps, or as occurrence lists."""

import numpy as np

from tallyfold.common.intrinsics import LANES, lanes_below, u
from tallyfold.common.jit import kernel
from tallyfold.common.threads import thread_map

_SHARD_CELLS = 1 << 19
_THREADED_CELLS = 1 << 16


def ranks_of(chosen: np.ndarray, items: int) -> np.ndarray:
    """Each item's place in `chosen`, or len(chosen) if it has none."""
    ranks = np.full(items, len(chosen), np.int32)
    ranks[chosen] = np.arange(len(chosen))
    return ranks


def _shards(offsets: np.ndarray, threads: int, most: int) -> list[int]:
    """Row numbers that cut the baskets into even shards, on word boundaries."""
    cells, rows = int(offsets[-1] - offsets[0]), len(offsets) - 1
    shards = (
        1 if cells < _THREADED_CELLS else threads * min(most, -(-cells // (_SHARD_CELLS * threads)))
    )
    return [rows * shard // shards // 64 * 64 for shard in range(shards)] + [rows]


def bitmaps(
    offsets: np.ndarray, items: np.ndarray, ranks: np.ndarray, size: int, threads: int = 1
) -> np.ndarray:
    """A bitmap for each of `size` ranks, with a bit per basket."""
    bits = np.empty((size, (len(offsets) + 62) // 64), np.uint64)
    cuts = _shards(offsets, threads, 1 << 20)
    thread_map(
        lambda shard: _fill_bitmaps(offsets, items, ranks, cuts[shard], cuts[shard + 1], bits),
        range(len(cuts) - 1),
        threads if len(cuts) > 2 else 1,
    )
    return bits


def occurrence_lists(
    offsets: np.ndarray, items: np.ndarray, ranks: np.ndarray, size: int, whole: bool, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Baskets as sorted ranks (`cells`), and where each rank occurs in them.

    occurrences[bounds[shard, rank] : bounds[shard, rank + 1]] holds start << 20 | length for each
    basket: the whole basket, or only the ranks before this one.
    """
    cuts = _shards(offsets, threads, max(1, (1 << 20) // size))
    shards = len(cuts) - 1
    cells = np.empty(len(items) + LANES * (shards + 1), np.int32)
    occurrences = np.empty(len(items), np.int64)
    bounds = np.zeros((shards, size + 2), np.int64)

    def fill(shard: int) -> None:
        rows = offsets[cuts[shard] : cuts[shard + 1] + 1]
        _fill_lists(rows, items, ranks, whole, LANES * shard, cells, bounds[shard], occurrences)

    thread_map(fill, range(shards), threads if shards > 1 else 1)
    return cells, bounds, occurrences


@kernel
def _fill_bitmaps(
    offsets: np.ndarray,
    items: np.ndarray,
    ranks: np.ndarray,
    start: int,
    stop: int,
    bits: np.ndarray,
) -> None:
    # Eight words at a time in a small tile, so that each bitmap gets whole cache lines.
    tile = np.zeros((8, len(bits) + 1), np.uint64)
    for base in range(start, stop, 512):
        rows = min(512, stop - base)
        for row in range(rows):
            bit, word = u(1) << u(row & 63), u(row >> 6)
            for place in range(offsets[base + row], offsets[base + row + 1]):
                tile[word, np.uint32(ranks[np.uint32(items[u(place)])])] |= bit
        for rank in range(len(bits)):
            for w in range((rows + 63) >> 6):
                bits[rank, u((base >> 6) + w)] = tile[w, rank]
                tile[w, rank] = 0


@kernel
def _fill_lists(
    offsets: np.ndarray,
    items: np.ndarray,
    ranks: np.ndarray,
    whole: bool,
    padding: int,
    cells: np.ndarray,
    bounds: np.ndarray,
    occurrences: np.ndarray,
) -> None:
    size, rows = len(bounds) - 2, len(offsets) - 1
    basket = np.empty(size + 2 * LANES, np.int32)
    lengths = np.empty(rows, np.int32)
    start, kept = offsets[0] + padding, 0
    skipped = 0 if whole else 1  # A basket's first rank has nothing before it.
    for row in range(rows):
        length = 0
        for place in range(offsets[row], offsets[row + 1]):
            rank = ranks[np.uint32(items[u(place)])]
            basket[u(length)] = rank
            length += rank < size
        if length <= skipped:
            continue
        for lane in range(LANES):
            basket[u(length + lane)] = size
        for place in range(length):  # A rank's place is the number of smaller ones.
            rank = basket[place]
            below = lanes_below(basket, 0, rank)
            for done in range(LANES, length, LANES):
                below += lanes_below(basket, done, rank)
            cells[u(start + below)] = rank
            bounds[u(rank + 2)] += below >= skipped
        lengths[kept] = length
        start, kept = start + length, kept + 1

    bounds[0] = bounds[1] = offsets[0]
    for rank in range(size):
        bounds[rank + 2] += bounds[rank + 1]
    start = offsets[0] + padding
    for row in range(kept):
        length = lengths[row]
        for place in range(skipped, length):
            after = u(cells[u(start + place)] + 1)
            occurrences[u(bounds[after])] = start << 20 | (length if whole else place)
            bounds[after] += 1
        start += length
