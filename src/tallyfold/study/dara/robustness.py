"""Tables of verdicts: by protocol and test, and under each change to the headline setting."""

from itertools import product

import pandas as pd

from tallyfold.study.dara import claims, plan
from tallyfold.study.dara.plan import (
    CLUSTER_ONCE,
    FLOOR,
    GRID,
    HEADLINE,
    HELD_OUT,
    IN_FULL,
    PROTOCOLS,
    SENSITIVITY,
    SHUFFLED,
)
from tallyfold.study.dara.scores import Cell, Scores
from tallyfold.study.dara.tables import NAMES, PROTOCOL, not_run_notes
from tallyfold.study.report.findings import Column, Table
from tallyfold.study.rows import Row


def verdicts(scores: Scores) -> Table:
    rows = []
    hypotheses = claims.hypotheses(scores)
    for reading, (number, hypothesis), protocol in product(
        plan.of(scores.config, HEADLINE, IN_FULL), enumerate(hypotheses, 1), PROTOCOLS
    ):
        tally = hypothesis.tally(scores, protocol, reading.name)
        row: Row = {"setting": reading.title, "claim": number, "protocol": protocol}
        row["data_sets"] = tally.of
        for test, holds in (("plain", tally.holds), ("corrected", tally.corrected)):
            row |= {test: claims.verdict_of(holds, tally.of).value, f"{test}_holds": holds}
        rows.append(row)
    return Table(
        "verdicts",
        "Verdicts by protocol and test",
        "A claim is reproduced if it holds on every public data set that was run, and in part if "
        "it holds on some. The report's verdicts use the plain test, which is the slides' own.",
        [
            Column("Setting", "{setting}", left=True),
            Column("Claim", "{claim}", left=True),
            PROTOCOL,
            Column("Plain test", "{plain} ({plain_holds} of {data_sets})", left=True),
            Column("Corrected test", "{corrected} ({corrected_holds} of {data_sets})", left=True),
        ],
        rows,
        [f"Claim {n}: {each.text}" for n, each in enumerate(hypotheses, 1)] + not_run_notes(scores),
    )


def _mean(scores: Scores, cell: Cell, field: str = "mean") -> float:
    """Over the public data sets."""
    found = (scores.accuracy(cell._replace(data=data)) for data in scores.public)
    return pd.Series([getattr(each, field) for each in found], dtype=float).mean()


def _variation_row(scores: Scores, name: str) -> Row:
    row: Row = {"variation": name}
    for method, protocol in product(NAMES, PROTOCOLS):
        row[f"{method}_{protocol}"] = _mean(scores, Cell("", method, protocol, name))
    row["ssga_shuffled"] = _mean(scores, Cell("", "ssga", CLUSTER_ONCE, name, labels=SHUFFLED))
    row["ssga_clusters"] = _mean(scores, Cell("", "ssga", HELD_OUT, name), "clusters")
    for number, hypothesis in enumerate(claims.hypotheses(scores), 1):
        held, once = (hypothesis.tally(scores, protocol, name) for protocol in PROTOCOLS)
        row[f"claim{number}_{HELD_OUT}"] = held.holds
        row[f"claim{number}_{CLUSTER_ONCE}"] = once.holds
        row[f"claim{number}_verdict"] = claims.overall(held, once).value
    return row


def _variations(scores: Scores, experiment: str, title: str, caption: str) -> Table:
    chosen = plan.of(scores.config, experiment)
    rows = [_variation_row(scores, variation.name) for variation in chosen]
    notes = not_run_notes(scores)
    if scores.public and "majority" in scores.methods(FLOOR):
        majority = _mean(scores, Cell("", "majority", HELD_OUT))
        notes.insert(0, f"The majority class scores {majority:.1f}.")
    if experiment == SENSITIVITY:
        notes = _survival(rows) + notes
    return Table(
        experiment,
        title,
        f"{caption} Accuracies are means over the public data sets ({len(scores.public)}) and "
        f"seeds ({chosen[0].seeds}), and K is the number of clusters that SSGA-DARA found. A "
        "claim's cell counts the data sets on which it holds, by the plain test. Every pair reads "
        "held-out / cluster-once. With fewer seeds than the headline, a claim is harder to show. "
        "Shuffled is SSGA-DARA under cluster-once with shuffled labels: above the majority class, "
        "it is leaking.",
        [
            Column("Setting", "{variation}", left=True),
            *(
                Column(name, f"{{{m}_{HELD_OUT}:.1f}} / {{{m}_{CLUSTER_ONCE}:.1f}}")
                for m, name in NAMES.items()
            ),
            Column("Shuffled", "{ssga_shuffled:.1f}"),
            Column("K", "{ssga_clusters:.1f}"),
            *(
                Column(f"Claim {n}", f"{{claim{n}_{HELD_OUT}}} / {{claim{n}_{CLUSTER_ONCE}}}")
                for n in (1, 2, 3)
            ),
        ],
        rows,
        notes,
    )


def _survival(rows: list[Row]) -> list[str]:
    """Which changes move each verdict away from the first row's."""
    notes = []
    for number in (1, 2, 3):
        field = f"claim{number}_verdict"
        moved = [f"{r['variation']} ({r[field]})" for r in rows if r[field] != rows[0][field]]
        rest = f"It differs with: {'; '.join(moved)}." if moved else "No change moves it."
        notes.append(f"Verdict on claim {number} in the first row: {rows[0][field]}. {rest}")
    return notes


def sensitivity(scores: Scores) -> Table:
    caption = "Each row changes the headline setting where the slides are silent."
    return _variations(scores, SENSITIVITY, "The verdicts under other readings", caption)


def grid(scores: Scores) -> Table:
    caption = (
        "Every cell of the grid, for comparison only: the headline was fixed beforehand, and the "
        "best cell is not a result."
    )
    return _variations(scores, GRID, "The grid of p and bins", caption)
