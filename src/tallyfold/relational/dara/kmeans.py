"""K-DARA's clustering: k-means by cosine."""

import numpy as np

from tallyfold.common import checks
from tallyfold.relational.dara.centres import SAME, Clustering, centre_lengths, group_sums, square

_MAX_ROUNDS = 100


def kmeans(similarity: np.ndarray, n_clusters: int, seed: int = 0) -> Clustering:
    """Lloyd's rounds from a k-means++ start. K is at most the number of distinct records."""
    similarity = square(similarity)
    wanted = checks.whole("n_clusters", n_clusters, 1)
    seeds = _spread_seeds(similarity, wanted, np.random.default_rng(seed))
    labels = similarity[seeds].argmax(axis=0)
    for _ in range(_MAX_ROUNDS):
        dots = group_sums(similarity, labels, len(seeds))
        nearest = (dots / centre_lengths(dots, labels)).argmax(axis=1)
        if np.array_equal(nearest, labels):
            break
        labels = nearest
    return Clustering.of(similarity, labels)


def _spread_seeds(similarity: np.ndarray, wanted: int, random: np.random.Generator) -> list[int]:
    """Draw each seed with odds in proportion to its squared distance from the earlier ones."""
    seeds: list[int] = []
    odds = np.ones(len(similarity))
    while len(seeds) < wanted and odds.any():
        wheel = np.cumsum(odds)
        seeds.append(int(np.searchsorted(wheel, random.random() * wheel[-1], side="right")))
        odds = np.minimum(odds, 1 - similarity[seeds[-1]])
        odds[odds < SAME] = odds[seeds[-1]] = 0
    return seeds
