"""The search's records, written out as itemsets with their items in order."""

import numpy as np

from tallyfold.common.intrinsics import LANES, insert_lanes, u, wide
from tallyfold.common.jit import inlined, kernel
from tallyfold.itemsets.fast.workspace import CELLS, END, ITEMSETS, OWNER, START


@inlined
def _insert(
    target: np.ndarray, to: int, source: np.ndarray, start: int, size: int, item: int, room: int
) -> None:
    """Copy a sorted run with `item` put in its place. Cells from `room` on are not ours."""
    if size < LANES and to + LANES <= room:
        insert_lanes(target, to, source, start, size, item)
        return
    for place in range(size):
        here = source[u(start + place)]
        target[u(to + place)] = min(here, item)
        item = max(here, item)
    target[u(to + size)] = item


@kernel
def expand(
    records: np.ndarray,
    tasks: np.ndarray,
    worker: int,
    labels: np.ndarray,
    every_subset: bool,
    max_length: int,
    offsets: np.ndarray,
    items: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Expand one worker's tasks, each into its own part of the result.

    A node yields its path with every subset of its perfect extensions, or only with all of them.
    """
    deepest, read = 0, 0
    while read < len(records):
        deepest, read = max(deepest, records[u(read)]), read + 4 + records[u(read + 3)]
    width = deepest + LANES
    paths = np.zeros((deepest + 1) * width, np.int32)  # The sorted path to each depth.
    perfect, inherited = np.empty(len(labels), np.int32), np.zeros(deepest + 1, np.int64)
    rows, room = 0, 0
    for task in range(len(tasks)):
        row, cell, read = rows, room, tasks[task, START]
        rows, room = rows + tasks[task, ITEMSETS], room + tasks[task, CELLS]
        while read < tasks[task, END] and tasks[task, OWNER] == worker:
            size, item = wide(records[u(read)]), labels[u(records[u(read + 1)])]
            count, own = records[u(read + 2)], records[u(read + 3)]
            above = (size - 1) * width
            _insert(paths, above + width, paths, above, size - 1, item, len(paths))
            extras = inherited[u(size - 1)]
            for place in range(own):
                perfect[u(extras + place)] = labels[u(records[u(read + 4 + place)])]
            inherited[u(size)] = extras = extras + own
            read += 4 + own
            if not count:
                continue

            first_row, first_cell = row, cell
            _insert(items, cell, paths, above, size - 1, item, room)
            cell += size
            if not every_subset:
                for extra in range(extras):
                    _insert(
                        items, first_cell, items, first_cell, size + extra, perfect[extra], room
                    )
                cell, extras = cell + extras, 0
            counts[u(row)], offsets[u(row + 1)], row = count, cell, row + 1
            for extra in range(extras):
                start = first_cell
                for earlier in range(first_row, row):
                    length = offsets[u(earlier + 1)] - start
                    if length < max_length:
                        _insert(items, cell, items, start, length, perfect[extra], room)
                        cell += length + 1
                        counts[u(row)], offsets[u(row + 1)], row = count, cell, row + 1
                    start += length
