"""The slides' claims as tests on the runs, and the verdicts that follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tallyfold.study.dara import plan
from tallyfold.study.dara.plan import (
    BASELINE,
    CLUSTER_ONCE,
    HEADLINE,
    HELD_OUT,
    IN_FULL,
    PAPER,
    PROTOCOLS,
)
from tallyfold.study.dara.scores import Cell, Scores
from tallyfold.study.report.findings import Claim, Verdict
from tallyfold.study.statistics import Estimate


@dataclass(frozen=True)
class Tally:
    """On how many of the public data sets a claim holds, and the differences behind that."""

    holds: int
    corrected: int
    of: int
    differences: list[float]


@dataclass(frozen=True)
class Hypothesis:
    """It holds on a data set if `method` less each of `others` passes the test."""

    text: str
    method: str
    others: Sequence[str]
    passes: Callable[[Estimate], bool]
    evidence: list[str]

    def tally(self, scores: Scores, protocol: str, variation: str = HEADLINE) -> Tally:
        holds, corrected, of, differences = 0, 0, 0, []
        for data in scores.public:
            cell = Cell(data, self.method, protocol, variation)
            found = [each for other in self.others if (each := scores.compare(cell, other))]
            if found and len(found) == len(self.others):
                of += 1
                holds += all(self.passes(each.plain) for each in found)
                corrected += all(self.passes(each.corrected) for each in found)
                differences.append(min(each.plain.mean for each in found))
        return Tally(holds, corrected, of, differences)


def _is_above(difference: Estimate) -> bool:
    return difference.significant


def hypotheses(scores: Scores) -> list[Hypothesis]:
    margin = scores.config["margin"]
    return [
        Hypothesis(
            "SSGA-DARA is more accurate than GA-DARA and K-DARA.",
            "ssga",
            ["ga", "k"],
            _is_above,
            ["accuracy", "significance", "leak", "sensitivity"],
        ),
        Hypothesis(
            f"GA-DARA and K-DARA are about the same (within {margin:g} points).",
            "ga",
            ["k"],
            lambda difference: -margin < difference.low and difference.high < margin,
            ["differences", "accuracy"],
        ),
        Hypothesis(
            "SSGA-DARA is more accurate than other relational approaches.",
            "ssga",
            scores.methods(BASELINE),
            _is_above,
            ["baselines", "published_musk1"],
        ),
    ]


def addition(scores: Scores, method: str) -> Hypothesis:
    return Hypothesis(
        f"{scores.labels[method]} is more accurate than the slides' methods and the baselines.",
        method,
        scores.methods(PAPER, BASELINE),
        _is_above,
        ["additions"],
    )


def verdict_of(holds: int, of: int) -> Verdict:
    """Under one protocol."""
    if not of:
        return Verdict.NOT_RUN
    if not holds:
        return Verdict.NOT_REPRODUCED
    return Verdict.REPRODUCED if holds == of else Verdict.IN_PART


def overall(held_out: Tally, cluster_once: Tally) -> Verdict:
    """The held-out verdict, unless the claim holds only where labels can leak."""
    if held_out.of and not held_out.holds and cluster_once.holds:
        return Verdict.ONLY_LEAKING
    return verdict_of(held_out.holds, held_out.of)


def claim(scores: Scores, hypothesis: Hypothesis) -> Claim:
    tallies = {p: hypothesis.tally(scores, p) for p in PROTOCOLS}
    labels = [scores.labels.get(other, other) for other in hypothesis.others]
    rival = labels[0] if len(labels) == 1 else "the best of the others"
    effect = " ".join(
        f"{protocol.capitalize()}: holds on {tally.holds} of {tally.of} data sets "
        f"({tally.corrected} by the corrected test), at {min(tally.differences):+.1f} to "
        f"{max(tally.differences):+.1f} points against {rival}."
        for protocol, tally in tallies.items()
        if tally.of
    )
    verdict = overall(tallies[HELD_OUT], tallies[CLUSTER_ONCE])
    for reading in plan.of(scores.config, IN_FULL):
        held, once = (hypothesis.tally(scores, protocol, reading.name) for protocol in PROTOCOLS)
        varies = hypothesis.method in scores.methods(PAPER)
        if varies and held.of and overall(held, once) != verdict:
            effect += (
                f" The verdict depends on a choice that the slides leave open. {reading.title}: "
                f"{overall(held, once)}, holding on {held.holds} of {held.of} held-out "
                f"({held.corrected} corrected) and {once.holds} cluster-once."
            )
    effect = effect or "No public data set has runs of all these methods."
    return Claim(hypothesis.text, verdict, effect, [*hypothesis.evidence])
