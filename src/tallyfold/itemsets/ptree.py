"""The P-tree, and the walk of Apriori-TFP that takes total supports from its partial ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tallyfold.common.intrinsics import u
from tallyfold.common.jit import kernel
from tallyfold.common.threads import check_stop, stop_flag
from tallyfold.itemsets.transactions import Transactions, sort_within
from tallyfold.itemsets.ttree import TTree

# A T-tree node gets a direct table of its children if no more than this many cells go to each.
_CELLS_PER_CHILD = 128
_TABLE_CELLS = 1 << 25


@dataclass(frozen=True, eq=False)
class PTree:
    """A path-compressed prefix tree of sorted baskets, with its nodes in preorder.

    Node n adds items[offsets[n] : offsets[n + 1]] to the depths[n] items of its parent, and
    counts[n] baskets start with the itemset that results.
    """

    offsets: np.ndarray
    items: np.ndarray
    depths: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, baskets: Transactions) -> PTree:
        room = 2 * len(baskets) + 1
        offsets, items = np.zeros(room + 1, np.int64), np.empty(len(baskets.items), np.int32)
        depths, counts = np.empty(room, np.int32), np.empty(room, np.int32)
        ordered, size = sort_within(baskets.offsets, baskets.items), len(baskets.vocabulary)
        nodes = _build(baskets.offsets, ordered, size, stop_flag(), offsets, items, depths, counts)
        check_stop()
        return cls(offsets[: nodes + 1], items[: offsets[nodes]], depths[:nodes], counts[:nodes])

    def count(self, tree: TTree, nodes: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The supports of T-tree nodes, whose items are numbered as `shared` numbers ours."""
        tree, nodes = tree.subtree(nodes)
        used = tree.used_items
        numbers = np.full(max(used.max(initial=0), shared.max(initial=0)) + 1, -1, np.int32)
        numbers[used] = np.arange(len(used))
        item = numbers[tree.item]
        item[0] = len(used)
        fanout = np.diff(tree.children)
        cells = min(_CELLS_PER_CHILD, max(4, _TABLE_CELLS // len(tree)))
        tabled = (fanout > 2) & (fanout * cells >= item)
        tabled[0] = True
        ends = np.cumsum(np.where(tabled, item, 0), dtype=np.int64)
        bases = np.where(tabled, ends - item, -1)
        tables = np.zeros(ends[-1], np.int32)
        listed = np.flatnonzero(tabled[tree.parent[1:]]) + 1
        tables[bases[tree.parent[listed]] + item[listed]] = listed
        totals = np.zeros(len(tree), np.int32)
        shortest = int(tree.sizes[nodes].min(initial=tree.depth))
        _walk(
            self.offsets, self.items, self.depths, self.counts, numbers[shared],
            item, tree.children, bases, tables, shortest, stop_flag(), totals,
        )  # fmt: skip
        check_stop()
        return totals[nodes]


@kernel
def _build(
    starts: np.ndarray,
    cells: np.ndarray,
    size: int,
    stop: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    depths: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Split the baskets by their next item, as a radix sort does. Returns the number of nodes."""
    rows = len(starts) - 1
    begin, end = np.empty((2, rows), np.int64), np.empty((2, rows), np.int64)
    for row in range(rows):
        begin[0, row], end[0, row] = starts[row], starts[row + 1]
    keys, seen = np.empty(rows, np.int32), np.empty(size + 2, np.int32)
    tally = np.zeros(size + 1, np.int64)
    # Each pending node: its range of baskets, its parent's depth, and which copy holds the range.
    pending = np.empty((rows + 1, 4), np.int32)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, rows, -1, 0
    waiting, nodes, written = 1, 0, 0
    while waiting and not stop[0]:
        waiting -= 1
        low, high, above = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        side, depth, kinds = pending[waiting, 3], above + 1, 0
        if high - low == 1 and above >= 0:
            depth = end[side, low] - begin[side, low]
        else:
            while True:  # Lengthen the node for as long as all its baskets agree.
                for row in range(low, high):
                    place = begin[side, u(row)] + depth
                    key = cells[u(place)] if place < end[side, u(row)] else size
                    keys[u(row)], seen[u(kinds)] = key, key
                    kinds += tally[u(key)] == 0
                    tally[u(key)] += 1
                if kinds != 1 or seen[0] == size or above < 0:
                    break
                tally[seen[0]], kinds, depth = 0, 0, depth + 1
        if above >= 0:
            for place in range(begin[side, low] + above, begin[side, low] + depth):
                items[u(written)] = cells[u(place)]
                written += 1
            depths[nodes], counts[nodes], offsets[nodes + 1] = above, high - low, written
            nodes += 1
        if kinds:
            place = low
            for kind in range(kinds):
                key = seen[kind]
                if key != size:
                    pending[waiting, 0], pending[waiting, 1] = place, place + tally[key]
                    pending[waiting, 2], pending[waiting, 3] = depth, 1 - side
                    waiting += 1
                tally[key], place = place, place + tally[key]
            for row in range(low, high):
                to = u(tally[u(keys[u(row)])])
                tally[u(keys[u(row)])] += 1
                begin[1 - side, to], end[1 - side, to] = begin[side, u(row)], end[side, u(row)]
            for kind in range(kinds):
                tally[seen[kind]] = 0
    return nodes


@kernel
def _walk(
    offsets: np.ndarray,
    items: np.ndarray,
    depths: np.ndarray,
    counts: np.ndarray,
    numbers: np.ndarray,
    item: np.ndarray,
    children: np.ndarray,
    bases: np.ndarray,
    tables: np.ndarray,
    shortest: int,
    stop: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add each P-tree node's count to the subsets of its itemset that its parent does not hold.

    Those end in one of the node's own items, so they lie in the T-tree's branch for that item.
    totals[0] collects the misses, and itemsets shorter than `shortest` are left incomplete.
    """
    path, position = np.zeros(item[0] + 1, np.int32), np.zeros(item[0] + 1, np.int32)
    lengths = np.zeros(len(numbers) + 2, np.int32)  # Of `path`, at each depth of the P-tree.
    stack = np.empty(len(item) + 1, np.int32)
    for node in range(len(depths)):
        if stop[0]:
            return
        depth, count = np.int64(depths[node]), counts[node]
        length = np.int64(lengths[u(depth)])
        for cell in range(offsets[node], offsets[node + 1]):
            last = numbers[u(items[u(cell)])]
            if last >= 0:
                path[u(length)], position[u(last)] = last, length
                length += 1
                stack[0] = tables[u(last)]
                totals[u(stack[0])] += count
                waiting = np.int64((stack[0] > 0) & (length >= shortest))
                while waiting:
                    waiting -= 1
                    branch = u(stack[u(waiting)])
                    before, base = position[u(item[branch])], bases[branch]
                    if base >= 0:
                        for step in range(before):
                            child = u(tables[u(base + path[step])])
                            totals[child] += count
                            stack[u(waiting)] = child
                            waiting += (child > 0) & (children[child + u(1)] > children[child])
                    else:
                        for index in range(children[branch], children[branch + u(1)]):
                            child = u(index)
                            at = position[u(item[child])]
                            held = (at < before) & (path[u(at)] == item[child])
                            totals[child] += count * held
                            stack[u(waiting)] = child
                            waiting += held & (children[child + u(1)] > children[child])
            depth += 1
            lengths[u(depth)] = length
