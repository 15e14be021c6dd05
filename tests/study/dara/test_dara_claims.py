"""Verdicts and mechanism checks, on planted runs whose right answers are known."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study.dara.support import DEFAULTS

from tallyfold.study.dara import plan
from tallyfold.study.dara.analysis import claims
from tallyfold.study.dara.analysis.mechanisms import CHECKS, mechanisms
from tallyfold.study.dara.analysis.readings import reading_cells
from tallyfold.study.dara.analysis.scores import Scores
from tallyfold.study.dara.plan import AS_SLIDES, HELD_OUT
from tallyfold.study.report.findings import Verdict

CONFIG = DEFAULTS | {"alpha": 0.0025, "readings": DEFAULTS["readings"] | {"per_seed": 3}}
ROLES = {"k": "paper", "ga": "paper", "ssga": "paper", "one": "baseline", "other": "baseline"}
YES, NO = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED


def planted(lead, noise=1, seeds=10):
    """Every mechanism acts. Every accuracy is 70 and noise, and `lead(run)` more."""
    random, rows = np.random.default_rng(0), []
    for data, seed, method in product(["first", "second", "mine"], range(seeds), ROLES):
        readings = plan.readings_of_seed(CONFIG, seed) if ROLES[method] == "paper" else []
        for reading, (evaluation, folds) in product(
            [0, *readings], [(HELD_OUT, 3), (AS_SLIDES, 1)]
        ):
            run = evaluation._asdict() | {"data": data, "method": method, "reading": reading}
            scale = reading and plan.reading(CONFIG, reading)["scale"]["scale"]
            mean = 70 + lead(SimpleNamespace(**run, scale=scale))
            rows += [
                run | {"seed": seed, "fold": fold, "correct": mean + noise * random.normal()}
                for fold in range(folds)
            ]
    runs = pd.DataFrame(rows).assign(tested=100, status="ok", labels="real", p_used="1")
    runs = runs.assign(own=runs.data == "mine", label=runs.method, role=runs.method.map(ROLES))
    impurity = np.where(runs.method == "ssga", 0.2, 0.4) + random.normal(0, 0.01, len(runs))
    return runs.assign(
        impurity=impurity, comparable=1.0, on_cap=0.0, best_fitness=2.0, random_fitness=1.0
    )


def judged(runs):
    scores = Scores(runs, CONFIG | {"seeds": runs.seed.nunique()})
    cells = reading_cells(scores, mechanisms(scores))
    return [claims.claim(scores, cells, each) for each in claims.hypotheses(scores)]


def verdicts(runs):
    return [claim.verdict for claim in judged(runs)]


@pytest.fixture(scope="module")
def ssga_ahead():
    return planted(lambda run: 8 * (run.method == "ssga"))


@pytest.mark.parametrize(
    ("where", "verdict"),
    [
        (lambda run: run.data != "mine", YES),
        (lambda run: run.data == "first", Verdict.IN_PART),
        (lambda run: run.protocol == "cluster-once", Verdict.ONLY_LEAKING),
        (lambda run: (run.protocol, run.data) == ("cluster-once", "first"), Verdict.PART_LEAKING),
        (lambda run: run.data == "mine", NO),
    ],
)
def test_verdict_follows_where_ssga_leads(where, verdict):
    runs = planted(lambda run: (run.method == "ssga") * (8 if where(run) else -8))
    assert verdicts(runs) == [verdict, YES, verdict]


def test_a_finding_gives_the_share_the_effect_and_the_choice_that_decides():
    runs = planted(lambda run: (run.method == "ssga") * (-8 if run.scale == 2 else 8), noise=0.01)
    first, second, _ = judged(runs)
    assert first.finding == (
        "In the 60 of 60 cells where the mechanisms acted, SSGA-DARA led both others 67% of the "
        "time under the slides' protocol (median lead +8.0 points) and 67% held-out (+8.0); the "
        "scale decides it most (it holds in 0% of all cells when that is 2)."
    )
    assert "no one choice" in second.finding


def test_ga_and_k_are_not_the_same_if_either_is_ahead():
    for gap in (-9, 9):
        assert verdicts(planted(lambda run, gap=gap: gap * (run.method == "ga")))[1] == NO


def test_a_lead_over_only_one_rival_is_a_part():
    third = judged(planted(lambda run: {"ssga": 8, "one": 16}.get(run.method, 0)))[2]
    assert third.verdict == Verdict.IN_PART
    assert "against other alone" in third.finding


def test_a_lead_over_a_rival_that_learned_nothing_is_no_part():
    runs = planted(lambda run: {"ssga": 8, "one": 16}.get(run.method, 0))
    floor = runs.query("method == 'other'").assign(method="majority", role="floor")
    assert verdicts(pd.concat([runs, floor]))[2] == NO


def test_no_significant_difference_is_not_sameness():
    assert verdicts(planted(lambda run: 0, noise=3, seeds=2))[1] == Verdict.UNDECIDED


def test_claim_about_a_method_left_out_is_not_run(ssga_ahead):
    assert verdicts(ssga_ahead.query("method != 'k'")) == [Verdict.NOT_RUN, Verdict.NOT_RUN, YES]


@pytest.mark.parametrize(
    ("check", "methods", "measure", "value", "undecided"),
    [
        ("vectors_differ", ["k", "ga", "ssga"], "comparable", 0.1, [0, 1, 2]),
        ("labels_purify", ["ssga"], "impurity", 0.45, [0, 2]),
        ("ssga_beats_random", ["ssga"], "best_fitness", 1.0, [0, 2]),
        ("ga_beats_random", ["ga"], "best_fitness", 0.9, [1]),
        ("k_below_cap", ["k", "ga", "ssga"], "on_cap", 1.0, []),
    ],
)
def test_each_check_can_fail_and_its_cells_then_decide_nothing(
    ssga_ahead, check, methods, measure, value, undecided
):
    runs = ssga_ahead.copy()
    runs.loc[runs.method.isin(methods), measure] = value
    for cell in mechanisms(Scores(runs, CONFIG)).values():
        assert [name for name in CHECKS if not cell[name]] == [check]
    assert verdicts(runs) == [Verdict.UNDECIDED if n in undecided else YES for n in range(3)]


def test_readings_in_which_the_labels_had_no_say_do_not_count_against_the_claim(ssga_ahead):
    runs = ssga_ahead.copy()
    idle = (runs.method == "ssga") & (runs.reading % 3 > 0)
    runs.loc[idle, ["correct", "impurity"]] = 60, 0.45
    first = judged(runs)[0]
    assert first.verdict == YES
    assert "it holds in 20 of those 20, and in 20 of all 60" in first.counts[1]


def test_pairs_are_seeds_and_k_dara_is_averaged_over_k(ssga_ahead):
    runs = ssga_ahead.query("data == 'first' and protocol == 'held-out' and reading == 0")
    ssga, k = runs.query("method == 'ssga' and seed < 4"), runs.query("method == 'k'")
    mixed = pd.concat([ssga, k.assign(correct=k.correct - 9), k.assign(correct=k.correct + 9)])
    scores = Scores(mixed.sample(frac=1, random_state=0), CONFIG)
    found = scores.compare("first", "ssga", "k", HELD_OUT)
    by_seed = [each.groupby("seed").correct.mean()[:4] for each in (ssga, k)]
    expected = stats.ttest_rel(*by_seed, alternative="greater")
    assert (found.by_seed.n, found.by_seed.p) == (4, pytest.approx(expected.pvalue))
    by_fold = stats.ttest_rel(ssga.correct, k.correct[:12]).statistic
    assert found.corrected.t == pytest.approx(by_fold / np.sqrt(1 + 12 / 9))


def test_the_analysis_of_variance_is_scipys():
    values = pd.Series(np.random.default_rng(0).normal(size=30))
    groups = pd.Series(np.arange(30) % 4)
    expected = stats.f_oneway(*(some for _, some in values.groupby(groups)))
    assert claims._anova(values, groups) == pytest.approx(expected.pvalue)


def test_the_default_readings_are_sixty_and_use_each_value_equally():
    numbers = [
        n for seed in range(DEFAULTS["seeds"]) for n in plan.readings_of_seed(DEFAULTS, seed)
    ]
    dealt = pd.DataFrame(plan.reading(DEFAULTS, number) for number in numbers).astype(str)
    assert len(dealt.drop_duplicates()) >= 60
    for choice, values in DEFAULTS["readings"]["choices"].items():
        assert dealt[choice].value_counts().tolist() == [60 // len(values)] * len(values)
