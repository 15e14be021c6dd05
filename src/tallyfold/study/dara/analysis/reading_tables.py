"""The tables over all the readings."""

from itertools import product

import pandas as pd

from tallyfold.study.dara.analysis.claims import Hypothesis, hypotheses
from tallyfold.study.dara.analysis.mechanisms import CHECKS
from tallyfold.study.dara.analysis.readings import CHOICES, column, value_labels
from tallyfold.study.dara.analysis.scores import PROTOCOLS, Scores
from tallyfold.study.dara.analysis.tables import not_run_notes
from tallyfold.study.report.findings import Column, Table
from tallyfold.study.rows import Row

_CELL = "A cell is one reading on one public data set."
_CLAIMS = ["1: SSGA above GA and K", "2: GA about as K", "3: SSGA above the rivals"]
_BY_PROTOCOL = [
    Column("Holds, once", "{share_once:.0%}"),
    Column("Holds, held-out", "{share_held_out:.0%}"),
    Column("Lead, once", "{median_once:+.1f}"),
    Column("Lead, held-out", "{median_held_out:+.1f}"),
]
_EXPLAINED = (
    "Holds is the share of cells in which it holds, and Lead the median lead over the best other "
    "method, in points. “Once” is the slides' protocol."
)


def _tallied(hypothesis: Hypothesis, cells: pd.DataFrame) -> Row:
    row: Row = {"cells": len(cells)}
    for evaluation in PROTOCOLS:
        tally = hypothesis.tally(cells, evaluation)
        row |= {
            column(key, evaluation): getattr(tally, key) for key in ("holds", "share", "median")
        }
    return row


def verdicts(scores: Scores, cells: pd.DataFrame) -> Table:
    rows = [
        {"claim": _CLAIMS[number], "counted": which} | _tallied(each, some)
        for number, each in enumerate(hypotheses(scores))
        for which, some in (("checked", each.deciding(cells)), ("in all", each.compared(cells)))
        if len(each.compared(cells))
    ]
    return Table(
        "verdicts",
        "The claims over all the readings",
        f"{_CELL} The checked cells pass the mechanism checks that the claim needs, and only they "
        f"decide it. {_EXPLAINED}",
        [Column("Cells", "{cells} {counted}", left=True), *_BY_PROTOCOL],
        rows,
        not_run_notes(scores),
        group="Claim {claim}",
    )


def choices(scores: Scores, cells: pd.DataFrame) -> Table:
    first = hypotheses(scores)[0]
    compared = first.compared(cells)
    groups = {
        name: (CHOICES[name][1], values) for name, values in value_labels(scores.config).items()
    }
    rows = [
        {"choice": title, "value": value.removeprefix("Mutagenesis ")} | _tallied(first, some)
        for name, (title, values) in (groups | {"data": ("Data", scores.public)}).items()
        for value in values
        if len(some := compared[compared[name] == value])
    ]
    return Table(
        "choices",
        "SSGA-DARA against GA-DARA and K-DARA, by each open choice",
        f"The claim that SSGA-DARA leads both, in all the cells with each value. {_EXPLAINED}",
        [Column("Value", "{value}", left=True), *_BY_PROTOCOL],
        rows,
        not_run_notes(scores),
        group="{choice}",
    )


def mechanisms(scores: Scores, cells: pd.DataFrame) -> Table:
    public, rows = cells[~cells.own], []
    for name, check in CHECKS.items():
        if len(outcomes := public[name].dropna()):
            needed = [str(n) for n, each in enumerate(hypotheses(scores), 1) if name in each.checks]
            counts = {
                "cells": len(outcomes),
                "passed": int(outcomes.sum()),
                "share": outcomes.mean(),
            }
            rows.append({"check": check.title, "claims": ", ".join(needed) or "none"} | counts)
    return Table(
        "mechanisms_in_readings",
        "Whether each mechanism acted in the readings",
        f"{_CELL} A cell that fails a check decides nothing about the claims that need it.",
        [
            Column("Check", "{check}", left=True),
            Column("Cells", "{cells}"),
            Column("Pass", "{share:.0%}"),
            Column("Needed by claims", "{claims}"),
        ],
        rows,
        not_run_notes(scores),
    )


def listing(scores: Scores, cells: pd.DataFrame) -> list[Row]:
    """Every cell, with what it says about each claim."""
    cells = cells.copy()
    for (number, each), evaluation in product(enumerate(hypotheses(scores), 1), PROTOCOLS):
        effect = each.effect(cells, evaluation)
        cells[f"claim{number}_decides"] = cells.index.isin(each.deciding(cells).index)
        cells[column(f"claim{number}_effect", evaluation)] = effect
        holds = each.holds(cells, evaluation).astype(object).where(effect.notna())
        cells[column(f"claim{number}_holds", evaluation)] = holds
    return cells.to_dict("records")
