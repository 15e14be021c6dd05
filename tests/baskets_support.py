"""An independent oracle for itemsets, and seeded baskets to try it on."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

ALGORITHMS = [
    "benchmark", "brute-force", "apriori", "apriori-literal", "hybrid-1", "hybrid-2", "bounded",
]  # fmt: skip


def enumerate_itemsets(baskets, min_count, kind="all"):
    counts = Counter(
        subset
        for basket in baskets
        for size in range(1, len(set(basket)) + 1)
        for subset in combinations(sorted(set(basket)), size)
    )
    frequent = {items: count for items, count in counts.items() if count >= min_count}

    def covered(items, count):
        return any(
            set(items) < set(other) and (kind == "maximal" or count == theirs)
            for other, theirs in frequent.items()
        )

    return {i: n for i, n in frequent.items() if kind == "all" or not covered(i, n)}


def least_count(support, rows):
    return max(1, math.ceil(Fraction(support) * rows))


def as_dict(found):
    counts = dict(found)
    assert len(counts) == len(found), "an itemset is listed twice"
    return counts


def baskets_of(items, most=25):
    return st.lists(st.lists(st.sampled_from(items), max_size=7), max_size=most)


baskets = baskets_of("abcdefg")
# Overlapping vocabularies and very unequal sizes, down to one basket and none.
sites = st.lists(
    st.one_of(baskets, baskets_of("efghij"), baskets_of("ab", 40), baskets_of("acegi", 1)),
    min_size=1,
    max_size=5,
)


def random_baskets(seed, rows, items, length, power=1.0):
    """Baskets of about `length` items, whose popularity falls as a power of their number."""
    rng = np.random.default_rng(seed)
    weights = np.arange(1, items + 1) ** -power
    sizes = rng.poisson(length, rows)
    cells = rng.choice(items, sizes.sum(), p=weights / weights.sum())
    return [sorted(set(part.tolist())) for part in np.split(cells, np.cumsum(sizes)[:-1])]


def write_baskets(path, rows, delimiter=","):
    lines = (delimiter.join(map(str, row)) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
    return path
