"""Mixing bits inside kernels, for hash tables and for random numbers."""

import numpy as np

from tallyfold.common.jit import inlined, uint64

# 2^64 divided by the golden ratio. Its multiples spread evenly over all 64-bit numbers.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def splitmix(state: np.uint64) -> np.uint64:
    """SplitMix64's 64 random bits for `state`. For a stream, add GOLDEN to it before each call."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@inlined
def hash_step(state: np.uint64, word: np.uint64) -> np.uint64:
    """Add one word to a running hash. It is quicker than `splitmix`, and enough for a table."""
    state = (state ^ word) * GOLDEN
    return state ^ (state >> uint64(32))
