"""Answering a query with any miner or merge: required items, lengths, kinds and the top k."""

from collections.abc import Callable

import numpy as np

from tallyfold.common.arrow import offsets_of
from tallyfold.common.errors import LimitError
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.query import UNLIMITED, Query
from tallyfold.itemsets.results.lattice import of_kind
from tallyfold.itemsets.transactions import sort_within

# A miner or a merge. It takes (min_count, kind, max_length, limit), and gives the itemsets of the
# baskets that hold the required items, from which those items have been taken out.
Finder = Callable[[int, str, int, int], Counted]


def filtering(find_all: Callable[[int, int, int], Counted]) -> Finder:
    """Make a `Finder` of a function that cannot pick closed or maximal itemsets itself."""

    def find(min_count: int, kind: str, max_length: int, limit: int) -> Counted:
        if kind == "all":
            return find_all(min_count, max_length, limit)
        # One level more shows whether the longest wanted itemsets are closed or maximal.
        found = find_all(min_count, min(max_length + 1, UNLIMITED), limit)
        return found.take(of_kind(found, kind) & (found.lengths <= max_length))

    return find


def select(
    query: Query, find: Finder, rows: int, baskets: np.ndarray, required: np.ndarray
) -> tuple[Counted, Counted | None]:
    """The answer, and the itemsets before `min_length` and `top_k` if either is set.

    Rules need the latter, since they hold the counts of the answer's subsets.

    `baskets` is each site's number of baskets that hold all the `required` items.
    """

    def at(min_count: int, max_length: int, limit: int) -> Counted:
        if not len(required):
            return find(min_count, query.kind, max_length, limit)
        return _with_required(find, query.kind, min_count, max_length, limit, baskets, required)

    floor = query.threshold(rows)
    if query.top_k is None:
        unfiltered = at(floor, query.longest, query.max_itemsets)
    else:
        unfiltered = _top(at, query, floor, int(baskets.sum()))
    if query.top_k is None and query.min_length == 1:
        return unfiltered, None
    wanted = np.flatnonzero(unfiltered.lengths >= query.min_length)
    if query.top_k is not None:
        wanted = wanted[unfiltered.take(wanted).order()[: query.top_k]]
    return unfiltered.take(wanted), unfiltered


def _with_required(
    find: Finder,
    kind: str,
    min_count: int,
    max_length: int,
    limit: int,
    baskets: np.ndarray,
    required: np.ndarray,
) -> Counted:
    """Itemsets of the baskets that hold the required items, each with those items put back."""
    total, room = int(baskets.sum()), max_length - len(required)
    items = find(min_count, "all", 1, limit)
    found = find(min_count, kind, room, limit) if room else items.take(np.zeros(0, int))
    covered = {"all": False, "closed": total in items.counts, "maximal": len(items.counts) > 0}
    if total >= min_count and not covered[kind]:  # The required items alone are an itemset too.
        by_site = None if found.by_site is None else np.vstack([found.by_site, baskets])
        offsets = np.append(found.offsets, found.offsets[-1])
        found = Counted(offsets, found.items, np.append(found.counts, total), by_site)
    offsets = offsets_of(found.lengths + len(required), np.int32)
    places = np.repeat(found.offsets[:-1], len(required))
    cells = np.insert(found.items, places, np.tile(required, len(found.counts)))
    return found._replace(offsets=offsets, items=sort_within(offsets, cells))


def _top(at: Callable[[int, int, int], Counted], query: Query, floor: int, baskets: int) -> Counted:
    """Itemsets that include the k most frequent: lower the threshold until there are enough."""
    wanted = query.top_k or 0

    def enough(found: Counted) -> bool:
        return int(np.sum(found.lengths >= query.min_length)) >= wanted

    # Too few itemsets reach `high`, and too many reach `low`.
    low, high = floor - 1, max(baskets, floor) + 1
    budget = min(query.max_itemsets, max(100_000, 20 * wanted))
    above = None
    while high - low > 1:
        middle = (low + high) // 2
        try:
            found = at(middle, query.longest, budget)
        except LimitError:
            low = middle
            continue
        if enough(found) or middle == floor:
            return found
        high, above = middle, found
    if query.kind == "all":
        # Too many itemsets have the count `low`. Ties go to the shorter, so a limit on the length
        # may give enough of them.
        seen = 0 if above is None else int(above.lengths.max(initial=0))
        for length in range(max(seen, query.min_length), query.longest):
            if enough(found := at(low, length, query.max_itemsets)):
                return found
            if found.lengths.max(initial=0) < length:
                break
    # The answer is larger than the budget. Lower the threshold in growing steps, and raise it
    # again after any step that passes the user's limit.
    low, step = floor - 1, 1
    while True:
        middle = max(high - step, (low + high) // 2)
        try:
            found = at(middle, query.longest, query.max_itemsets)
        except LimitError:
            if middle == high - 1:
                raise
            low = middle
            continue
        if enough(found) or middle == floor:
            return found
        high, step = middle, 2 * step
