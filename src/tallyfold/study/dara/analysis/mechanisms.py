"""Checks that each of DARA's mechanisms acted. None of them reads an accuracy.

A comparison in which the labels had no say, for example, cannot show that labels do not help. So a
cell, which is one setting on one data set, decides nothing about a claim if it fails a check that
the claim relies on.
"""

from typing import NamedTuple

import pandas as pd

from tallyfold.relational.dara.tfidf import ENOUGH_COMPARABLE
from tallyfold.study.dara.analysis.scores import Scores
from tallyfold.study.dara.plan import HELD_OUT, PAPER
from tallyfold.study.rows import Row


class Check(NamedTuple):
    title: str
    mark: str  # Shown beside a cell that fails.
    failure: str


CHECKS = {
    "vectors_differ": Check(
        "Vectors differ", "*", "Most records share no weighted term with any other."
    ),
    "labels_purify": Check(
        "Labels purify", "†", "SSGA-DARA's clusters are not significantly purer than GA-DARA's."
    ),
    "ssga_beats_random": Check(
        "SSGA beats random",
        "‡",
        "SSGA-DARA's search did no better, on average, than as many random chromosomes.",
    ),
    "ga_beats_random": Check(
        "GA beats random",
        "¶",
        "GA-DARA's search did no better, on average, than as many random chromosomes.",
    ),
    "k_below_cap": Check(
        "K below its cap", "§", "Most searches ended on the cap, so the cap chose K."
    ),
}


def mechanisms(scores: Scores) -> dict[tuple[str, int], Row]:
    """For each data set and reading: the measures, and whether each check passes.

    A check is None if the methods that it needs were not run.
    """
    done = scores.done
    fits = done[(done.role == PAPER) & (done.labels == "real")]
    # Under cluster-once, all the folds of a seed share one fit.
    fits = fits[(fits.protocol == HELD_OUT.protocol) | (fits.fold == 0)]
    fits = fits.drop_duplicates(["data", "reading", "method", "protocol", "seed", "fold"])
    return {cell: _checked(scores, cell, rows) for cell, rows in fits.groupby(["data", "reading"])}


def _checked(scores: Scores, cell: tuple[str, int], fits: pd.DataFrame) -> Row:
    ga, ssga = (
        fits[fits.method == name].set_index(["protocol", "seed", "fold"]) for name in ("ga", "ssga")
    )
    purer = scores.tester.test((cell, "impurity"), ga.impurity - ssga.impurity)
    row: Row = {
        "p_used": fits.p_used.iloc[-1],
        "comparable": fits.comparable.mean(),
        "purer_p": purer.p,
        "on_cap": fits.on_cap.mean(),
    }
    for name, rows in (("ga", ga), ("ssga", ssga)):
        row[f"{name}_clusters"] = rows.clusters.mean()
        row[f"{name}_impurity"] = rows.impurity.mean()
        row[f"{name}_to_random"] = (rows.best_fitness / rows.random_fitness).mean()
    return row | {
        "vectors_differ": _above(row["comparable"], ENOUGH_COMPARABLE),
        "labels_purify": purer.significant if purer.n else None,
        "ssga_beats_random": _above(row["ssga_to_random"], 1),
        "ga_beats_random": _above(row["ga_to_random"], 1),
        "k_below_cap": _above(1 - row["on_cap"], 0.5),
    }


def _above(value: float, bar: float) -> bool | None:
    return None if pd.isna(value) else bool(round(value, 9) > bar)


def marks(checked: Row) -> str:
    return "".join(check.mark for name, check in CHECKS.items() if checked.get(name) is False)
