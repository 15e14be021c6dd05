"""Verdicts, on invented runs whose right answers are known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study.dara.support import DEFAULTS

from tallyfold.study.dara import claims
from tallyfold.study.dara.scores import Cell, Scores
from tallyfold.study.report.findings import Verdict

CONFIG = DEFAULTS | {"alpha": 0.0025}
READING = "Reciprocal fitness, all seeds"
ROLES = {"k": "paper", "ga": "paper", "ssga": "paper", "terms": "baseline", "target": "baseline"}


def invented(lead, noise=2, seeds=10):
    """Every accuracy is 70 and noise, and `lead(data, protocol, method)` more."""
    random, rows = np.random.default_rng(0), []
    for data, protocol, method, seed, fold in product(
        ["one", "two", "mine"], ["held-out", "cluster-once"], ROLES, range(seeds), range(10)
    ):
        correct = 70 + lead(data, protocol, method) + noise * random.normal()
        row = {"data": data, "own": data == "mine", "protocol": protocol, "method": method}
        rows.append(row | {"seed": seed, "fold": fold, "correct": correct, "role": ROLES[method]})
    same = {"variation": "headline", "validation": "folds", "labels": "real", "status": "ok"}
    return pd.DataFrame(rows).assign(tested=100, label=lambda runs: runs.method, **same)


def verdicts(runs):
    scores = Scores(runs, CONFIG)
    return [claims.claim(scores, each).verdict for each in claims.hypotheses(scores)]


@pytest.mark.parametrize(
    ("where", "verdict"),
    [
        (lambda data, protocol: True, Verdict.REPRODUCED),
        (lambda data, protocol: data != "mine", Verdict.REPRODUCED),
        (lambda data, protocol: data == "one", Verdict.IN_PART),
        (lambda data, protocol: protocol == "cluster-once", Verdict.ONLY_LEAKING),
        (lambda data, protocol: data == "mine", Verdict.NOT_REPRODUCED),
    ],
)
def test_verdict_follows_where_ssga_leads(where, verdict):
    runs = invented(lambda data, protocol, method: 5 * (method == "ssga" and where(data, protocol)))
    assert verdicts(runs) == [verdict, Verdict.REPRODUCED, verdict]


def test_claim_says_so_when_another_reading_changes_its_verdict():
    headline = invented(lambda *_: 0)
    other = invented(lambda data, protocol, method: 5 * (method == "ssga" and data == "one"))
    scores = Scores(pd.concat([headline, other.assign(variation=READING)]), CONFIG)
    first, second, _ = (claims.claim(scores, each) for each in claims.hypotheses(scores))
    assert first.verdict == Verdict.NOT_REPRODUCED
    assert "Reciprocal fitness: reproduced in part, holding on 1 of 2 held-out" in first.effect
    assert "Reciprocal" not in second.effect


def test_a_lead_must_be_over_every_rival():
    runs = invented(lambda data, protocol, method: 5 * (method in ("ssga", "terms")))
    assert verdicts(runs)[::2] == [Verdict.REPRODUCED, Verdict.NOT_REPRODUCED]


def test_no_significant_difference_is_not_sameness():
    runs = invented(lambda *_: 0, noise=20, seeds=2)
    assert not Scores(runs, CONFIG).compare(Cell("one", "ga", "held-out"), "k").plain.significant
    assert verdicts(runs)[1] == Verdict.NOT_REPRODUCED


def test_claim_about_a_method_left_out_is_not_run():
    runs = invented(lambda *_: 0).query("method != 'k'")
    assert verdicts(runs) == [Verdict.NOT_RUN, Verdict.NOT_RUN, Verdict.NOT_REPRODUCED]


def test_pairs_are_matching_folds_and_k_dara_is_averaged_over_k():
    runs = invented(lambda data, protocol, method: method == "ssga")
    runs = runs.query("data == 'one' and protocol == 'held-out'")
    ssga, k = runs.query("method == 'ssga' and seed < 4"), runs.query("method == 'k'")
    mixed = pd.concat([ssga, k.assign(correct=k.correct - 9), k.assign(correct=k.correct + 9)])
    found = Scores(mixed.sample(frac=1, random_state=0), CONFIG)
    found = found.compare(Cell("one", "ssga", "held-out"), "k")
    expected = stats.ttest_rel(ssga.correct, k.correct[:40], alternative="greater")
    assert (found.plain.n, found.plain.p) == (40, pytest.approx(expected.pvalue))
    assert found.corrected.t == pytest.approx(expected.statistic / np.sqrt(1 + 40 / 9))
