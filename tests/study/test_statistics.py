import math

import numpy as np
import pytest
from scipy import stats

from tallyfold.study.statistics import confidence, estimate, paired_test


@pytest.mark.parametrize("seed", range(20))
def test_the_paired_test_is_scipys(seed):
    rng = np.random.default_rng(seed)
    second = rng.normal(size=rng.integers(2, 100))
    first = second + rng.normal(0.4, 1, len(second))
    ours = paired_test(first, second)
    theirs = stats.ttest_rel(first, second, alternative="greater")
    assert (ours.t, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))
    interval = stats.ttest_rel(first, second).confidence_interval(0.995)
    assert (ours.low, ours.high) == pytest.approx(tuple(interval))
    assert ours.significant == (theirs.pvalue < 0.0025) == (ours.low > 0)
    assert ours.symbol == ("●" if ours.low > 0 else "○")


def test_the_correction_by_hand():
    # Mean 3, variance 2.5: t = 3 / sqrt((1/5 + 1/4) x 2.5).
    corrected = estimate([1, 2, 3, 4, 5], test_to_train=1 / 4)
    assert corrected.t == pytest.approx(3 / math.sqrt(1.125))
    assert corrected.p == pytest.approx(stats.t.sf(corrected.t, 4))


@pytest.mark.parametrize(("gap", "p"), [(2, 0), (0, 1), (-2, 1)])
def test_zero_variance(gap, p):
    test = paired_test(np.arange(10) + gap, np.arange(10))
    assert (test.low, test.high, test.p, test.significant) == (gap, gap, p, gap > 0)


def test_rounding_error_is_no_difference():
    assert not paired_test([0.1 + 0.2] * 10, [0.3] * 10).significant


def test_too_few_or_unusable_pairs():
    assert not estimate([5]).significant and math.isnan(estimate([]).mean)
    for first, second in (([1, 2], [1]), ([1, math.nan], [1, 2])):
        with pytest.raises(ValueError, match="test needs"):
            paired_test(first, second)
    assert confidence(0.0025) == "99.5%"
