"""The meta-ARM tables. Timings and counts never share one, so that counts can be compared."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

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
from tallyfold.study.rows import Row
from tallyfold.study.statistics import confidence

Pair = tuple[str, str, str]  # A measure, an algorithm, and the algorithm that it should be under.

_DATA, _ALGORITHM = Column("Data", "{data}", left=True), Column("Algorithm", "{algorithm}", True)
_NAMES = TIMES | COUNTS


def tables(runs: Runs) -> Iterator[Table]:
    base = runs.generated[runs.generated["point"] == "base"]
    base = base.assign(data=base["data"].map(GENERATORS))
    yield _times(runs, base, "time", "at the base point")
    yield _traffic(runs, base, "traffic", "at the base point")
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
        yield _tests(runs, name, f"Merges beyond the thesis: {title}", pairs)
    if len(runs.real):
        yield _times(runs, runs.real, "real_time", "on real transactions")
        yield _traffic(runs, runs.real, "real_traffic", "on real transactions")
    yield _refusals(runs.frame[runs.frame["status"] == "refused"])


def _averaged(runs: Runs, frame: pd.DataFrame, measures: Sequence[str], how: str) -> list[Row]:
    """A row per data set and algorithm. If any seed's run did not finish, it shows that."""
    rows = []
    for (data, name), group in frame.groupby(["data", "algorithm"], sort=False):
        status = next((status for status in group["status"] if status != "ok"), "ok")
        row = {"data": data, "algorithm": runs.marked(str(name)), "status": status}
        rows.append(row | (group[list(measures)].agg(how).to_dict() if status == "ok" else {}))
    return rows


def _notes(runs: Runs, frame: pd.DataFrame) -> list[str]:
    missing = frame[frame["status"] == "not run"].drop_duplicates("data")
    return [
        *(["† Not one of the thesis's algorithms."] if runs.additions else []),
        *(f"{row.data} was not run. {row.reason}" for row in missing.itertuples()),
    ]


def _times(runs: Runs, frame: pd.DataFrame, name: str, where: str) -> Table:
    headers = {"local_seconds": "Local mining"} | TIMES
    fields = {measure: measure.replace("seconds", "ms") for measure in headers}
    frame = frame.assign(**{field: frame[measure] * 1e3 for measure, field in fields.items()})
    lines = [
        f"{line['round_trip_ms']:g} ms and {line['megabits_per_second']:,g} Mbit/s"
        for line in (runs.settings["links"][link] for link in ("lan", "slow"))
    ]
    return Table(
        name,
        f"Time {where}",
        f"Median milliseconds over {runs.settings['seeds']} seeds; lower is better. The sites "
        "share one process. The last two columns are a model: they add what the measured rounds "
        f"and bytes would cost at {lines[0]}, and at {lines[1]}.",
        [_DATA, _ALGORITHM, *(Column(headers[m], f"{{{fields[m]}:,.1f}}") for m in headers)],
        _averaged(runs, frame, list(fields.values()), "median"),
        _notes(runs, frame),
        timed=True,
    )


def _traffic(runs: Runs, frame: pd.DataFrame, name: str, where: str) -> Table:
    small = ("rtd_lists", "rtd_rounds", "rounds", "passes")
    columns = [Column(h, f"{{{m}:,.{int(m in small)}f}}") for m, h in COUNTS.items()]
    return Table(
        name,
        f"Traffic {where}",
        f"Means over {runs.settings['seeds']} seeds; lower is better. A return-to-data (RTD) list "
        "asks one site to count itemsets. Counts and bytes sent include the sites' own itemsets. "
        "Passes are over the busiest site's data.",
        [_DATA, _ALGORITHM, *columns],
        _averaged(runs, frame, list(COUNTS), "mean"),
        _notes(runs, frame),
    )


def _tests(runs: Runs, name: str, title: str, pairs: Sequence[Pair]) -> Table:
    rows = []
    for measure, one, other in pairs:
        if one in runs.labels and other in runs.labels:
            contrast = runs.contrast(measure, one, other)
            low, high = np.exp([contrast.overall.low, contrast.overall.high])
            rows.append(
                {"measure": _NAMES[measure], "a": runs.labels[one], "b": runs.labels[other]}
                | {"ratio": contrast.ratio, "low": low, "high": high, "points": len(contrast.at)}
                | {"a_lower": len(contrast.wins), "b_lower": len(contrast.losses)}
            )
    timed = any(measure in TIMES for measure, _, _ in pairs)
    return Table(
        name,
        title,
        "B / A is a geometric mean over the whole grid: above 1, A is the better. The last columns "
        f"count the points at which a paired one-sided t-test at p = {runs.alpha:g} finds each "
        f"the lower.{'' if timed else ' A count of zero is taken as one.'}",
        [
            Column("Measure", "{measure}", left=True),
            Column("A", "{a}", left=True),
            Column("B", "{b}", left=True),
            Column("B / A", "{ratio:,.2f}"),
            Column(f"{confidence(runs.alpha)} interval", "{low:,.2f} to {high:,.2f}"),
            Column("A lower", "{a_lower} of {points}"),
            Column("B lower", "{b_lower} of {points}"),
        ],
        rows,
        timed=timed,
    )


def _pairwise(runs: Runs, name: str, measure: str, what: str) -> Table:
    names = runs.thesis
    contrasts = {(a, b): runs.contrast(measure, a, b) for a in names for b in names if a != b}
    rows = []
    for generator in runs.settings["generators"]:
        for one in names:
            row: Row = {"data": GENERATORS[generator], "algorithm": runs.labels[one]}
            for other in names:
                contrast = contrasts.get((one, other))
                base = contrast.at.get((generator, "base")) if contrast else None
                wins = sum(data == generator for data, _ in contrast.wins) if contrast else None
                row |= {other: base and base.symbol, f"{other}_points": wins}
            rows.append(row)
    points = len(runs.places) // len(runs.settings["generators"])
    return Table(
        name,
        f"Pairwise tests: {what}",
        "● The row's algorithm is significantly lower than the column's at the base point, by a "
        f"paired one-sided t-test on logarithms at p = {runs.alpha:g}. ○ It is not. In brackets: "
        f"at how many of the generator's {points} points it is.",
        [_DATA, _ALGORITHM, *(Column(runs.labels[n], f"{{{n}}} ({{{n}_points}})") for n in names)],
        rows,
        timed=measure in TIMES,
    )


def _refusals(refused: pd.DataFrame) -> Table:
    groups = refused.fillna({"point": "all"}).groupby(["data", "point", "label"], sort=False)
    counted = groups.agg(runs=("reason", "size"), reason=("reason", "first")).reset_index()
    return Table(
        "refusals",
        "Refused runs",
        "These merges stopped at a stated limit. Their runs are left out of the tests.",
        [
            _DATA,
            Column("Point", "{point}", left=True),
            Column("Algorithm", "{label}", left=True),
            Column("Runs", "{runs}"),
            Column("Reason", "{reason}", left=True),
        ],
        counted.to_dict("records"),
    )
