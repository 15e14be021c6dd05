"""The meta-ARM tables. Timings and counts never share one, so that counts can be compared."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from string import ascii_uppercase

import numpy as np
import pandas as pd

from tallyfold.study.meta_arm.claims import Question
from tallyfold.study.meta_arm.runs import (
    APRIORI,
    BENCH_MARK,
    BRUTE_FORCE,
    COUNTS,
    GENERATORS,
    HYBRIDS,
    LITERAL,
    MERGING,
    TIMES,
    Runs,
)
from tallyfold.study.report.findings import Column, Table
from tallyfold.study.report.wording import counted, listed
from tallyfold.study.rows import Row
from tallyfold.study.statistics import confidence

Pair = tuple[str, str, str]  # A measure, an algorithm, and the algorithm that it is compared with.

_ALGORITHM = Column("Algorithm", "{algorithm}", left=True)
_NAMES = TIMES | COUNTS
_LOWEST = "lowest in column"


def tables(runs: Runs, questions: Sequence[Question]) -> Iterator[Table]:
    yield _verdicts(runs, questions)
    base = runs.generated[runs.generated["point"] == "base"]
    yield from _described(
        runs, base.assign(data=base["data"].map(GENERATORS)), "", "at the base point"
    )
    if len(runs.real):
        yield from _described(runs, runs.real, "real_", "on real transactions")
    yield _tests(
        runs,
        "time_tests",
        "The thesis's merges against the bench mark",
        [(measure, name, BENCH_MARK) for measure in TIMES for name in MERGING],
    )
    yield _tests(
        runs,
        "traffic_tests",
        "RTD lists and returns to the data",
        [("rtd_entries", name, BRUTE_FORCE) for name in (APRIORI, LITERAL, *HYBRIDS)]
        + [("rtd_rounds", name, APRIORI) for name in (BRUTE_FORCE, *HYBRIDS)],
    )
    yield _pairwise(runs, "pairwise_merge_time", "merge_seconds", "time of the merge alone")
    yield _pairwise(runs, "pairwise_total_time", "total_seconds", "time with local mining")
    yield _pairwise(runs, "pairwise_rtd", "rtd_entries", "RTD entries")
    for name, title, measures in (
        ("added_time", "time", ["total_seconds", "lan_seconds", "slow_seconds"]),
        ("added_traffic", "traffic", ["rtd_entries", "counts_sent", "bytes_sent", "rounds"]),
    ):
        rivals = (BENCH_MARK, *MERGING)
        pairs = [(m, ours, other) for ours in runs.additions for m in measures for other in rivals]
        yield _tests(runs, name, f"Merges beyond the thesis: {title}", pairs, by_rival=True)
    yield _refusals(runs.frame[runs.frame["status"] == "refused"])


def _verdicts(runs: Runs, questions: Sequence[Question]) -> Table:
    rows = []
    for question in questions:
        for name, group in groupby(question.trials, lambda trial: trial.algorithm):
            trials = list(group)
            deciding = [trial for trial in trials if trial.could_hold]
            counts = {"points": len(trials), "could_hold": len(deciding)}
            counts["holds"] = sum(trial.holds for trial in deciding)
            rows.append({"claim": question.name, "algorithm": runs.labels[name]} | counts)
    return Table(
        "verdicts",
        "The thesis's claims over the grid",
        "Numbers of points. A claim about pruning could hold only where, with every seed, some "
        "itemset of the pruned levels is frequent at a site but not overall. A hybrid also needs "
        "frequent itemsets below those levels.",
        [
            _ALGORITHM,
            Column("Points", "{points}"),
            Column("Could hold", "{could_hold}"),
            Column("Holds", "{holds}"),
        ],
        rows,
        group="{claim}",
        timed=True,
    )


def _described(runs: Runs, frame: pd.DataFrame, prefix: str, where: str) -> Iterator[Table]:
    """Time, RTD lists and all traffic, with a group of rows for each data set."""
    seeds = sorted(frame.groupby("data").seed.nunique().unique())
    over = f"over {listed(map(str, seeds[:-1]), 'or') + ' or ' if seeds[1:] else ''}"
    over += counted(seeds[-1], "seed")
    lan, slow = (
        f"{line['round_trip_ms']:g} ms and {line['megabits_per_second']:,g} Mbit/s"
        for line in (runs.settings["links"][link] for link in ("lan", "slow"))
    )
    times = {name.replace("seconds", "ms"): frame[name] * 1e3 for name in ("local_seconds", *TIMES)}
    counts = _averaged(runs, frame, list(COUNTS), "mean")
    notes = _notes(runs, frame)

    def columns(digits: int, **headers: str) -> list[Column]:
        return [Column(h, f"{{{name}:,.{digits}f}}", ranked=True) for name, h in headers.items()]

    # Real data takes seconds, and a decimal would only widen the table.
    digits = 0 if prefix else 1
    shown = columns(digits, merge_ms="Merge", total_ms="Total", lan_ms="LAN", slow_ms="Slow")
    yield Table(
        f"{prefix}time",
        f"Time {where}",
        f"Median milliseconds {over}, with all sites in one process. Total adds the sites' own "
        f"mining. LAN and Slow are a model: they add the measured rounds and bytes at {lan}, and "
        f"at {slow}.",
        [_ALGORITHM, *shown],
        _averaged(runs, frame.assign(**times), list(times), "median"),
        notes,
        group="{data}",
        best=_LOWEST,
        timed=True,
    )
    yield Table(
        f"{prefix}traffic",
        f"Return-to-data (RTD) lists {where}",
        f"Means {over}. An RTD list asks one site to count itemsets, and an entry is one of those. "
        "The ratio is to Brute Force's entries.",
        [
            _ALGORITHM,
            *columns(0, rtd_entries="Entries"),
            *columns(3, entries_ratio="Ratio"),
            *columns(1, rtd_rounds="Returns"),
        ],
        counts,
        notes,
        group="{data}",
        best=_LOWEST,
    )
    yield Table(
        f"{prefix}volume",
        f"All traffic {where}",
        f"Means {over}, with the sites' own itemsets included.",
        [
            _ALGORITHM,
            *columns(0, counts_sent="Counts", kilobytes="kB"),
            *columns(1, rounds="Rounds"),
        ],
        counts,
        notes,
        group="{data}",
        best=_LOWEST,
    )


def _averaged(runs: Runs, frame: pd.DataFrame, measures: Sequence[str], how: str) -> list[Row]:
    """A row per data set and algorithm. If any seed's run did not finish, it shows that."""
    rows = []
    for (data, name), group in frame.groupby(["data", "algorithm"], sort=False):
        status = next((status for status in group["status"] if status != "ok"), "ok")
        row = {"data": data, "algorithm": runs.marked(str(name)), "status": status}
        row |= group[list(measures)].agg(how).to_dict() if status == "ok" else {}
        if "rtd_entries" in row:
            brute_force = frame[(frame.data == data) & (frame.algorithm == BRUTE_FORCE)]
            row["entries_ratio"] = row["rtd_entries"] / (brute_force.rtd_entries.mean() or np.nan)
            row["kilobytes"] = row["bytes_sent"] / 1e3
        rows.append(row)
    return rows


def _notes(runs: Runs, frame: pd.DataFrame) -> list[str]:
    missing = frame[frame["status"] == "not run"].drop_duplicates("data")
    return [
        *(["† Not one of the thesis's algorithms."] if runs.additions else []),
        *(f"{row.data} was not run. {row.reason}" for row in missing.itertuples()),
    ]


def _tests(
    runs: Runs, name: str, title: str, pairs: Sequence[Pair], by_rival: bool = False
) -> Table:
    """Each row names its algorithm or, `by_rival`, the algorithm that it is compared with."""
    rows = []
    for measure, one, other in pairs:
        if one in runs.labels and other in runs.labels:
            contrast = runs.contrast(measure, one, other)
            low, high = np.exp([-contrast.overall.high, -contrast.overall.low])
            rows.append(
                {"measure": _NAMES[measure], "a": runs.labels[one], "b": runs.labels[other]}
                | {"ratio": 1 / contrast.ratio, "low": low, "high": high, "p": contrast.overall.p}
                | {"points": len(contrast.at), "a_lower": len(contrast.wins)}
                | {"b_lower": len(contrast.losses)}
            )
    timed = any(measure in TIMES for measure, _, _ in pairs)
    return Table(
        name,
        title,
        f"A/B is a geometric mean over the whole grid of {counted(len(runs.places), 'point')}, "
        f"with its {confidence(runs.alpha)} interval. The last columns count the points at which a "
        f"paired one-sided t-test at p = {runs.alpha:g} finds each the lower."
        + " A count of zero is taken as one."
        * (not timed),
        [
            Column("B", "{b}", left=True) if by_rival else Column("A", "{a}", left=True),
            Column("A/B", "{ratio:,.2f}", ranked=not by_rival),
            Column("Interval", "{low:,.2f}–{high:,.2f}"),
            Column("A lower", "{a_lower}"),
            Column("B lower", "{b_lower}"),
        ],
        rows,
        group="{measure}; A is {a}" if by_rival else "{measure}; B is {b}",
        best=_LOWEST,
        timed=timed,
    )


def _pairwise(runs: Runs, name: str, measure: str, what: str) -> Table:
    letters, rows = dict(zip(runs.thesis, ascii_uppercase, strict=False)), []
    for generator in runs.settings["generators"]:
        for one, letter in letters.items():
            row: Row = {
                "data": GENERATORS[generator],
                "letter": letter,
                "algorithm": runs.labels[one],
            }
            for other in letters:
                contrast = runs.contrast(measure, one, other) if other != one else None
                base = contrast and contrast.at.get((generator, "base"))
                row[f"{other}_points"] = contrast and sum(
                    at[0] == generator for at in contrast.wins
                )
                row[f"{other}_base_p"] = base and base.p
            rows.append(row)
    points = len(runs.places) // len(runs.settings["generators"])
    return Table(
        name,
        f"Pairwise tests: {what}",
        f"At how many of the generator's {counted(points, 'point')} the row's algorithm is "
        "significantly lower than the column's, by a paired one-sided t-test on logarithms at "
        f"p = {runs.alpha:g}.",
        [
            Column("Algorithm", "{letter}: {algorithm}", left=True),
            *(Column(letter, f"{{{other}_points}}") for other, letter in letters.items()),
        ],
        rows,
        group="{data}",
        timed=measure in TIMES,
    )


def _refusals(refused: pd.DataFrame) -> Table:
    groups = refused.fillna({"point": "all"}).groupby(["data", "point", "label"], sort=False)
    found = groups.agg(runs=("reason", "size"), reason=("reason", "first")).reset_index()
    return Table(
        "refusals",
        "Refused runs",
        "These merges stopped at a stated limit. Their runs are left out of the tests.",
        [Column("Algorithm", "{label}", left=True), Column("Runs", "{runs}")],
        found.to_dict("records"),
        list(found.reason.unique()),
        group="{data}: {point}",
    )
