"""The thesis's claims, each judged by one rule from the tests at every point of the grid."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tallyfold.study.meta_arm.runs import (
    APRIORI,
    BENCH_MARK,
    BRUTE_FORCE,
    GENERATORS,
    HYBRIDS,
    LITERAL,
    MERGING,
    Contrast,
    Runs,
)
from tallyfold.study.report.findings import Claim, Verdict
from tallyfold.study.statistics import confidence

ENOUGH = 0.9  # The share of tests that must agree, either way, for a plain verdict.

_NO_RUNS = "It needs at least two seeds, and finished runs of the algorithms that it compares."


def verdict(held: int, tests: int) -> Verdict:
    if not tests:
        return Verdict.NOT_RUN
    if held / tests >= ENOUGH:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if (tests - held) / tests >= ENOUGH else Verdict.IN_PART


def thesis_claims(runs: Runs) -> list[Claim]:
    return [
        _faster(runs, "merge_seconds", "Merging is faster than the bench mark (the merge alone)."),
        _faster(runs, "total_seconds", "Merging is faster with the sites' own mining counted."),
        _fewer_entries(runs, APRIORI, "if it skips candidates that no site's tree holds"),
        _fewer_entries(runs, LITERAL, "read literally, asking about every candidate"),
        _returns(runs),
        _hybrids(runs),
    ]


def added_claims(runs: Runs) -> list[Claim]:
    """Each algorithm that is not the thesis's, against every one of the thesis's five."""
    return [
        _beats_all(runs, name, measure, f"{runs.labels[name]} {wording} each of the thesis's five.")
        for name in runs.additions
        for measure, wording in (
            ("counts_sent", "sends fewer counts than"),
            ("total_seconds", f"takes less total time, mining with {runs.settings['miner']}, than"),
            ("slow_seconds", "takes less time on the modelled slow link than"),
        )
    ]


def _claim(text: str, held: int, tests: int, effect: str, evidence: list[str]) -> Claim:
    return Claim(text, verdict(held, tests), effect if tests else _NO_RUNS, evidence)


def _counted(contrasts: Sequence[Contrast]) -> tuple[int, int, str]:
    wins, losses = sum(len(c.wins) for c in contrasts), sum(len(c.losses) for c in contrasts)
    tests = sum(len(c.at) for c in contrasts)
    split = Counter(generator for c in contrasts for generator, _ in c.wins)
    where = ", ".join(f"{name} {split[key]}" for key, name in GENERATORS.items() if split[key])
    where = f" ({where})" if 0 < wins < tests else ""
    return wins, tests, f"Holds in {wins} of {tests} tests{where}, and the reverse in {losses}."


def _span(ratios: Sequence[float]) -> str:
    low, high = (f"{extreme(ratios, default=math.nan):,.2f}" for extreme in (min, max))
    return low if low == high else f"{low} to {high}"


def _faster(runs: Runs, measure: str, text: str) -> Claim:
    contrasts = [runs.contrast(measure, name, BENCH_MARK) for name in MERGING]
    wins, tests, counted = _counted(contrasts)
    ratios = _span([c.ratio for c in contrasts if c.at])
    effect = f"The merges run at {ratios} times the bench mark's speed. {counted}"
    return _claim(text, wins, tests, effect, ["time_tests", "overview"])


def _fewer_entries(runs: Runs, apriori: str, reading: str) -> Claim:
    contrast = runs.contrast("rtd_entries", apriori, BRUTE_FORCE)
    wins, tests, counted = _counted([contrast])
    low, high = np.exp([-contrast.overall.high, -contrast.overall.low])
    effect = (
        f"Its lists are {1 / contrast.ratio:,.2f} times as long as Brute Force's "
        f"({confidence(runs.alpha)} interval {low:,.2f} to {high:,.2f}). {counted}"
    )
    text = f"Apriori puts fewer itemsets on RTD lists than Brute Force, {reading}."
    return _claim(text, wins, tests, effect, ["traffic_tests", "traffic"])


def _returns(runs: Runs) -> Claim:
    """Counted, not tested. Apriori may also return for the level that turns out to be empty."""
    once, often = (runs.values("rtd_rounds", name) for name in (BRUTE_FORCE, APRIORI))
    levels = runs.values("levels", APRIORI)
    finished = np.isfinite(once + often)
    once, often, levels = once[finished], often[finished], levels[finished]
    held = (once <= 1) & (often <= levels + 1) & ((often > 1) | (levels <= 1))
    count = max(len(held), 1)
    effect = (
        f"Brute Force returns {once.sum() / count:.1f} times on average. Apriori returns "
        f"{often.sum() / count:.1f} times for {levels.sum() / count:.1f} levels of itemsets; a "
        f"level with nothing to ask costs none. Holds on {held.sum()} of {len(held)} data sets."
    )
    text = "Brute Force returns to the data once, and Apriori once per level."
    return _claim(text, int(held.sum()), len(held), effect, ["traffic", "traffic_tests"])


def _hybrids(runs: Runs) -> Claim:
    held, tests, parts = 0, 0, []
    for name in HYBRIDS:
        shorter = runs.contrast("rtd_entries", name, BRUTE_FORCE)
        rarer = runs.contrast("rtd_rounds", name, APRIORI)
        if tested := shorter.at.keys() & rarer.at.keys():
            both = len(shorter.wins & rarer.wins)
            held, tests = held + both, tests + len(tested)
            parts.append(
                f"{runs.labels[name]} has both at {both} of {len(tested)} points, with "
                f"{1 / shorter.ratio:.2f} times Brute Force's RTD entries."
            )
    text = "The hybrids combine shorter lists than Brute Force with fewer returns than Apriori."
    return _claim(text, held, tests, " ".join(parts), ["traffic_tests", "pairwise_rtd"])


def _beats_all(runs: Runs, name: str, measure: str, text: str) -> Claim:
    rivals = (runs.contrast(measure, name, other) for other in (BENCH_MARK, *MERGING))
    contrasts = [contrast for contrast in rivals if contrast.at]
    wins, tests, counted = _counted(contrasts)
    ratios = _span([1 / c.ratio for c in contrasts])
    if measure == "counts_sent":
        effect, evidence = f"It sends {ratios} times as many.", ["added_traffic", "traffic"]
    else:
        effect, evidence = f"It takes {ratios} times as long.", ["added_time", "overview"]
    return _claim(text, wins, tests, f"{effect} {counted}", evidence)
