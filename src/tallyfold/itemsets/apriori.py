"""Apriori over a T-tree: Apriori-TFP with a P-tree's counts, the bench mark with all sites'."""

from collections.abc import Callable

import numpy as np

from tallyfold.itemsets.query import too_many_itemsets
from tallyfold.itemsets.ttree import Tallies, TTree


def apriori(
    count: Callable[[TTree, np.ndarray], np.ndarray],
    baskets: np.ndarray,
    items: int,
    min_count: int,
    max_length: int,
    limit: int,
) -> Tallies:
    """`count` gives a row per node and a column per site, and `baskets` each site's size."""
    found = Tallies.empty(baskets)
    while found.tree.depth < max_length:
        candidates, trial = found.tree.candidates(items, limit)
        if not len(candidates.keys):
            break
        by_site = count(trial, trial.nodes(trial.depth))
        frequent = by_site.sum(axis=1) >= min_count
        if not frequent.any():
            break
        found = found.grown(candidates.take(frequent), by_site[frequent])
        if len(found.tree) - 1 > limit:
            raise too_many_itemsets(limit)
    return found
