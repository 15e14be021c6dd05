"""The slides' claims, each judged over all the readings.

A cell is one reading on one public data set. It counts only if it passes the checks that the claim
relies on. The readings of a seed share their folds, so every test takes the seed as its unit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from tallyfold.study.dara.analysis.mechanisms import CHECKS
from tallyfold.study.dara.analysis.readings import CHOICES, SLIDES_METHODS, column, value_labels
from tallyfold.study.dara.analysis.scores import PROTOCOLS, Scores
from tallyfold.study.dara.plan import AS_SLIDES, BASELINE, HELD_OUT, Evaluation
from tallyfold.study.report.findings import Claim, Verdict
from tallyfold.study.report.wording import counted, listed

_SUPERVISED = ("vectors_differ", "labels_purify", "ssga_beats_random")
_LEARNED = 1  # Points above the majority class, beyond which a rival has learned something.


class Tally(NamedTuple):
    cells: int
    holds: int
    median: float  # Of the effect, in points.

    @property
    def share(self) -> float:
        return self.holds / self.cells if self.cells else np.nan


class Support(IntEnum):
    NONE, PART, FULL = range(3)


@dataclass(frozen=True)
class Hypothesis:
    """It holds in a cell if `method` is above all the `others`, or within `margin` of the one."""

    text: str
    place: str
    happened: str  # For the finding, as in "SSGA-DARA led both others".
    method: str
    others: Sequence[str]
    checks: Sequence[str]
    evidence: list[str]
    margin: float | None = None

    def differences(self, cells: pd.DataFrame, evaluation: Evaluation) -> pd.DataFrame:
        """A column for each of the others. They are rounded, so that a tie is exactly 0."""
        names = [column(o, evaluation) if o in SLIDES_METHODS else o for o in self.others]
        ours = cells[column(self.method, evaluation)]
        return cells[names].astype(float).rsub(ours.astype(float), axis=0).round(9)

    def effect(self, cells: pd.DataFrame, evaluation: Evaluation) -> pd.Series:
        """The lead over the best of the others."""
        return self.differences(cells, evaluation).min(axis=1, skipna=False)

    def holds(self, cells: pd.DataFrame, evaluation: Evaluation) -> pd.Series:
        effect = self.effect(cells, evaluation)
        return effect > 0 if self.margin is None else effect.abs() <= self.margin

    def compared(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The public cells in which all the methods ran."""
        return cells[~cells.own & self.effect(cells, HELD_OUT).notna()]

    def passes_checks(self, cells: pd.DataFrame) -> pd.Series:
        return cells[list(self.checks)].eq(True).all(axis=1)

    def deciding(self, cells: pd.DataFrame) -> pd.DataFrame:
        compared = self.compared(cells)
        return compared[self.passes_checks(compared)]

    def tally(self, cells: pd.DataFrame, evaluation: Evaluation) -> Tally:
        holds = int(self.holds(cells, evaluation).sum())
        return Tally(len(cells), holds, self.effect(cells, evaluation).median())


def hypotheses(scores: Scores) -> list[Hypothesis]:
    margin, results = scores.config["margin"], "Slide “Experimental Results”"
    ran = set(scores.done.method[~scores.done.own])
    rivals = [method for method in scores.methods(BASELINE) if method in ran]
    return [
        Hypothesis(
            "SSGA-DARA is more accurate than both GA-DARA and K-DARA.",
            results,
            "SSGA-DARA led both others",
            "ssga",
            ["ga", "k"],
            _SUPERVISED,
            ["specification_curve", "verdicts", "choices", "table_1", "table_2", "leak"],
        ),
        Hypothesis(
            "GA-DARA is about as accurate as K-DARA.",
            results,
            f"the two were within {margin:g} points",
            "ga",
            ["k"],
            ("vectors_differ", "ga_beats_random"),
            ["verdicts", "table_1", "differences"],
            margin,
        ),
        Hypothesis(
            "DARA with its genetic search is more accurate than other relational learners.",
            "Slide “Experimental Evaluations”, as an aim of the experiments",
            f"SSGA-DARA led the best of {listed(scores.labels[rival] for rival in rivals)}",
            "ssga",
            rivals,
            _SUPERVISED,
            ["verdicts", "baselines", "published_musk1"],
        ),
    ]


def claim(scores: Scores, cells: pd.DataFrame, hypothesis: Hypothesis) -> Claim:
    def judged(verdict: Verdict, finding: str, counts: Sequence[str] = ()) -> Claim:
        text, place = hypothesis.text, hypothesis.place
        return Claim(text, place, verdict, finding, [*counts], hypothesis.evidence)

    compared, deciding = hypothesis.compared(cells), hypothesis.deciding(cells)
    if compared.empty:
        return judged(Verdict.NOT_RUN, "No public data set has readings of all these methods.")
    counts = [_checks_sentence(hypothesis, compared, deciding)]
    if deciding.seed.nunique() < 2:
        finding = "Fewer than two seeds have a reading in which the method's mechanisms acted."
        return judged(Verdict.UNDECIDED, finding, counts)

    support, parts = {}, {}
    for evaluation, title in PROTOCOLS.items():
        support[evaluation], parts[evaluation] = _support(scores, hypothesis, deciding, evaluation)
        some, every = (hypothesis.tally(each, evaluation) for each in (deciding, compared))
        counts.append(
            f"{title}: it holds in {some.holds} of those {some.cells}, and in {every.holds} of all "
            f"{every.cells}. {_support_sentence(support[evaluation], parts[evaluation])}"
        )
    counts.append(_below_cap_sentence(hypothesis, deciding))
    once, held = (hypothesis.tally(deciding, each) for each in (AS_SLIDES, HELD_OUT))
    effect = "lead" if hypothesis.margin is None else "difference"
    choice, choice_counts = _deciding_choice(scores, hypothesis, compared)
    if max(support.values()) == Support.PART:
        evaluation = HELD_OUT if support[HELD_OUT] else AS_SLIDES
        where = "held-out" if evaluation == HELD_OUT else "under the slides' protocol"
        choice = f"the claim is supported {where} {listed(parts[evaluation])}"
    finding = (
        f"In the {len(deciding)} of {len(compared)} cells where the mechanisms acted, "
        f"{hypothesis.happened} {once.share:.0%} of the time under the slides' protocol (median "
        f"{effect} {once.median:+.1f} points) and {held.share:.0%} held-out ({held.median:+.1f}); "
        f"{choice}."
    )
    verdict = _verdict(support[AS_SLIDES], support[HELD_OUT], max(once.share, held.share))
    return judged(verdict, finding, counts + choice_counts)


def _verdict(as_slides: Support, held_out: Support, best_share: float) -> Verdict:
    if as_slides == held_out == Support.FULL:
        return Verdict.REPRODUCED
    if held_out:
        return Verdict.IN_PART
    if as_slides:
        return Verdict.ONLY_LEAKING if as_slides == Support.FULL else Verdict.PART_LEAKING
    # If it holds in half the cells but no test passes, there were too few seeds to tell.
    return Verdict.UNDECIDED if best_share >= 0.5 else Verdict.NOT_REPRODUCED


def _support(
    scores: Scores, hypothesis: Hypothesis, cells: pd.DataFrame, evaluation: Evaluation
) -> tuple[Support, list[str]]:
    """How far one protocol supports the claim and, if only in part, in which parts."""

    def supported(part: str, narrowed: Hypothesis, some: pd.DataFrame) -> bool:
        """The claim holds in most cells, and its mean effect passes the test against each other."""
        by_seed = narrowed.differences(some, evaluation).groupby(some.seed).mean()
        name = hypothesis.text, evaluation, part
        tests = [scores.tester.test((name, other), values) for other, values in by_seed.items()]
        if (margin := hypothesis.margin) is None:
            passed = all(test.significant for test in tests)
        else:
            passed = all(-margin < test.low and test.high < margin for test in tests)
        return passed and narrowed.tally(some, evaluation).share > 0.5

    if supported("", hypothesis, cells):
        return Support.FULL, []
    parts = [part[0] for part in _parts(scores, hypothesis, cells) if supported(*part)]
    return Support.PART if parts else Support.NONE, parts


def _parts(
    scores: Scores, hypothesis: Hypothesis, cells: pd.DataFrame
) -> Iterator[tuple[str, Hypothesis, pd.DataFrame]]:
    """Narrower claims, any of which the slides' own experiment may have been."""
    for data, some in cells.groupby("data", sort=False):
        yield f"on {data}", hypothesis, some
    for other in hypothesis.others if len(hypothesis.others) > 1 else ():
        some = cells
        if other not in SLIDES_METHODS:
            # Beating a rival that learned nothing shows no more than beating the majority class.
            some = cells[~(cells[other] <= cells.majority + _LEARNED)]
        yield f"against {scores.labels[other]} alone", replace(hypothesis, others=[other]), some
    for choice in value_labels(scores.config):
        for value, some in cells.groupby(choice):
            yield f"where {CHOICES[choice][0]} is {value}", hypothesis, some


def _deciding_choice(
    scores: Scores, hypothesis: Hypothesis, cells: pd.DataFrame
) -> tuple[str, list[str]]:
    """The choice that best explains in which readings the claim holds under the slides' protocol.

    All cells count here, since a choice may decide the claim by stopping a mechanism.
    """
    shares = hypothesis.holds(cells, AS_SLIDES).groupby(cells.reading).mean()
    values = cells.groupby("reading")[list(CHOICES)].first()
    chances = {choice: _anova(shares, values[choice]) for choice in value_labels(scores.config)}
    choice = min(chances, key=chances.__getitem__, default=None)
    if choice is None or chances[choice] >= scores.tester.alpha:
        return "no one choice was shown to decide it", []
    by_value = shares.groupby(values[choice]).mean().sort_values(ascending=False)
    each = listed(f"{share:.0%} with {value}" for value, share in by_value.items())
    name = CHOICES[choice][0]
    counts = f"By {name}, over all cells under the slides' protocol, it holds in {each}."
    worst = f"{by_value.iloc[-1]:.0%} of all cells when that is {by_value.index[-1]}"
    return f"{name} decides it most (it holds in {worst})", [counts]


def _anova(values: pd.Series, groups: pd.Series) -> float:
    """The p-value of a one-way analysis of variance, or 1 if there is nothing to explain."""
    means = values.groupby(groups).transform("mean")
    between, within = ((means - values.mean()) ** 2).sum(), ((values - means) ** 2).sum()
    kinds = groups.nunique()
    if kinds < 2 or len(values) <= kinds or between < 1e-12:
        return 1.0
    ratio = between / (kinds - 1) / (max(within, 1e-12) / (len(values) - kinds))
    return float(special.fdtrc(kinds - 1, len(values) - kinds, ratio))


def _checks_sentence(hypothesis: Hypothesis, compared: pd.DataFrame, deciding: pd.DataFrame) -> str:
    passed = listed(
        f"“{CHECKS[name].title}” {compared[name].eq(True).sum()}" for name in hypothesis.checks
    )
    return (
        f"{counted(compared.reading.nunique(), 'reading')} on "
        f"{counted(compared.data.nunique(), 'data set')} make {counted(len(compared), 'cell')}. "
        f"The verdict rests on the {len(deciding)} that pass all the checks that this claim needs "
        f"({passed})."
    )


def _below_cap_sentence(hypothesis: Hypothesis, deciding: pd.DataFrame) -> str:
    free = deciding[deciding.k_below_cap.eq(True)]
    once, held = (hypothesis.tally(free, each).holds for each in (AS_SLIDES, HELD_OUT))
    return (
        f"The cap chose K in {len(deciding) - len(free)} of those cells. Of the other {len(free)}, "
        f"it holds in {once} under the slides' protocol and in {held} held-out."
    )


def _support_sentence(support: Support, parts: list[str]) -> str:
    if support == Support.FULL:
        return "That is most of them, and the mean effect passes its test."
    if support == Support.PART:
        return f"It is not supported as a whole, but it is {listed(parts)}."
    return "It is supported on no data set, against no one method, and under no one choice."
