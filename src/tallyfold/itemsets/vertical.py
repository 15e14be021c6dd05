"""Counting T-tree nodes on bitmaps: the fast counterpart of the P-tree's walk."""

from collections.abc import Iterator

import numpy as np

from tallyfold.common.intrinsics import popcount, u
from tallyfold.common.jit import kernel
from tallyfold.common.threads import check_stop, stop_flag
from tallyfold.itemsets.fast import layouts
from tallyfold.itemsets.transactions import Transactions
from tallyfold.itemsets.ttree import TTree

_BLOCK_WORDS = 1 << 19  # All of a block's bitmaps together, so that they stay in the cache.


class Bitmaps:
    """A site's bitmaps, kept between requests while they are not much larger than its baskets."""

    def __init__(self, keep: bool = True) -> None:
        self._keep = keep
        self._kept: tuple[np.ndarray, np.ndarray, list[np.ndarray]] | None = None

    def count(
        self, baskets: Transactions, tree: TTree, nodes: np.ndarray, shared: np.ndarray, items: int
    ) -> np.ndarray:
        """The supports of T-tree nodes. `shared` renumbers our items into a range of `items`."""
        kept = self._kept
        if kept and kept[0] is shared and kept[1][tree.used_items].max(initial=0) < len(kept[2][0]):
            ranks, blocks = kept[1], iter(kept[2])
        else:
            words = len(tree.used_items) * (len(baskets) // 64 + 1)
            keep = self._keep and words < 2 * len(baskets.items) + (1 << 18)
            if not keep:
                tree, nodes = tree.subtree(nodes)
            ranks = layouts.ranks_of(tree.used_items, items)
            blocks = _blocks(baskets, ranks[shared], len(tree.used_items))
            if keep:
                self._kept = kept = shared, ranks, list(blocks)
                blocks = iter(kept[2])
        counts, stop = np.zeros(len(nodes), np.int32), stop_flag()
        for bits in blocks:
            _count(bits, ranks, tree.parent, tree.item, nodes, tree.depth, stop, counts)
            check_stop()
        return counts


def _blocks(baskets: Transactions, ranks: np.ndarray, size: int) -> Iterator[np.ndarray]:
    rows = 64 * min(1024, max(64, _BLOCK_WORDS // (size + 1)))
    for start in range(0, max(1, len(baskets)), rows):
        yield layouts.bitmaps(baskets.offsets[start : start + rows + 1], baskets.items, ranks, size)


@kernel
def _count(
    bits: np.ndarray,
    ranks: np.ndarray,
    parent: np.ndarray,
    item: np.ndarray,
    nodes: np.ndarray,
    depth: int,
    stop: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Neighbouring nodes share ancestors, so the bitmaps along the last path are kept."""
    words = bits.shape[1]
    path, held = np.empty(depth + 1, np.int32), np.zeros(depth + 1, np.int32)
    prefixes = np.empty((depth + 1, words), np.uint64)
    prefixes[0] = ~u(0)
    size, last_parent = 0, 0
    for row in range(len(nodes)):
        if parent[nodes[row]] != last_parent:
            if stop[0]:
                return
            size, node = 0, parent[nodes[row]]
            last_parent = node
            while node:
                path[size], node = node, parent[node]
                size += 1
            for level in range(1, size + 1):
                if held[level] != path[size - level]:
                    held[level] = path[size - level]
                    rank = u(ranks[item[held[level]]])
                    for w in range(words):
                        prefixes[u(level), w] = prefixes[u(level - 1), w] & bits[rank, w]
        total, rank = u(0), u(ranks[item[nodes[row]]])
        for w in range(words):
            total += popcount(prefixes[u(size), w] & bits[rank, w])
        counts[row] += total
