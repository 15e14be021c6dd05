"""The P-tree, or partial support tree, in which the thesis's sites store their baskets.

Sort the items of each basket, and lay the baskets over one another so that those which start alike
share a path. A node is kept wherever a basket ends or two baskets part. It stands for the itemset
on its path, and counts the baskets that *start with* that itemset. That count is a partial support,
as other baskets may hold the itemset among other items.

The baskets abd, abd, ac and bd give this tree:

    a (3) -+- abd (2)
           +- ac (1)
    bd (1)

>>> from tallyfold.itemsets.io.load import load
>>> baskets = load(["a b d".split(), "a b d".split(), "a c".split(), "b d".split()])
>>> ptree = PTree.of(baskets)
>>> sorted(("".join("abcd"[item] for item in items), count) for items, count in ptree)
[('a', 3), ('abd', 2), ('ac', 1), ('bd', 1)]

Apriori-TFP takes "totals from partials". Each node adds its count to every subset of its itemset
that is not also a subset of its parent's, since the parent has already counted those baskets. So
bd gets 2 from the node abd and 1 from the node bd, while a gets 3 from the node a and no more:

>>> a, b, d = 0, 1, 3
>>> wanted, nodes = TTree.holding(np.array([0, 1, 3]), np.array([a, b, d]))  # a, and bd
>>> ptree.count(wanted, nodes, np.arange(4)).tolist()
[3, 3]
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tallyfold.common.jit import kernel, uint64
from tallyfold.common.threads import check_stop, stop_flag
from tallyfold.itemsets.tfp.ttree import TTree
from tallyfold.itemsets.transactions import Transactions, sort_within

# A T-tree node with many children finds them in a table with a cell for each possible item. It gets
# one if that costs at most this many cells per child. All tables together stay near _TABLE_CELLS.
_CELLS_PER_CHILD = 128
_TABLE_CELLS = 1 << 25


@dataclass(frozen=True, eq=False)
class PTree:
    """The nodes as flat arrays, in preorder: each node comes before all that lie under it.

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

    def __iter__(self) -> Iterator[tuple[list[int], int]]:
        """Each node's itemset and partial support."""
        path: list[int] = []
        for node, depth in enumerate(self.depths):
            path = path[:depth] + self.items[self.offsets[node] : self.offsets[node + 1]].tolist()
            yield path, int(self.counts[node])

    def count(self, tree: TTree, nodes: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The total supports of these T-tree nodes. Our item i is the T-tree's item shared[i]."""
        tree, nodes = tree.subtree(nodes)
        # Number the items that the T-tree uses from 0, so that the tables of children are small.
        used = tree.used_items
        numbers = np.full(max(used.max(initial=0), shared.max(initial=0)) + 1, -1, np.int32)
        numbers[used] = np.arange(len(used))
        item = numbers[tree.item]
        item[0] = len(used)  # A node's children have smaller items, and the root's may have any.
        bases, tables = _child_tables(tree, item)
        totals = np.zeros(len(tree), np.int32)
        shortest = int(tree.sizes[nodes].min(initial=tree.depth))
        _walk(
            self.offsets, self.items, self.depths, self.counts, numbers[shared],
            item, tree.children, bases, tables, shortest, stop_flag(), totals,
        )  # fmt: skip
        check_stop()
        return totals[nodes]


def _child_tables(tree: TTree, item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """tables[bases[node] + i] is the node's child for item i, or 0. A base of -1 means no table."""
    fanout = np.diff(tree.children)
    cells = min(_CELLS_PER_CHILD, max(4, _TABLE_CELLS // len(tree)))
    tabled = (fanout > 2) & (fanout * cells >= item)
    tabled[0] = True
    ends = np.cumsum(np.where(tabled, item, 0), dtype=np.int64)
    bases = np.where(tabled, ends - item, -1)
    tables = np.zeros(ends[-1], np.int32)
    listed = np.flatnonzero(tabled[tree.parent[1:]]) + 1
    tables[bases[tree.parent[listed]] + item[listed]] = listed
    return bases, tables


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
    """Fill the four arrays of a `PTree`, and return the number of nodes.

    Basket i is cells[starts[i] : starts[i + 1]], sorted. A node's baskets are split by their next
    item, as in a radix sort, and each part becomes a child. The key `size` marks a basket's end.
    """
    rows = len(starts) - 1
    # Two copies of the baskets' bounds. A split moves a node's baskets from one to the other.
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
                    place = begin[side, uint64(row)] + depth
                    key = cells[uint64(place)] if place < end[side, uint64(row)] else size
                    keys[uint64(row)], seen[uint64(kinds)] = key, key
                    kinds += tally[uint64(key)] == 0
                    tally[uint64(key)] += 1
                if kinds != 1 or seen[0] == size or above < 0:
                    break
                tally[seen[0]], kinds, depth = 0, 0, depth + 1
        if above >= 0:
            for place in range(begin[side, low] + above, begin[side, low] + depth):
                items[uint64(written)] = cells[uint64(place)]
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
                to = uint64(tally[uint64(keys[uint64(row)])])
                tally[uint64(keys[uint64(row)])] += 1
                begin[1 - side, to], end[1 - side, to] = (
                    begin[side, uint64(row)],
                    end[side, uint64(row)],
                )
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

    Such a subset's largest item is one of the node's own, so it lies in the T-tree's branch for
    that item. A child that does not exist is looked up as node 0, so totals[0] means nothing. The
    totals of itemsets shorter than `shortest` are not wanted, and are left incomplete.
    """
    # The current itemset without the items that the T-tree lacks, and each item's place in it.
    path, position = np.zeros(item[0] + 1, np.int32), np.zeros(item[0] + 1, np.int32)
    # lengths[d] is how much of `path` comes from the itemset's first d items.
    lengths = np.zeros(len(numbers) + 2, np.int32)
    stack = np.empty(len(item) + 1, np.int32)
    for node in range(len(depths)):
        if stop[0]:
            return
        depth, count = np.int64(depths[node]), counts[node]
        length = np.int64(lengths[uint64(depth)])
        for cell in range(offsets[node], offsets[node + 1]):
            last = numbers[uint64(items[uint64(cell)])]
            if last >= 0:
                path[uint64(length)], position[uint64(last)] = last, length
                length += 1
                stack[0] = tables[uint64(last)]
                totals[uint64(stack[0])] += count
                waiting = np.int64((stack[0] > 0) & (length >= shortest))
                while waiting:
                    waiting -= 1
                    branch = uint64(stack[uint64(waiting)])
                    before, base = position[uint64(item[branch])], bases[branch]
                    if base >= 0:
                        for step in range(before):
                            child = uint64(tables[uint64(base + path[step])])
                            totals[child] += count
                            stack[uint64(waiting)] = child
                            waiting += (child > 0) & (children[child + uint64(1)] > children[child])
                    else:
                        for index in range(children[branch], children[branch + uint64(1)]):
                            child = uint64(index)
                            at = position[uint64(item[child])]
                            held = (at < before) & (path[uint64(at)] == item[child])
                            totals[child] += count * held
                            stack[uint64(waiting)] = child
                            waiting += held & (children[child + uint64(1)] > children[child])
            depth += 1
            lengths[uint64(depth)] = length
