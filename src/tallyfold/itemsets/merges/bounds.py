"""What can be said of a count that a site has not sent, and which site to ask for it."""

import numpy as np

from tallyfold.common.jit import kernel
from tallyfold.itemsets.ttree import Level, Tallies


def cap_counts(
    above: Tallies, level: Level, by_site: np.ndarray, thresholds: np.ndarray, exact: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Upper bounds on a level's counts, and each site's least count among an itemset's subsets.

    Counts that the bounds settle are written into `by_site`. `above` holds the earlier levels'
    counts, or if not `exact` only upper bounds on them.
    """
    caps, least = np.empty_like(by_site), np.empty_like(by_site)
    tree = above.tree
    links = tree.links if exact and tree.depth else np.zeros((0, 0), np.int32)
    _cap(above.by_site, tree.starts[-2], links, level.subsets, thresholds, by_site, caps, least)
    return caps, least


@kernel
def _cap(
    above: np.ndarray,
    first: int,
    links: np.ndarray,
    subsets: np.ndarray,
    thresholds: np.ndarray,
    by_site: np.ndarray,
    caps: np.ndarray,
    least: np.ndarray,
) -> None:
    for row in range(len(by_site)):
        for site in range(by_site.shape[1]):
            caps[row, site] = least[row, site] = by_site[row, site]
            if by_site[row, site] >= 0:
                continue
            rarest = 0
            for j in range(1, subsets.shape[1]):
                if above[subsets[row, j], site] < above[subsets[row, rarest], site]:
                    rarest = j
            least[row, site] = above[subsets[row, rarest], site]
            caps[row, site] = min(least[row, site], thresholds[site] - 1)
            # count(X) >= count(X - a) + count(X - b) - count(X - a - b)
            floor = 0
            for j in range(subsets.shape[1] if len(links) else 0):
                if j != rarest:
                    without_both = links[subsets[row, j] - first, rarest - (rarest > j)]
                    lacking = above[without_both, site] - above[subsets[row, j], site]
                    floor = max(floor, least[row, site] - lacking)
            if floor == caps[row, site]:
                by_site[row, site] = floor


@kernel
def choose_sites(
    by_site: np.ndarray,
    caps: np.ndarray,
    least: np.ndarray,
    min_count: int,
    patience: float,
    wanted: np.ndarray,
) -> int:
    """Mark, for each undecided itemset, just enough sites that their answers may rule it out.

    Sites whose caps look loosest come first. Their caps must cover `patience` times the amount by
    which the itemset's upper bound reaches the threshold. Returns the counts still open.
    """
    sites = by_site.shape[1]
    looseness = np.empty(sites)
    still_open = 0
    for row in range(len(by_site)):
        known, upper, supply, unknown = 0, 0, 1, 0
        for site in range(sites):
            wanted[row, site] = False
            if by_site[row, site] >= 0:
                known += by_site[row, site]
            else:
                upper, supply = upper + caps[row, site], supply + least[row, site]
                unknown += 1
        excess = known + upper - min_count + 1
        if excess <= 0 or not unknown:
            continue
        still_open += unknown
        for site in range(sites):
            guess = least[row, site] * 0.5 * upper / supply
            looseness[site] = caps[row, site] - guess if by_site[row, site] < 0 else -np.inf
        needed = patience * excess
        while needed > 0 and unknown:
            loosest = 0
            for site in range(1, sites):
                if looseness[site] > looseness[loosest]:
                    loosest = site
            wanted[row, loosest], looseness[loosest] = True, -np.inf
            needed, unknown = needed - caps[row, loosest], unknown - 1
    return still_open
