"""The search's records, written out as itemsets with their items in order."""

import numpy as np

from tallyfold.common.intrinsics import u
from tallyfold.common.jit import kernel


@kernel
def _insert(
    source: np.ndarray, start: int, size: int, item: int, target: np.ndarray, to: int
) -> None:
    """Copy a sorted run with `item` put in its place."""
    carried = np.int32(item)
    for place in range(size):
        here = source[u(start + place)]
        target[u(to + place)] = min(here, carried)
        carried = max(here, carried)
    target[u(to + size)] = carried


@kernel
def expand(
    records: np.ndarray,
    spans: np.ndarray,
    labels: np.ndarray,
    every_subset: bool,
    max_length: int,
    offsets: np.ndarray,
    items: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Expand some tasks. A row of `spans` is (first record, end, first itemset, first cell).

    A node yields its path with every subset of its perfect extensions, or only with all of them.
    """
    path, perfect = np.empty(len(labels) + 1, np.int32), np.empty(len(labels) + 1, np.int32)
    by_depth, inherited = np.empty(len(labels) + 1, np.int32), np.zeros(len(labels) + 1, np.int64)
    for span in range(len(spans)):
        read, row, cell, size = spans[span, 0], spans[span, 2], spans[span, 3], 0
        while read < spans[span, 1]:
            depth, count = records[read], records[read + 2]
            while size >= depth:
                gone, kept = by_depth[size], 0
                for place in range(size):
                    path[u(kept)] = path[place]
                    kept += path[place] != gone
                size -= 1
            by_depth[depth] = labels[records[read + 1]]
            _insert(path, 0, size, by_depth[depth], path, 0)
            size += 1
            extras = inherited[depth - 1]
            for place in range(records[read + 3]):
                perfect[extras + place] = labels[records[read + 4 + place]]
            inherited[depth] = extras = extras + records[read + 3]
            read += 4 + records[read + 3]
            if not count:
                continue

            first_row, first_cell = row, cell
            for place in range(size):
                items[u(cell + place)] = path[place]
            cell += size
            if not every_subset:
                for extra in range(extras):
                    _insert(items, first_cell, size + extra, perfect[extra], items, first_cell)
                cell += extras
                extras = 0
            row += 1
            offsets[u(row)] = cell
            for extra in range(extras):
                start = first_cell
                for earlier in range(first_row, row):
                    length = offsets[u(earlier + 1)] - start
                    if length < max_length:
                        _insert(items, start, length, perfect[extra], items, cell)
                        row, cell = row + 1, cell + length + 1
                        offsets[u(row)] = cell
                    start += length
            for place in range(first_row, row):
                counts[u(place)] = count
