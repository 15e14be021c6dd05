"""The tidy rows as accuracies by seed, and paired comparisons between methods."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from tallyfold.study.dara.plan import AS_SLIDES, HELD_OUT, ONCE, Evaluation
from tallyfold.study.statistics import Estimate, Tester

_NUMBERS = [
    "seed", "fold", "k", "clusters", "tested", "correct", "impurity", "comparable", "on_cap",
    "best_fitness", "random_fitness",
]  # fmt: skip
_TEXTS = [*Evaluation._fields, "p_used", "reason"]
_KEY = ["data", "reading", "method", *Evaluation._fields]

PROTOCOLS = {AS_SLIDES: "Cluster once, leave-one-out", HELD_OUT: "Held-out"}


class Comparison(NamedTuple):
    """One method's accuracy less another's, in points.

    `by_seed` pairs the seeds, since under cluster-once all the folds of a seed share a clustering.
    Held-out runs also have `corrected`, which pairs the folds and allows for their overlap as
    Nadeau and Bengio do. It is far stricter, as it also asks about other records than these.
    """

    by_seed: Estimate
    corrected: Estimate | None


class Scores:
    """`data` and `labels` keep the order of the runs. `public` leaves out users' own data.

    Reading 0 is the headline.
    """

    def __init__(self, runs: pd.DataFrame, config: Mapping[str, Any]) -> None:
        # A data set that was not run has none of the columns of a run.
        runs = runs.reindex(columns=list(dict.fromkeys([*runs.columns, *_TEXTS, *_NUMBERS])))
        self.config, self.runs = config, runs.astype(dict.fromkeys(_NUMBERS, float))
        self.tester = Tester(config["alpha"])
        done = self.done = self.runs[self.runs.status == "ok"]
        self.data: list[str] = list(runs.data.unique())
        self.with_runs: list[str] = list(done.data.unique())
        self.public: list[str] = list(done.data[~done.own].unique())
        methods = runs.drop_duplicates("method").set_index("method")
        self.labels: dict[str, str] = methods.label.to_dict()
        self._roles: dict[str, str] = methods.role.to_dict()
        # K-DARA has a row for each K. Adding them up averages over K, as the slides do.
        self._by_seed = _nested(done, [*_KEY, "seed"])
        self._by_fold = _nested(done[done.reading == 0], [*_KEY, "seed", "fold"])

    def methods(self, *roles: str) -> list[str]:
        return [method for method, role in self._roles.items() if role in roles]

    def status(self, data: str) -> str:
        return "ok" if data in self.with_runs else "not run"

    def not_run(self) -> dict[str, str]:
        """What was not run, and why."""
        found = {}
        for reason, rows in self.runs[self.runs.status != "ok"].groupby("reason"):
            whole = rows.data[~rows.data.isin(self.with_runs)].unique()
            parts = [
                f"{', '.join(group.label.unique())} on {data}"
                for data, group in rows[~rows.data.isin(whole)].groupby("data", sort=False)
            ]
            found["; ".join([*([", ".join(whole)] if len(whole) else []), *parts])] = str(reason)
        return found

    def accuracy(
        self, data: str, method: str, evaluation: Evaluation, reading: int = 0
    ) -> pd.Series:
        """The percentage of records classified rightly with each seed. Empty without runs."""
        found = self._by_seed.get((data, reading, method, *evaluation))
        if found is None and evaluation == AS_SLIDES:  # Too many records for leave-one-out.
            return self.accuracy(data, method, ONCE, reading)
        return pd.Series(found, dtype=float)

    def compare(
        self, data: str, method: str, other: str, evaluation: Evaluation
    ) -> Comparison | None:
        """Under the headline, on the seeds that both have run."""
        ours, theirs = (self.accuracy(data, each, evaluation) for each in (method, other))
        if (ours - theirs).isna().all():
            return None
        name, corrected = (data, method, other, evaluation), None
        if evaluation == HELD_OUT:
            first, second = (
                pd.Series(self._by_fold[data, 0, each, *evaluation]) for each in (method, other)
            )
            overlap = 1 / (self.config["folds"] - 1)
            corrected = self.tester.test((name, "corrected"), first - second, overlap)
        return Comparison(self.tester.test(name, ours - theirs), corrected)


def percent_correct(runs: pd.DataFrame, by: str | list[str]) -> pd.Series:
    totals = runs.groupby(by)[["correct", "tested"]].sum()
    return 100 * totals.correct / totals.tested


def _nested(runs: pd.DataFrame, by: list[str]) -> dict[tuple[Any, ...], dict[Any, float]]:
    """Accuracies by the columns of `_KEY`, and then by the rest of `by`."""
    nested: dict[tuple[Any, ...], dict[Any, float]] = {}
    for key, value in percent_correct(runs, by).items():
        rest = key[len(_KEY) :]
        nested.setdefault(key[: len(_KEY)], {})[rest if rest[1:] else rest[0]] = value
    return nested
