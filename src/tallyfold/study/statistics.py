"""Paired one-sided t-tests, plain or with the Nadeau-Bengio correction, and intervals."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.0025


@dataclass(frozen=True)
class Estimate:
    """A mean, its interval, and the one-sided test that it is above zero.

    Each end of the interval has probability `alpha` beyond it (99.5% in all at the default),
    so `significant` is the same as `low > 0`.
    """

    n: int
    mean: float
    low: float
    high: float
    t: float
    p: float
    significant: bool

    @property
    def reach(self) -> float:
        """Half of the interval's width."""
        return self.high - self.mean

    @property
    def symbol(self) -> str:
        return "●" if self.significant else "○"


def estimate(values: ArrayLike, alpha: float = ALPHA, test_to_train: float = 0.0) -> Estimate:
    """Student's t on one sample. `test_to_train` adds Nadeau and Bengio's term for overlap.

    Fewer than two values give no interval and no significance. Values that are all the same
    give an interval of no width, and p is 0 if they are above zero and 1 if they are not.
    """
    sample = np.asarray(values, dtype=float)
    if sample.ndim != 1 or not np.isfinite(sample).all():
        raise ValueError("a test needs one finite value per pair")
    n = len(sample)
    mean = float(sample.mean()) if n else math.nan
    if n < 2:
        return Estimate(n, mean, math.nan, math.nan, math.nan, math.nan, False)
    if np.ptp(sample) == 0:
        t = math.copysign(math.inf, mean) if mean else 0.0
        return Estimate(n, mean, mean, mean, t, float(mean <= 0), mean > 0)
    error = math.sqrt((1 / n + test_to_train) * sample.var(ddof=1))
    reach = float(special.stdtrit(n - 1, 1 - alpha)) * error
    p = float(special.stdtr(n - 1, -mean / error))
    return Estimate(n, mean, mean - reach, mean + reach, mean / error, p, p < alpha)


def paired_test(
    first: ArrayLike, second: ArrayLike, alpha: float = ALPHA, test_to_train: float = 0.0
) -> Estimate:
    """Is `first` above `second`? For k-fold cross-validation `test_to_train` is 1 / (k - 1)."""
    if np.shape(first) != np.shape(second):
        raise ValueError("a paired test needs samples of one length")
    # Rounded, because 0.1 + 0.2 against 0.3 in every pair would be a significant difference.
    differences = np.round(np.subtract(first, second, dtype=float), 12)
    return estimate(differences, alpha, test_to_train)


class Tester:
    """Tests differences at one level, and counts the distinct tests, for the report to state."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha
        self._made: set[Hashable] = set()

    def __len__(self) -> int:
        return len(self._made)

    def test(self, name: Hashable, differences: ArrayLike, test_to_train: float = 0.0) -> Estimate:
        """Is the mean above zero? Pairs that lack a value are left out."""
        values = np.asarray(differences, float)
        values = values[np.isfinite(values)]
        if len(values) > 1:
            self._made.add(name)
        return paired_test(values, np.zeros(len(values)), self.alpha, test_to_train)


def confidence(alpha: float) -> str:
    """The level of the intervals that go with `alpha`, as in "99.5%"."""
    return f"{100 * (1 - 2 * alpha):g}%"
