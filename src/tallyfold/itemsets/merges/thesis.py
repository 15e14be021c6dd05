"""The five algorithms of Albashiri's thesis, section 5.4."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tallyfold.itemsets.apriori import apriori
from tallyfold.itemsets.merges.fusion import UNKNOWN, Descent, tabulate, union, unknown_counts
from tallyfold.itemsets.query import too_many_itemsets
from tallyfold.itemsets.ttree import Tallies, TTree

if TYPE_CHECKING:
    from tallyfold.itemsets.coordinator import Coordinator


def bench_mark(task: Coordinator) -> Tallies:
    """Algorithm 5.1: ignore the local results, and count every candidate at every site."""

    def count(tree: TTree, nodes: np.ndarray) -> np.ndarray:
        by_site = unknown_counts(len(nodes), len(task.baskets), task.limit)
        task.return_to_data(tree, int(nodes[0]), by_site == UNKNOWN, by_site)
        return by_site

    items = len(task.vocabulary)
    return apriori(count, task.baskets, items, task.min_count, task.max_length, task.limit)


def merge_trees(task: Coordinator, apriori_levels: int, literal: bool = False) -> Tallies:
    """Brute Force, Hybrid 1, Hybrid 2 and Apriori: 0, 1, 2 or all levels in the Apriori manner.

    The `literal` reading also asks about candidates that no site's tree holds.
    """
    descent = Descent(task.local_trees())
    merged = Tallies.empty(task.baskets)
    while merged.tree.depth < min(apriori_levels, task.max_length):
        deeper = _apriori_level(task, merged, descent, literal)
        if len(deeper.tree) == len(merged.tree):
            return merged
        merged = deeper
    return _brute_force(task, merged, descent)


def _apriori_level(task: Coordinator, merged: Tallies, descent: Descent, literal: bool) -> Tallies:
    """Algorithm 5.2, for one level."""
    tree, offers = merged.tree, descent.offers()
    # Generate the candidates.
    if literal:
        candidates, _ = tree.candidates(len(task.vocabulary), task.limit)
    else:
        candidates = tree.linked(union(offers))
        candidates = candidates.take(candidates.subsets.min(axis=1) >= 0)
    # Add supports from the T-trees, or add to the RTD lists; then include the additional counts.
    by_site = tabulate(candidates.keys, offers, task.limit)
    task.return_to_data(tree.grown(candidates.keys), len(tree), by_site == UNKNOWN, by_site)
    # Prune.
    frequent = by_site.sum(axis=1) >= task.min_count
    if len(tree) - 1 + frequent.sum() > task.limit:
        raise too_many_itemsets(task.limit)
    descent.keep(candidates.keys[frequent], len(tree))
    return merged.grown(candidates.take(frequent), by_site[frequent])


def _brute_force(task: Coordinator, merged: Tallies, descent: Descent) -> Tallies:
    """Section 5.4.2, for the branches under the merged tree's last level."""
    tree, levels = merged.tree, [merged.by_site]
    # (i) Merge.
    while len(keys := union(offers := descent.offers())):
        if len(tree) - 1 + len(keys) > task.limit:
            raise too_many_itemsets(task.limit)
        levels.append(tabulate(keys, offers, task.limit))
        descent.keep(keys, len(tree))
        tree = tree.grown(keys)
    # (ii) Include the additional counts.
    by_site = np.concatenate(levels)
    task.return_to_data(tree, 0, by_site == UNKNOWN, by_site)
    # (iii) Prune.
    return Tallies(tree, by_site).frequent(task.min_count)
