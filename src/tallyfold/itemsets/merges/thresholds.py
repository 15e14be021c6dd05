"""Local thresholds that keep a merge exact.

An itemset that no site reports has a count of at most the sum of (local threshold - 1). While
that sum is below the global threshold, no frequent itemset can be missed.
"""

from collections.abc import Sequence

_MOST_EQUAL = 10  # The equal part gives a site at most this, which is enough for a small one.


def is_exact(thresholds: Sequence[int], baskets: Sequence[int], min_count: int) -> bool:
    return (
        sum(min(low - 1, size) for low, size in zip(thresholds, baskets, strict=True)) < min_count
    )


def plan_thresholds(baskets: Sequence[int], min_count: int, equal_share: float) -> list[int]:
    """A threshold for each site, as high as an exact merge allows.

    The sites may hide min_count - 1 occurrences of an itemset among them. Up to `equal_share` of
    that budget is divided equally, and the rest by size. The equal part is for small sites, where
    at a threshold of 1 or 2 nearly every itemset would be frequent.
    """
    budget = min(min_count - 1, sum(baskets))
    hidden = [0] * len(baskets)
    smallest_first = sorted(range(len(baskets)), key=lambda site: baskets[site])
    equal_part = min(int(budget * equal_share), _MOST_EQUAL * len(baskets))
    for place, site in enumerate(smallest_first):
        hidden[site] = min(baskets[site], -(-equal_part // (len(baskets) - place)))
        equal_part -= hidden[site]
    rest, room = budget - sum(hidden), sum(baskets) - sum(hidden)
    for site in smallest_first:
        own_room = baskets[site] - hidden[site]
        share = rest * own_room // max(room, 1)
        hidden[site], rest, room = hidden[site] + share, rest - share, room - own_room
    return [count + 1 for count in hidden]
