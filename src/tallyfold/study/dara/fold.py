"""What a method is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from tallyfold.relational.dara.centres import Clustering
from tallyfold.relational.dara.tfidf import VectorSpace, comparable_share
from tallyfold.relational.data.records import Records
from tallyfold.relational.j48 import columns as j48_columns
from tallyfold.study.dara.datasets import DataSet
from tallyfold.study.dara.plan import Setting

SPACE = ("p", "bins", "binning")


@dataclass(frozen=True, eq=False)
class Summary:
    """One row per record, the training records first, in the form that J48 takes.

    With `clusters` found, the last attribute is the cluster. `facts` become columns of the results.
    """

    values: np.ndarray
    arity: Sequence[int]
    clusters: int | None = None
    facts: Mapping[str, object] = field(default_factory=dict)

    def beside(self, other: "Summary") -> "Summary":
        values = np.hstack([self.values, other.values])
        return replace(other, values=values, arity=[*self.arity, *other.arity])


class Vectors:
    """A vector space learned from the training records, with every record placed in it."""

    def __init__(self, fold: "Fold", setting: Setting) -> None:
        self.space = VectorSpace(
            fold.training, seed=fold.seed, **{key: setting[key] for key in SPACE}
        )
        self.rows, self.comparable = self.space.vectors, comparable_share(self.space.counts)
        if len(fold.test):
            held = self.space.transform(fold.data.records.take(fold.test))
            self.rows = sparse.vstack([self.rows, held], format="csr")
        sampled = len(self.space.sample) < len(fold.train)
        self._cosines = None if sampled else self.space.compare(self.rows)

    def assign(self, clustering: Clustering) -> np.ndarray:
        if self._cosines is None:
            return self.space.map(clustering.assign, self.rows)
        return clustering.assign(self._cosines)


class Fold:
    """Training and test records, by position in `data`, and the work that methods share.

    On a fold that is `controlled`, a search is also compared with random chromosomes.
    """

    def __init__(
        self,
        data: DataSet,
        train: np.ndarray,
        test: np.ndarray,
        seed: int,
        controlled: bool = False,
    ) -> None:
        self.data, self.train, self.test, self.seed = data, train, test, seed
        self.controlled = controlled
        self._latest: tuple[list[object], Vectors] | None = None

    @classmethod
    def whole(cls, data: DataSet, seed: int) -> "Fold":
        """All the records for training, and none for testing."""
        return cls(data, np.arange(len(data.classes)), np.arange(0), seed)

    @cached_property
    def training(self) -> Records:
        return self.data.records.take(self.train)

    @property
    def everyone(self) -> Records:
        """The training records, then the test records: the order of a summary's rows."""
        return self.data.records.take(np.concatenate([self.train, self.test]))

    @cached_property
    def own(self) -> Summary:
        """The target table's own columns."""
        return self.summary(self.data.records.target.iloc[np.concatenate([self.train, self.test])])

    def summary(self, features: pd.DataFrame) -> Summary:
        """Features of `everyone`, encoded as `J48Classifier` would from the training rows."""
        attributes = j48_columns.describe(features.iloc[: len(self.train)])
        return Summary(j48_columns.encode(attributes, features), [a.arity for a in attributes])

    def vectors(self, setting: Setting) -> Vectors:
        """Only the latest space is kept, so run the settings that share one in a row."""
        key = [setting[name] for name in SPACE]
        if self._latest is None or self._latest[0] != key:
            self._latest = key, Vectors(self, setting)
        return self._latest[1]


@dataclass(frozen=True)
class Method:
    """`run(fold, classes, setting)` is given the training records' classes, and no others.

    It returns summaries for J48 to learn from, whose accuracies are averaged. If it `predicts`,
    it returns the test records' classes instead, and runs under the held-out protocol alone.
    `setting` holds only the keys in `reads`. A method that is not `supervised` is given None for
    the classes. One that is `recorded` exists only for the built-in data sets.
    """

    label: str
    role: str
    run: Callable[..., Sequence[Summary] | np.ndarray]
    reads: Sequence[str] = ()
    supervised: bool = False
    predicts: bool = False
    recorded: bool = False
