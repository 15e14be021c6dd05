"""The one rule by which every merge's traffic is counted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tallyfold.itemsets.results.traffic import Traffic
from tallyfold.itemsets.sites.protocol import LocalTree

WORD = 4  # Bytes for one item or one count.


class Meter:
    """Adds each round of a merge to `traffic`."""

    def __init__(self, sites: int) -> None:
        self.traffic, self._passes = Traffic(), np.zeros(sites, int)

    def add_round(self, counts: int, items: int, passes: Any) -> None:
        """This many counts and items were sent. Site i went through its data passes[i] times."""
        self._passes += passes
        self.traffic.counts_sent += counts
        self.traffic.bytes_sent += WORD * (counts + items)
        self.traffic.rounds += 1
        self.traffic.passes = int(self._passes.max())

    def add_local_trees(self, trees: Sequence[LocalTree]) -> None:
        counts = sum(len(local.tree) - 1 for local in trees)
        items = sum(int(local.tree.sizes.sum()) for local in trees)
        self.add_round(counts, items, [local.passes for local in trees])

    def add_return_to_data(
        self, sizes: np.ndarray, lists: Sequence[np.ndarray], passes: Any
    ) -> None:
        """lists[site] holds the itemsets that the site was asked for, as positions in `sizes`."""
        entries = np.concatenate(lists)
        if not len(entries):
            return
        items = int(sizes[entries].sum())
        self.add_round(len(entries), items, passes)
        self.traffic.rtd_entries += len(entries)
        self.traffic.rtd_lists += sum(len(rows) > 0 for rows in lists)
        self.traffic.rtd_bytes += WORD * (len(entries) + items)
        self.traffic.rtd_rounds += 1
