"""The thesis's claims, each judged by one rule from the tests at every point of the grid.

A point counts only if the claim could have held there. If all the sites agree on which items are
frequent, for example, a first Apriori level has nothing to prune, whatever its merits.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from tallyfold.study.meta_arm.runs import (
    APRIORI,
    BENCH_MARK,
    BRUTE_FORCE,
    GENERATORS,
    HYBRIDS,
    LITERAL,
    MERGING,
    Place,
    Runs,
)
from tallyfold.study.report.findings import Claim, Verdict
from tallyfold.study.report.wording import counted, listed

ENOUGH = 0.9  # The share of tests that must agree, either way, for a plain verdict.
_CLEARER = 0.05  # A condition is named if the claim holds this much more often under it.
_SETTINGS = {
    "skew": "a skew of {}",
    "support": "a support of {}",
    "items": "{} items",
    "records": "{} records a site",
    "sources": "{} sites",
}


class Trial(NamedTuple):
    """One algorithm at one point."""

    algorithm: str
    place: Place
    could_hold: bool
    holds: bool
    ratio: float  # Of the algorithm's measure to its rival's.


class Question(NamedTuple):
    """A claim with its trials. The finding is `happened`, then where, then `effect`."""

    name: str
    text: str
    place: str
    trials: list[Trial]
    happened: str
    effect: str  # With {ratio}, the geometric mean over the trials that hold.
    evidence: list[str]
    points: str = "points"  # Those at which it could hold.
    more: Sequence[str] = ()


def verdict(held: int, tests: int) -> Verdict:
    if held / tests >= ENOUGH:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if (tests - held) / tests >= ENOUGH else Verdict.IN_PART


def thesis_questions(runs: Runs) -> list[Question]:
    return [
        Question(
            "Faster than the bench mark",
            "Merging the sites' itemsets is faster than mining again from the start.",
            "Section 5.4.1, as what a merge must achieve",
            _against(runs, "merge_seconds", MERGING, [BENCH_MARK]),
            "The merges were faster than the bench mark",
            "taking {ratio} of its time",
            ["verdicts", "time_tests", "overview", "winners"],
        ),
        _shorter_lists(runs),
        _returns(runs),
        _hybrids(runs),
    ]


def own_questions(runs: Runs) -> Iterator[Question]:
    """The thesis makes none of these claims."""
    for measure, when in (
        ("total_seconds", "with the sites' own mining counted"),
        ("slow_seconds", "on the modelled slow link, with that mining counted"),
    ):
        trials = _against(runs, measure, MERGING, [BENCH_MARK])
        text = f"The thesis's merges are faster than the bench mark {when}."
        evidence = ["time_tests", "overview"]
        yield Question("", text, "", trials, "They won", "taking {ratio} of its time", evidence)
    for name in runs.additions:
        for measure, does, table in (
            ("counts_sent", "sends fewer counts than", "added_traffic"),
            (
                "total_seconds",
                f"takes less time in all, mining with {runs.settings['miner']}, than",
                "added_time",
            ),
            ("slow_seconds", "takes less time on the modelled slow link than", "added_time"),
        ):
            trials = _against(runs, measure, [name], [BENCH_MARK, *MERGING])
            text = f"{runs.labels[name]} {does} all the thesis's algorithms."
            yield Question(
                "", text, "", trials, "It won", "needing {ratio} of the next best", [table]
            )


def claim(runs: Runs, question: Question) -> Claim:
    def judged(verdict: Verdict, finding: str, counts: Sequence[str] = ()) -> Claim:
        return Claim(question.text, question.place, verdict, finding, [*counts], question.evidence)

    if not question.trials:
        return judged(Verdict.NOT_RUN, "It needs two seeds, and the algorithms that it compares.")
    trials = [trial for trial in question.trials if trial.could_hold]
    held = [trial for trial in trials if trial.holds]
    if not trials:
        return judged(Verdict.UNDECIDED, f"The grid has no {question.points}.")
    each = pd.DataFrame(trials).groupby("algorithm").holds
    low, high = (f"{share:.0%}" for share in each.mean().agg(["min", "max"]))
    shares = low if low == high else f"{low} to {high}"
    finding = f"{question.happened} at {shares} of the {question.points}"
    above = sum(round(trial.ratio, 9) > 1 for trial in trials)
    if held and question.effect:
        finding += f", {question.effect.format(ratio=_mean_ratio(held))} there"
        finding += ", and at worst tied elsewhere" * (held != trials and not above)
    # The thesis makes each claim of every algorithm that it names, so each must bear it out.
    verdicts = set(map(verdict, each.sum(), each.size()))
    overall = verdicts.pop() if len(verdicts) == 1 else Verdict.IN_PART
    if overall != Verdict.REPRODUCED and (condition := _condition(runs, trials)):
        finding += f"; it holds in {condition[1]:.0%} of the tests with {condition[0]}"
    counts = [
        f"It holds in {len(held)} of {counted(len(trials), 'test')}, one per point and merge."
    ]
    if question.effect:
        counts[0] += f" The ratio is above 1 in {above}, and {_mean_ratio(trials)} over all."
    if idle := len(question.trials) - len(trials):
        counts.append(f"{counted(idle, 'more test')} decided nothing, as the claim could not hold.")
    return judged(overall, f"{finding}.", [*counts, *question.more])


def _mean_ratio(trials: Sequence[Trial]) -> str:
    return f"{math.exp(np.mean(np.log([trial.ratio for trial in trials]))):,.2f}"


def _against(runs: Runs, measure: str, names: Sequence[str], rivals: Sequence[str]) -> list[Trial]:
    """A merge holds at a point if it is below every rival. Its ratio is to the best of them."""
    trials = []
    for name, place in product(names, runs.places):
        contrasts = (runs.contrast(measure, name, rival).at for rival in rivals)
        if tests := [at[place] for at in contrasts if place in at]:
            ratio = math.exp(-min(test.mean for test in tests))
            trials.append(Trial(name, place, True, all(test.significant for test in tests), ratio))
    return trials


def _everywhere(runs: Runs, condition: np.ndarray) -> set[Place]:
    """The points at which a condition holds on the data of every seed."""
    return {place for place, row in zip(runs.places, condition, strict=True) if row.all()}


def _list_evidence(runs: Runs) -> list[str]:
    return ["verdicts", "rtd_ratios", "traffic_tests"] + ["real_traffic"] * bool(len(runs.real))


def _on_real_data(runs: Runs, names: Sequence[str]) -> Iterator[str]:
    entries = runs.real.pivot_table("rtd_entries", "data", "algorithm", sort=False)
    for name in names:
        if {name, BRUTE_FORCE} <= set(entries):
            ratios = (entries[name] / entries[BRUTE_FORCE]).dropna()
            yield (
                f"On real transactions, which are not tested, {runs.labels[name]} needs "
                f"{listed(f'{ratio:.2g} ({data})' for data, ratio in ratios.items())} times Brute "
                "Force's entries."
            )


def _shorter_lists(runs: Runs) -> Question:
    could = _everywhere(runs, runs.values("disputed_itemsets", APRIORI) > 0)
    trials = _against(runs, "rtd_entries", [APRIORI], [BRUTE_FORCE])
    more = list(_on_real_data(runs, [APRIORI]))
    if literal := _against(runs, "rtd_entries", [LITERAL], [BRUTE_FORCE]):
        more.append(
            "This is for an Apriori that skips candidates which no site's tree holds. If Algorithm "
            f"5.2 asks about those too, it holds at {sum(t.holds for t in literal)} of "
            f"{counted(len(literal), 'point')}, and the ratio is {_mean_ratio(literal)}."
        )
    return Question(
        "Shorter lists than Brute Force",
        "Apriori meta ARM puts fewer itemsets on return-to-data lists than Brute Force does.",
        "Section 5.4.4",
        [trial._replace(could_hold=trial.place in could) for trial in trials],
        "Skipping candidates that no site holds, Apriori had shorter lists",
        "with {ratio} of Brute Force's entries",
        _list_evidence(runs),
        "points where the sites disagree on what is frequent",
        more,
    )


def _returns(runs: Runs) -> Question:
    """Counted, not tested. Apriori may also return for the level that turns out to be empty."""
    once, often = (runs.values("rtd_rounds", name) for name in (BRUTE_FORCE, APRIORI))
    levels = runs.values("levels", APRIORI)
    finished = _everywhere(runs, np.isfinite(once + often))
    holds = _everywhere(runs, (once <= 1) & (often <= levels + 1) & ((often > 1) | (levels <= 1)))
    # A level has nothing to ask if all the sites agree on it.
    could = _everywhere(runs, runs.values("disputed_itemsets", APRIORI) > 0)
    more = []
    if finished:
        more.append(
            f"On average Brute Force returns {np.nanmean(once):.1f} times, and Apriori "
            f"{np.nanmean(often):.1f} times for {np.nanmean(levels):.1f} levels. A level with "
            "nothing to ask costs no return. These are counts, so a point needs no test."
        )
    return Question(
        "One return, or one per level",
        "Brute Force returns to the data once, and Apriori once per level.",
        "Section 5.4.4",
        [Trial(APRIORI, at, at in could, at in holds, 1) for at in runs.places if at in finished],
        "The returns were as claimed",
        "",
        ["verdicts", "traffic"],
        "points where the sites disagree on what is frequent",
        more,
    )


def _hybrids(runs: Runs) -> Question:
    trials = []
    for apriori_levels, name in enumerate(HYBRIDS, 1):
        disputed = runs.values("disputed_items", name)
        disputed = disputed + runs.values("disputed_pairs", name) * (apriori_levels > 1)
        # With no deeper level, a hybrid is the same procedure as Apriori.
        could = _everywhere(runs, (disputed > 0) & (runs.values("levels", name) > apriori_levels))
        rarer = runs.contrast("rtd_rounds", name, APRIORI)
        trials += [
            trial._replace(
                could_hold=trial.place in could, holds=trial.holds and trial.place in rarer.wins
            )
            for trial in _against(runs, "rtd_entries", [name], [BRUTE_FORCE])
            if trial.place in rarer.at
        ]
    return Question(
        "Both advantages",
        "The hybrids have shorter lists than Brute Force, and fewer returns than Apriori.",
        "Section 5.4.4",
        trials,
        "They had both",
        "with {ratio} of Brute Force's entries",
        _list_evidence(runs),
        "points where their first levels have something to prune",
        list(_on_real_data(runs, HYBRIDS)),
    )


def _condition(runs: Runs, trials: Sequence[Trial]) -> tuple[str, float] | None:
    """When a claim holds: one or two conditions on the settings, and its share of tests there.

    Each condition is the one that keeps the most successes beyond what chance would keep.
    """
    settings = runs.generated.drop_duplicates(["data", "point"]).set_index(["data", "point"])
    kept = settings.loc[[trial.place for trial in trials]].assign(holds=[t.holds for t in trials])
    words: list[str] = []
    while len(words) < 2:
        surplus = kept.holds - kept.holds.mean()
        candidates = dict(_conditions(kept))
        best = max(candidates, key=lambda name: surplus[candidates[name]].sum(), default=None)
        if best is None or surplus[candidates[best]].mean() < _CLEARER:
            break
        words.append(best)
        kept = kept[candidates[best]]
    return (listed(words), kept.holds.mean()) if words and kept.holds.mean() > 0.5 else None


def _conditions(points: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    for generator in points.generator.unique():
        yield f"{GENERATORS[generator]} data", points.generator == generator
    for key, wording in _SETTINGS.items():
        values = sorted(points[key].unique())
        for value in values[1:]:
            yield wording.format(f"at least {value:,.12g}"), points[key] >= value
        for value in values[:-1]:
            yield wording.format(f"at most {value:,.12g}"), points[key] <= value
