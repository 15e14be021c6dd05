"""The slides' genetic operators: selection by roulette wheel, crossover and mutation.

A population is uint8[chromosomes, bits]. `state` is one uint64, the state of the random numbers.
"""

import numpy as np

from tallyfold.common.hashing import GOLDEN, splitmix
from tallyfold.common.jit import kernel


def next_generation(
    chromosomes: np.ndarray,
    fitness: np.ndarray,
    crossover: float,
    mutation: float,
    state: np.ndarray,
) -> np.ndarray:
    children = chromosomes[_roulette(fitness.cumsum(), state)]
    _cross(children, crossover, state)
    _mutate(children, mutation, state)
    return children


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
def repair(chromosomes: np.ndarray, least: int, most: int, state: np.ndarray) -> None:
    """Add or drop seeds at random until each chromosome has from `least` to `most` of them.

    The slides have no such step.
    """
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
