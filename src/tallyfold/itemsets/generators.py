"""Seeded synthetic baskets for several sites: the Quest and independent-column generators.

A site's baskets depend on the seed and the site's number alone. So adding a site changes no
other, and a longer draw starts with the shorter one.

`skew` runs from 0, where all sites draw from one distribution, to 1, where each has weights of
its own for the same patterns or columns.
"""

import math
from dataclasses import dataclass

import numpy as np

from tallyfold.common import checks
from tallyfold.common.errors import InputError
from tallyfold.common.hashing import GOLDEN, splitmix
from tallyfold.common.jit import inlined, kernel
from tallyfold.itemsets.transactions import MAX_BASKETS, Transactions

_SHARED, _OWN = 0, 1  # Streams of random numbers: one for all sites, and one for each.
_CHUNK = 1 << 23  # Room for items per call of the kernel.
_MAX_LENGTH = 10_000


@dataclass(frozen=True)
class _Patterns:
    """Pattern i is items[offsets[i] : offsets[i + 1]]."""

    offsets: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    corruption: np.ndarray


def quest(
    rows: int,
    *,
    items: int = 1000,
    length: float = 10,
    patterns: int = 2000,
    pattern_length: float = 4,
    seed: int = 0,
    site: int = 0,
    skew: float = 0.0,
) -> Transactions:
    """Agrawal and Srikant's generator: baskets of about `length` items, filled with patterns."""
    _check(rows, items, length, skew)
    if patterns < 1 or not 1 <= pattern_length <= items:
        raise InputError("Quest needs at least one pattern, of a length from 1 to `items`.")
    shared, own = _streams(seed, site)
    sizes = np.minimum(1 + shared.poisson(pattern_length - 1, patterns), items)
    members = [np.zeros(0, np.int64)]
    for size, share in zip(sizes, shared.exponential(0.5, patterns), strict=True):
        inherited = shared.permutation(members[-1])[: round(min(share, 1) * size)]
        drawn = [*inherited, *shared.choice(items, size, replace=False)]
        members.append(np.array(list(dict.fromkeys(drawn))[:size]))
    corruption = np.clip(shared.normal(0.5, math.sqrt(0.1), patterns), 0, 0.95)
    weights = _weights(patterns, shared, own, skew)
    pool = _Patterns(np.append(0, np.cumsum(sizes)), np.concatenate(members), weights, corruption)
    return _draw(rows, items, pool, np.append(0, _poisson(length - 1)), own)


def independent(
    rows: int,
    *,
    items: int = 1000,
    length: float = 10,
    seed: int = 0,
    site: int = 0,
    skew: float = 0.0,
) -> Transactions:
    """Each item is in a basket independently, with a probability of its own."""
    _check(rows, items, length, skew)
    shared, own = _streams(seed, site)
    weights = _weights(items, shared, own, skew)
    # A Poisson number of weighted draws hits each item independently, with probability
    # 1 - exp(-draws * weight). That costs a draw per item present, not a coin per column.
    draws = float(length)
    for _ in range(100):  # Newton's method, for the draws that give `length` distinct items.
        absent = np.exp(-draws * weights)
        draws += (length - (1 - absent).sum()) / (weights * absent).sum()
    singles = _Patterns(np.arange(items + 1), np.arange(items), weights, np.zeros(items))
    return _draw(rows, items, singles, _poisson(draws), own)


def site_sizes(sites: int, mean: int, imbalance: float = 1.0) -> list[int]:
    """Sizes in geometric steps that add up to sites x mean; largest / smallest is `imbalance`."""
    shares = np.cumsum(np.geomspace(imbalance, 1, sites))
    return np.diff(np.round(sites * mean * shares / shares[-1]), prepend=0).astype(int).tolist()


def _check(rows: int, items: int, length: float, skew: float) -> None:
    checks.whole("rows", rows, 0, MAX_BASKETS)
    checks.between("skew", skew, 0, 1)
    if not 1 <= length <= min(0.9 * items, _MAX_LENGTH):
        raise InputError(
            f"The mean basket length must be from 1 to 90% of the {items} items, and at most "
            f"{_MAX_LENGTH:,}, not {length}."
        )


def _streams(seed: int, site: int) -> tuple[np.random.Generator, np.random.Generator]:
    return np.random.default_rng([seed, _SHARED]), np.random.default_rng([seed, _OWN, site])


def _weights(
    count: int, shared: np.random.Generator, own: np.random.Generator, skew: float
) -> np.ndarray:
    common, local = shared.exponential(size=count), own.exponential(size=count)
    return (1 - skew) * common / common.sum() + skew * local / local.sum()


def _poisson(mean: float) -> np.ndarray:
    """The probabilities of 0, 1, 2 and so on, as far as they are not negligible."""
    if mean == 0:
        return np.ones(1)
    counts = np.arange(1, int(mean + 8 * math.sqrt(mean)) + 12)
    return np.exp(np.append(0, np.cumsum(np.log(mean / counts))) - mean)


def _alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's table: slot i gives i if 32 random bits are under keep[i], and else alias[i]."""
    keep = (weights * len(weights) / weights.sum()).tolist()
    alias = list(range(len(keep)))
    small, large = [i for i in alias if keep[i] < 1], [i for i in alias if keep[i] >= 1]
    while small and large:
        alias[short := small.pop()] = giver = large[-1]
        keep[giver] -= 1 - keep[short]
        if keep[giver] < 1:
            small.append(large.pop())
    return (np.array(keep) * 2**32).astype(np.int64), np.array(alias, np.int64)


def _draw(
    rows: int, items: int, pool: _Patterns, lengths: np.ndarray, own: np.random.Generator
) -> Transactions:
    """`lengths` holds the probability of each basket length."""
    room = min(items, len(lengths) + int(np.diff(pool.offsets).max())) + 1
    step = max(1, _CHUNK // max(room, len(lengths)))
    tables = (*_alias_table(lengths), *_alias_table(pool.weights))
    described = (pool.offsets.astype(np.int64), pool.items.astype(np.int64))
    corruption = (pool.corruption * 2**32).astype(np.int64)
    offsets, chunks = np.zeros(rows + 1, np.int64), [np.zeros(0, np.int32)]
    for start in range(0, rows, step):
        ends = offsets[start + 1 : start + step + 1]
        chunk, state = np.empty(len(ends) * room, np.int32), own.integers(2**64, dtype=np.uint64)
        _fill(state, *tables, *described, corruption, np.full(items, -1, np.int64), ends, chunk)
        chunks.append(chunk[: ends[-1]])
        ends += offsets[start]
    return Transactions(offsets, np.concatenate(chunks), np.arange(items))


@inlined
def _bits(state: np.uint64) -> tuple[np.int64, np.int64]:
    """Two random numbers of 32 bits each."""
    state = splitmix(state)
    return np.int64(state >> np.uint64(32)), np.int64(state & np.uint64(0xFFFFFFFF))


@kernel
def _fill(
    state: np.uint64,
    length_keep: np.ndarray,
    length_alias: np.ndarray,
    pattern_keep: np.ndarray,
    pattern_alias: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    corruption: np.ndarray,
    last_seen: np.ndarray,
    ends: np.ndarray,
    items: np.ndarray,
) -> None:
    """Fill len(ends) baskets into `items`. Unsigned indices skip numba's test for negatives."""
    size, kept, start, stop = 0, 0, 0, 0
    for row in range(len(ends)):
        state += GOLDEN
        high, low = _bits(state)
        slot = (high * len(length_keep)) >> 32
        length = slot if low < length_keep[np.uint64(slot)] else length_alias[np.uint64(slot)]
        filled = 0
        while filled < length:
            if kept == 0:  # No pattern was left over from the basket before.
                state += GOLDEN
                high, low = _bits(state)
                slot = (high * len(pattern_keep)) >> 32
                other = pattern_alias[np.uint64(slot)]
                pattern = slot + (other - slot) * (low >= pattern_keep[np.uint64(slot)])
                start, stop = offsets[np.uint64(pattern)], offsets[np.uint64(pattern + 1)]
                kept, level = stop - start, corruption[np.uint64(pattern)]
                if level:  # Drop items for as long as a coin falls under the level.
                    state += GOLDEN
                    high, low = _bits(state)
                    chance = level
                    while kept and high < chance:
                        kept -= 1
                        chance = np.int64(np.uint64(chance) * np.uint64(level) >> np.uint64(32))
                if filled and filled + kept > length and low & 1:
                    break  # Half of the patterns that do not fit go to the next basket.
            filled += kept
            place = start
            while kept:  # Any `kept` of the pattern's items, all equally likely.
                taken = True
                if kept < stop - place:
                    state += GOLDEN
                    taken = bool((_bits(state)[0] * (stop - place)) >> 32 < kept)
                item = members[np.uint64(place)]
                seen = last_seen[np.uint64(item)]
                items[np.uint64(size)] = item
                size += taken & (seen != row)
                last_seen[np.uint64(item)] = seen + (row - seen) * taken
                kept -= taken
                place += 1
        ends[row] = size
