"""GA-DARA's and SSGA-DARA's clustering: a genetic search for the components that seed clusters.

A chromosome has a bit for each component that `reduction` made. A 1 makes that component the seed
of a cluster, and every other component joins its nearest seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from tallyfold.common import checks
from tallyfold.common.hashing import GOLDEN, splitmix
from tallyfold.common.jit import kernel
from tallyfold.relational.dara.centres import Clustering, by_size, group_sums
from tallyfold.relational.dara.fitness import ClusterScorer, Fitness
from tallyfold.relational.dara.reduction import Components

MAX_POPULATION = 10_000


@dataclass(frozen=True, eq=False)
class SeededClustering(Clustering):
    """The clustering that a chromosome stands for. It places a new record as it did the old ones.

    The record joins its nearest neighbour's cluster if that neighbour is within `reach`, and
    otherwise the nearest seed's. `seeds` holds each cluster's seed, and `lengths` the length of
    every component's centre.
    """

    components: np.ndarray
    reach: float
    seeds: np.ndarray

    def cosines(self, near: np.ndarray) -> np.ndarray:
        dots = group_sums(near, self.components, len(self.lengths))
        return dots[:, self.seeds] / self.lengths[self.seeds]

    def assign(self, near: np.ndarray) -> np.ndarray:
        by_seed = super().assign(near)
        closest = near.max(axis=1)
        linked = (closest > 0) & (1 - closest <= self.reach)
        return np.where(linked, self.labels[near.argmax(axis=1)], by_seed)


def genetic_search(
    components: Components,
    classes: np.ndarray | None = None,
    *,
    max_clusters: int | str | None = "sqrt",
    fitness: str = "reciprocal",
    weights: Sequence[float] = (1.0, 1.0),
    population: int = 50,
    generations: int = 100,
    crossover: float = 0.25,
    mutation: float = 0.01,
    seed: int = 0,
) -> SeededClustering:
    """The fittest clustering ever seen. With `classes` it is semi-supervised.

    DBI and GI are both best when each record is its own cluster, so `max_clusters` limits K.
    """
    size = checks.whole("population", population, 2, MAX_POPULATION)
    generations = checks.whole("generations", generations, 0)
    crossover = checks.between("crossover", crossover, 0, 1)
    mutation = checks.between("mutation", mutation, 0, 1)
    most = min(_most_clusters(max_clusters, len(components.labels)), len(components))
    least = min(2, most)
    scorer = ClusterScorer(components, classes)
    evaluate = Fitness(scorer, fitness, weights, supervised=classes is not None)

    random = np.random.default_rng(seed)
    ones = random.integers(least, most, size, endpoint=True)
    chromosomes = random.permuted(np.arange(len(components)) < ones[:, None], axis=1).view(np.uint8)
    state = random.integers(2**63, size=1, dtype=np.uint64)
    history = np.empty(generations + 1)
    best, best_fitness = chromosomes[0], -np.inf
    for generation in range(generations + 1):
        scores = evaluate(chromosomes)
        fittest = scores.argmax()
        if scores[fittest] > best_fitness:
            best, best_fitness = chromosomes[fittest], scores[fittest]
        history[generation] = best_fitness
        chromosomes = chromosomes[_roulette(scores.cumsum(), state)]
        _cross(chromosomes, crossover, state)
        _mutate(chromosomes, mutation, state)
        _repair(chromosomes, least, most, state)

    labels = scorer.clusters(best)[components.labels]
    numbers = by_size(labels)
    seeds = np.flatnonzero(best)[np.argsort(numbers)]
    return SeededClustering(
        numbers[labels], components.lengths, history, components.labels, components.reach, seeds
    )


def _most_clusters(max_clusters: int | str | None, records: int) -> int:
    if max_clusters is None:
        return records
    if max_clusters == "sqrt":
        return ceil(sqrt(records))
    return checks.whole("max_clusters", max_clusters, 2, other=', "sqrt" or None')


@kernel
def _uniform(state: np.ndarray) -> float:
    """A draw from [0, 1) by SplitMix64, which is several times cheaper here than numpy's."""
    state[0] += GOLDEN
    return np.int64(splitmix(state[0]) >> np.uint64(11)) / 2.0**53


@kernel
def _roulette(wheel: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Spin a wheel of cumulative fitness once for each place in the next population."""
    chosen = np.empty(len(wheel), np.int64)
    for place in range(len(wheel)):
        ball, slot = _uniform(state) * wheel[-1], 0
        for edge in range(len(wheel) - 1):
            slot += wheel[edge] <= ball
        chosen[place] = slot
    return chosen


@kernel
def _cross(chromosomes: np.ndarray, rate: float, state: np.ndarray) -> None:
    """With probability `rate`, each pair swaps its bits after a random point."""
    bits = chromosomes.shape[1]
    for first in range(0, len(chromosomes) - 1, 2):
        if _uniform(state) < rate:
            one, other = chromosomes[first], chromosomes[first + 1]
            for bit in range(1 + int(_uniform(state) * (bits - 1)), bits):
                one[bit], other[bit] = other[bit], one[bit]


@kernel
def _mutate(chromosomes: np.ndarray, rate: float, state: np.ndarray) -> None:
    """Flip each bit with probability `rate`, by drawing the gaps between flips."""
    if rate == 0:
        return
    bits, place = chromosomes.shape[1], -1.0
    while True:
        place += 1 + np.floor(np.log1p(-_uniform(state)) / np.log1p(-rate))
        if not place < chromosomes.size:
            return
        chromosomes[int(place) // bits, int(place) % bits] ^= 1


@kernel
def _repair(chromosomes: np.ndarray, least: int, most: int, state: np.ndarray) -> None:
    """Add or drop seeds at random until each chromosome has from `least` to `most`."""
    bits = chromosomes.shape[1]
    seeds = np.empty(bits + 1, np.int64)
    for index in range(len(chromosomes)):
        chromosome, k = chromosomes[index], 0
        for bit in range(bits):
            seeds[k] = bit
            k += chromosome[bit]
        while k > most:
            dropped = int(_uniform(state) * k)
            k -= 1
            chromosome[seeds[dropped]] = 0
            seeds[dropped] = seeds[k]
        while k < least:
            bit = int(_uniform(state) * bits)
            k += chromosome[bit] == 0
            chromosome[bit] = 1
