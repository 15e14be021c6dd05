"""The merge that the thesis lacks: ask a site only while its answer can still matter."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tallyfold.itemsets.merges.bounds import cap_counts, choose_sites
from tallyfold.itemsets.merges.fusion import UNKNOWN, Descent, tabulate, union
from tallyfold.itemsets.planning import plan_thresholds
from tallyfold.itemsets.query import too_many_itemsets
from tallyfold.itemsets.ttree import Level, Tallies

if TYPE_CHECKING:
    from tallyfold.itemsets.coordinator import Coordinator

# How many times its excess the caps of an itemset's next batch of sites must cover.
_PATIENCE = (1.0, 2.5, np.inf)
# Another round is not worth saving less than this share of the counts sent so far.
_TRIFLE = 0.01
_LEVELLED = 0.2


def bounded(task: Coordinator) -> Tallies:
    """Level by level, so that no site works out more itemsets than the merge can use."""
    thresholds = plan_thresholds(task.baskets.tolist(), task.min_count, _LEVELLED)
    merged = Tallies.empty(task.baskets)
    while merged.tree.depth < task.max_length:
        tree = merged.tree
        if tree.depth > 1 and not len(tree.candidates(0, task.limit)[0].keys):
            break
        # Sites send their frequent itemsets among the candidates; one that none sends is out.
        offers = task.next_levels(tree, thresholds)
        level = tree.linked(union(offers))
        by_site = tabulate(level.keys, offers, task.limit)
        _settle(task, merged, level, by_site, np.array(thresholds))
        frequent = by_site.clip(0).sum(axis=1) >= task.min_count
        if not frequent.any():
            break
        merged = merged.grown(level.take(frequent), by_site[frequent])
        if len(merged.tree) - 1 > task.limit:
            raise too_many_itemsets(task.limit)
    return merged


def _settle(
    task: Coordinator, merged: Tallies, level: Level, by_site: np.ndarray, thresholds: np.ndarray
) -> None:
    """Ask in growing batches, until each itemset is counted everywhere or cannot be frequent."""
    caps, least = cap_counts(merged, level, by_site, thresholds, exact=True)
    trial, wanted = merged.tree.grown(level.keys), np.empty(by_site.shape, bool)
    for patience in _PATIENCE:
        still_open = choose_sites(by_site, caps, least, task.min_count, patience, wanted)
        if not still_open:
            break
        if still_open < _TRIFLE * task.traffic.counts_sent:
            choose_sites(by_site, caps, least, task.min_count, np.inf, wanted)
        task.return_to_data(trial, len(merged.tree), wanted, by_site, follow_up=True)


def bounded_once(task: Coordinator) -> Tallies:
    """The same bounds with a single return to data, for sites that exchange files."""
    local = task.local_trees()
    descent, thresholds = Descent(local), np.array([site.threshold for site in local])
    upper = Tallies.empty(task.baskets)
    levels = [upper.by_site]
    while upper.tree.depth < task.max_length and len(keys := union(offers := descent.offers())):
        level = upper.tree.linked(keys)
        level = level.take(level.subsets.min(axis=1) >= 0)
        by_site = tabulate(level.keys, offers, task.limit)
        caps, _ = cap_counts(upper, level, by_site, thresholds, exact=False)
        possible = caps.sum(axis=1) >= task.min_count
        descent.keep(level.keys[possible], len(upper.tree))
        upper = upper.grown(level.take(possible), caps[possible])
        levels.append(by_site[possible])
    by_site = np.concatenate(levels)
    task.return_to_data(upper.tree, 0, by_site == UNKNOWN, by_site)
    return Tallies(upper.tree, by_site).frequent(task.min_count)
