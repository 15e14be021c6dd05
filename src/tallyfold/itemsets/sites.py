"""A site: the thesis's data agent with its mining agent. Only counts ever leave it."""

from __future__ import annotations

import copy
import math
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.itemsets.apriori import apriori
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.fast.miner import mine_fast
from tallyfold.itemsets.ptree import PTree
from tallyfold.itemsets.query import too_many_itemsets
from tallyfold.itemsets.transactions import Transactions
from tallyfold.itemsets.ttree import TTree, keys_of
from tallyfold.itemsets.vertical import Bitmaps
from tallyfold.itemsets.vocabulary import positions

MINERS = ("fast", "apriori-tfp")
_REMEMBERED_COUNTS = 1_000_000


class Description(NamedTuple):
    rows: int  # What supports are shares of.
    baskets: int  # Fewer than the rows if some lack a required item.
    vocabulary: pa.Array


class LocalTree(NamedTuple):
    """A site's own frequent itemsets. Any other itemset's count there is below `threshold`."""

    tree: TTree
    counts: np.ndarray
    threshold: int
    passes: int = 1


class Source(Protocol):
    """What a coordinator can ask of a site, be it in this process, on a cluster or in files."""

    name: str

    def describe(self) -> Description: ...

    def joined(self, vocabulary: pa.Array) -> Self:
        """This site, speaking of items by their position in a shared vocabulary."""

    def local_tree(self, threshold: int, max_length: int, limit: int) -> LocalTree: ...

    def next_level(self, known: TTree, threshold: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Keys and counts of the locally frequent candidates for the level below `known`."""

    def count(self, tree: TTree, nodes: np.ndarray) -> np.ndarray:
        """Return to the data: the counts of these nodes, which are in ascending order."""

    def follow_up(self, tree: TTree, nodes: np.ndarray) -> tuple[np.ndarray, int]:
        """As `count`, for candidates of the last `next_level`. Also the passes that it took."""


class Site:
    """A site in this process."""

    def __init__(
        self, baskets: Transactions, miner: str = "fast", name: str = "", rows: int | None = None
    ) -> None:
        if miner not in MINERS:
            raise InputError(f"miner is one of {', '.join(MINERS)}, not {miner!r}.")
        self.name, self.miner = name, miner
        self._baskets = baskets
        self._folder: Path | None = None
        self._description = Description(rows or len(baskets), len(baskets), baskets.vocabulary)
        self._shared = np.arange(len(baskets.vocabulary), dtype=np.int32)
        self._item_counts = baskets.item_counts
        self._bitmaps = Bitmaps()
        self._last_level: tuple[TTree, np.ndarray, np.ndarray] | None = None
        self._ptree: list[PTree] = []  # A list, so that joined copies share the tree once built.

    def spill(self, folder: Path) -> None:
        """Move the baskets to disk, to be mapped back only while a request is answered."""
        folder.mkdir()
        self._baskets, self._folder = copy.copy(self._baskets), folder
        self._bitmaps = Bitmaps(keep=False)
        for part in ("offsets", "items"):
            np.save(folder / part, getattr(self._baskets, part))
            delattr(self._baskets, part)

    @property
    def baskets(self) -> Transactions:
        if self._folder is None:
            return self._baskets
        baskets = copy.copy(self._baskets)
        for part in ("offsets", "items"):
            setattr(baskets, part, np.asarray(np.load(self._folder / f"{part}.npy", mmap_mode="c")))
        return baskets

    def prepare(self) -> PTree:
        """The site's P-tree, built on first use."""
        if self._folder is not None:
            return PTree.of(self.baskets)
        if not self._ptree:
            self._ptree.append(PTree.of(self.baskets))
        return self._ptree[0]

    def describe(self) -> Description:
        return self._description

    def joined(self, vocabulary: pa.Array) -> Self:
        site, own = copy.copy(self), self._description.vocabulary
        if not own.equals(vocabulary):
            site._shared = positions(own, vocabulary)
            site._item_counts = np.zeros(len(vocabulary), np.int64)
            site._item_counts[site._shared] = self._baskets.item_counts
        return site

    def local_tree(self, threshold: int, max_length: int, limit: int) -> LocalTree:
        if self.miner == "fast":
            found = mine_fast(self.baskets, threshold, max_length=max_length, limit=limit)
            return local_tree_of(found, self._description.baskets, threshold, self._shared)
        longest = self._baskets.longest
        if threshold == 1 and math.comb(longest, min(max_length, longest // 2, 20)) > limit:
            raise too_many_itemsets(limit)
        ptree, own = self.prepare(), np.arange(len(self._shared))
        passes = []

        def count(tree: TTree, nodes: np.ndarray) -> np.ndarray:
            passes.append(tree.depth)
            return ptree.count(tree, nodes, own)[:, None]

        size = np.array([self._description.baskets])
        tree, counts = apriori(count, size, len(own), threshold, max_length, limit)
        return LocalTree(tree.renumbered(self._shared), counts[:, 0], threshold, len(passes))

    def next_level(self, known: TTree, threshold: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        if known.depth == 1 and self.miner == "fast":
            return self._frequent_pairs(known, threshold, limit)
        candidates, trial = known.candidates(len(self._item_counts), limit)
        counts = self.count(trial, trial.nodes(trial.depth))
        small = len(counts) <= _REMEMBERED_COUNTS
        self._last_level = (known, candidates.keys, counts) if small else None
        frequent = counts >= threshold
        return candidates.keys[frequent], counts[frequent]

    def follow_up(self, tree: TTree, nodes: np.ndarray) -> tuple[np.ndarray, int]:
        last = self._last_level
        if last is None or not tree.extends(last[0]):
            return self.count(tree, nodes), 1
        _, keys, counts = last
        return counts[keys.searchsorted(keys_of(tree.parent[nodes], tree.item[nodes]))], 0

    def _frequent_pairs(
        self, known: TTree, threshold: int, limit: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs from the baskets themselves: nearly all pairs of frequent items never occur."""
        node_of = np.zeros(len(self._item_counts), np.int32)
        node_of[known.item[1:]] = known.nodes(1)
        among = np.flatnonzero(node_of[self._shared])
        found = mine_fast(self.baskets, threshold, max_length=2, limit=limit, among=among)
        pairs = found.lengths == 2
        cells, items = found.offsets[:-1][pairs], self._shared[found.items]
        return keys_of(node_of[items[cells + 1]], items[cells]), found.counts[pairs]

    def count(self, tree: TTree, nodes: np.ndarray) -> np.ndarray:
        if not len(nodes):
            return np.zeros(0, np.int32)
        if self.miner == "apriori-tfp":
            return self.prepare().count(tree, nodes, self._shared)
        if tree.depth == 1:
            return self._item_counts[tree.item[nodes]]
        return self._bitmaps.count(self.baskets, tree, nodes, self._shared, len(self._item_counts))


def local_tree_of(found: Counted, baskets: int, threshold: int, shared: np.ndarray) -> LocalTree:
    tree, nodes = TTree.holding(found.offsets, shared[found.items])
    counts = np.full(len(tree), baskets, np.int32)
    counts[nodes] = found.counts
    return LocalTree(tree, counts, threshold)
