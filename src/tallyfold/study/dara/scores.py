"""The tidy rows as accuracies, and paired comparisons between methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tallyfold.study.dara.plan import FOLDS, HEADLINE, PAPER, REAL
from tallyfold.study.statistics import Estimate, paired_test

_NUMBERS = ["seed", "fold", "k", "clusters", "tested", "correct"]
_TEXTS = ["protocol", "validation", "labels", "reason"]


class Cell(NamedTuple):
    """Which runs are meant."""

    data: str
    method: str
    protocol: str
    variation: str = HEADLINE
    validation: str = FOLDS
    labels: str = REAL


@dataclass(frozen=True)
class Accuracy:
    """In percent: the mean over seeds and their spread. `clusters` is the mean K found."""

    mean: float
    sd: float
    clusters: float
    seeds: int


@dataclass(frozen=True)
class Comparison:
    """One method less another in points, by the slides' test and by Nadeau and Bengio's."""

    plain: Estimate
    corrected: Estimate

    @property
    def symbols(self) -> str:
        return f"{self.plain.symbol} {self.corrected.symbol}"


class Scores:
    """`data` and `methods` keep the order of the runs. `public` leaves out users' own data."""

    def __init__(self, runs: pd.DataFrame, config: Mapping[str, Any]) -> None:
        # A data set that was not run has none of the columns of a run.
        runs = runs.reindex(columns=list(dict.fromkeys([*runs.columns, *_TEXTS, *_NUMBERS])))
        self.config, self.runs = config, runs.astype(dict.fromkeys(_NUMBERS, float))
        done = self.done = self.runs[self.runs.status == "ok"]
        self.data: list[str] = list(runs.data.unique())
        self.with_runs: list[str] = list(done.data.unique())
        self.public: list[str] = list(done.data[~done.own].unique())
        methods = runs.drop_duplicates("method").set_index("method")
        self.labels: dict[str, str] = methods.label.to_dict()
        self._roles: dict[str, str] = methods.role.to_dict()
        by_fold = done.groupby([*Cell._fields, "seed", "fold"])[["correct", "tested", "clusters"]]
        # K-DARA has a row for each K, over which the slides average.
        means = by_fold.mean().reset_index(list(Cell._fields))
        self._folds = dict(iter(means.groupby(list(Cell._fields))))

    def methods(self, *roles: str) -> list[str]:
        return [method for method, role in self._roles.items() if role in roles]

    def status(self, data: str) -> str:
        return "ok" if data in self.with_runs else "not run"

    def not_run(self) -> dict[str, str]:
        """What was not run, and why."""
        found = {}
        for reason, rows in self.runs[self.runs.status != "ok"].groupby("reason"):
            names = [
                data if data not in self.with_runs else f"{label} on {data}"
                for data, label in zip(rows.data, rows.label, strict=True)
            ]
            found[", ".join(dict.fromkeys(names))] = str(reason)
        return found

    def _runs_of(self, cell: Cell) -> pd.DataFrame | None:
        """By seed and fold. A method that is not of the slides has only the headline."""
        varies = self._roles.get(cell.method) == PAPER
        return self._folds.get(cell if varies else cell._replace(variation=HEADLINE))

    def by_seed(self, cell: Cell) -> pd.Series:
        """The share of all records classified rightly with each seed. Empty without runs."""
        if (folds := self._runs_of(cell)) is None:
            return pd.Series(dtype=float)
        totals = folds[["correct", "tested"]].groupby("seed").sum()
        return 100 * totals.correct / totals.tested

    def accuracy(self, cell: Cell) -> Accuracy:
        """NaN throughout, without runs."""
        seeds, folds = self.by_seed(cell), self._runs_of(cell)
        clusters = float("nan") if folds is None else folds.clusters.mean()
        return Accuracy(seeds.mean(), seeds.std(), clusters, len(seeds))

    def compare(self, cell: Cell, other: str) -> Comparison | None:
        """On the folds that both have run."""
        ours, theirs = self._runs_of(cell), self._runs_of(cell._replace(method=other))
        if ours is None or theirs is None:
            return None
        first, second = (100 * folds.correct / folds.tested for folds in (ours, theirs))
        first, second = first.align(second, join="inner")
        alpha, overlap = self.config["alpha"], 1 / (self.config["folds"] - 1)
        return Comparison(
            paired_test(first, second, alpha), paired_test(first, second, alpha, overlap)
        )
