"""The thesis's task agent. It never sees a basket, and meters all that it asks and hears."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from tallyfold.common.errors import InputError, LimitError
from tallyfold.common.threads import thread_count, thread_map
from tallyfold.itemsets.merges import merge_named
from tallyfold.itemsets.query import MAX_ITEMSETS, UNLIMITED, support_of, threshold
from tallyfold.itemsets.results import Itemsets, Traffic
from tallyfold.itemsets.sites import LocalTree, Source
from tallyfold.itemsets.ttree import TTree
from tallyfold.itemsets.vocabulary import shared_vocabulary

Answer = TypeVar("Answer")

WORD = 4  # Bytes for one item or one count.


class Coordinator:
    def __init__(
        self,
        sites: Sequence[Source],
        min_support: Any = None,
        *,
        max_length: int = UNLIMITED,
        limit: int = MAX_ITEMSETS,
        threads: int | None = None,
        report: Callable[[str], None] = lambda stage: None,
    ) -> None:
        if not sites:
            raise InputError("There are no sites to mine.")
        self.threads, self.max_length, self.limit = thread_count(threads), max_length, limit
        self.report = report
        self.names = [site.name or f"site {number}" for number, site in enumerate(sites, 1)]
        described = [site.describe() for site in sites]
        self.rows = sum(site.rows for site in described)
        self.baskets = np.array([site.baskets for site in described])
        self.vocabulary = shared_vocabulary(
            {name: site.vocabulary for name, site in zip(self.names, described, strict=True)}
        )
        self._sites = [site.joined(self.vocabulary) for site in sites]
        self.traffic, self._passes = Traffic(), np.zeros(len(sites), int)
        self.aim(1 if min_support is None else support_of(min_support))

    def aim(self, goal: Fraction | int) -> None:
        """Set the global threshold, as a share of the baskets or as a count."""
        total = int(self.baskets.sum())
        self._support = goal if isinstance(goal, Fraction) else Fraction(goal, max(total, 1))
        self.min_count = threshold(goal, total) if isinstance(goal, Fraction) else goal
        self._local_trees: list[LocalTree] | None = None

    def merge(self, algorithm: str) -> Itemsets:
        """Run one merge, with a fresh meter."""
        self.traffic, self._passes = Traffic(), np.zeros_like(self._passes)
        found = merge_named(algorithm).run(self).counted()
        return Itemsets(found, self.vocabulary, self.rows, self.traffic, self.names)

    def mine_locally(self) -> list[LocalTree]:
        """Have each site mine its own T-tree, at the global support."""

        def mine(site: int) -> LocalTree:
            local = threshold(self._support, int(self.baskets[site]))
            try:
                return self._sites[site].local_tree(local, self.max_length, self.limit)
            except LimitError as fault:
                raise LimitError(
                    f"{self.names[site]} has too many itemsets of its own (limit {self.limit:,}): "
                    f"among its {self.baskets[site]:,} baskets, a count of {local:,} is frequent.\n"
                    "This merge mines each site to the end first; the algorithm 'bounded' does not."
                ) from fault

        self._local_trees = self._each(mine, range(len(self._sites)))
        return self._local_trees

    def local_trees(self) -> list[LocalTree]:
        """Every site sends its T-tree."""
        trees = self._local_trees or self.mine_locally()
        counts = sum(len(local.tree) - 1 for local in trees)
        items = sum(int(local.tree.sizes.sum()) for local in trees)
        self._meter(counts, items, [local.passes for local in trees])
        return trees

    def next_levels(
        self, known: TTree, thresholds: Sequence[int]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Tell the sites the last level of `known`, and hear their frequent candidates."""
        self.report(f"itemsets of {known.depth + 1}")
        asked = np.flatnonzero(self.baskets >= thresholds)
        answers = [(np.zeros(0, np.int64), np.zeros(0, np.int32))] * len(self._sites)
        heard = self._each(
            lambda site: self._sites[site].next_level(known, thresholds[site], self.limit), asked
        )
        for site, answer in zip(asked, heard, strict=True):
            answers[site] = answer
        counts = sum(len(keys) for keys, _ in heard)
        told = len(asked) * (len(known) - known.starts[-2]) * known.depth
        self._meter(counts, told + counts * (known.depth + 1), self.baskets >= thresholds)
        return answers

    def return_to_data(
        self,
        tree: TTree,
        first: int,
        wanted: np.ndarray,
        by_site: np.ndarray,
        follow_up: bool = False,
    ) -> None:
        """Process the RTD lists: fill in by_site[i, site], for node first + i, where wanted.

        In a `follow_up` to `next_levels`, a site may still have the counts at hand.
        """
        lists = [column.nonzero()[0] for column in wanted.T]
        asked = [site for site, rows in enumerate(lists) if len(rows)]
        if not asked:
            return

        def ask(site: int) -> tuple[np.ndarray, int]:
            source, nodes = self._sites[site], lists[site].astype(np.int32) + first
            return source.follow_up(tree, nodes) if follow_up else (source.count(tree, nodes), 1)

        passes = np.zeros(len(lists), int)
        for site, answer in zip(asked, self._each(ask, asked), strict=True):
            by_site[lists[site], site], passes[site] = answer
        entries = np.concatenate(lists)
        items = int(tree.sizes[first:][entries].sum())
        self._meter(len(entries), items, passes)
        self.traffic.rtd_entries += len(entries)
        self.traffic.rtd_lists += len(asked)
        self.traffic.rtd_bytes += WORD * (len(entries) + items)
        self.traffic.rtd_rounds += 1

    def _each(self, ask: Callable[[int], Answer], sites: Any) -> list[Answer]:
        return thread_map(ask, sites, self.threads, long=True)

    def _meter(self, counts: int, items: int, passes: Any) -> None:
        self._passes += passes
        self.traffic.counts_sent += counts
        self.traffic.bytes_sent += WORD * (counts + items)
        self.traffic.rounds += 1
        self.traffic.passes = int(self._passes.max())
