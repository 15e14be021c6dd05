"""The tidy runs, and paired comparisons of two algorithms over the grid."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tallyfold.study.statistics import Estimate, Tester, estimate

BENCH_MARK, BRUTE_FORCE, APRIORI, LITERAL = "benchmark", "brute-force", "apriori", "apriori-literal"
HYBRIDS = ("hybrid-1", "hybrid-2")
MERGING = (BRUTE_FORCE, APRIORI, *HYBRIDS)
THESIS = (BENCH_MARK, BRUTE_FORCE, APRIORI, LITERAL, *HYBRIDS)

GENERATORS = {"quest": "Quest", "independent": "Independent"}
TIMES = {
    "merge_seconds": "Merge alone",
    "total_seconds": "With local mining",
    "lan_seconds": "On a LAN (model)",
    "slow_seconds": "On a slow link (model)",
}
COUNTS = {
    "rtd_entries": "RTD entries",
    "rtd_lists": "RTD lists",
    "rtd_bytes": "RTD bytes",
    "rtd_rounds": "Returns to data",
    "counts_sent": "Counts sent",
    "bytes_sent": "Bytes sent",
    "rounds": "Rounds",
    "passes": "Passes",
    "itemsets": "Itemsets found",
}
# How many items, pairs and itemsets in all are frequent at some site but not overall.
DISPUTED = ("disputed_items", "disputed_pairs", "disputed_itemsets")
MEASURES = [*TIMES, *COUNTS, "local_seconds", "levels", *DISPUTED]

Place = tuple[str, str]  # A generator, and the name of one of its points.


@dataclass(frozen=True)
class Contrast:
    """Tests that one algorithm's measure is under another's. Estimates are of log(other / one)."""

    at: dict[Place, Estimate]
    overall: Estimate

    @property
    def wins(self) -> set[Place]:
        return {place for place, test in self.at.items() if test.significant}

    @property
    def losses(self) -> set[Place]:
        return {place for place, test in self.at.items() if test.high < 0}

    @property
    def ratio(self) -> float:
        return math.exp(self.overall.mean)


class Runs:
    """`frame` holds every run, with the modelled times added."""

    def __init__(self, frame: pd.DataFrame, settings: Mapping[str, Any]) -> None:
        self.settings, self.alpha = settings, settings["alpha"]
        frame = frame.assign(**{name: np.nan for name in MEASURES if name not in frame})
        for link, line in settings["links"].items():
            frame[f"{link}_seconds"] = frame["total_seconds"] + link_seconds(
                frame["rounds"], frame["bytes_sent"], **line
            )
        self.frame, self.tester = frame, Tester(self.alpha)
        self._contrasts: dict[tuple[str, str, str], Contrast] = {}
        self.generated = frame[frame["generator"].notna()]
        self.real = frame[frame["generator"].isna()]
        self.labels: dict[str, str] = dict(zip(frame["algorithm"], frame["label"], strict=True))
        self.thesis = [name for name in THESIS if name in self.labels]
        self.additions = [name for name in self.labels if name not in THESIS]
        names = self.generated[["data", "point"]].drop_duplicates()
        self.places: list[Place] = list(names.itertuples(index=False, name=None))
        cells = self.generated.set_index(["algorithm", "data", "point", "seed"])[MEASURES]
        seeds = range(settings["seeds"])
        self._values = {
            name: cells.reindex([(name, *place, seed) for place in self.places for seed in seeds])
            for name in dict.fromkeys([*THESIS, *self.labels])
        }

    def values(self, measure: str, algorithm: str) -> np.ndarray:
        """A row per place and a column per seed, with NaN where there is no finished run."""
        return self._values[algorithm][measure].to_numpy(float).reshape(len(self.places), -1)

    def logs(self, measure: str, algorithm: str) -> np.ndarray:
        """A count of zero is taken as one."""
        values = self.values(measure, algorithm)
        return np.log(np.maximum(values, 1) if measure in COUNTS else values)

    def estimate(self, values: np.ndarray) -> Estimate:
        return estimate(values[np.isfinite(values)], self.alpha)

    def contrast(self, measure: str, one: str, other: str) -> Contrast:
        if (key := (measure, one, other)) not in self._contrasts:
            gains = self.logs(measure, other) - self.logs(measure, one)
            pairs = zip(self.places, gains, strict=True)
            tests = {place: self.tester.test((key, place), row) for place, row in pairs}
            # Points of one seed share partitions, so the seed is the independent unit.
            by_seed = np.ma.masked_invalid(gains).mean(axis=0).filled(np.nan)
            tested = {place: test for place, test in tests.items() if test.n > 1}
            self._contrasts[key] = Contrast(tested, self.tester.test(key, by_seed))
        return self._contrasts[key]

    def marked(self, algorithm: str) -> str:
        """The label, with a dagger if the algorithm is not the thesis's."""
        return self.labels[algorithm] + ("" if algorithm in THESIS else " †")


def spread(estimates: Iterable[Estimate], scale: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Estimates of logarithms, as values and the lengths of their error bars."""
    mean, low, high = scale * np.exp([(e.mean, e.low, e.high) for e in estimates]).T
    return mean, np.array([mean - low, high - mean])


def link_seconds(rounds: Any, sent: Any, round_trip_ms: float, megabits_per_second: float) -> Any:
    """A round costs one round trip, and every byte passes through the coordinator's one link."""
    return rounds * round_trip_ms / 1e3 + sent * 8 / (megabits_per_second * 1e6)
