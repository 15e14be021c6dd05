"""The two protocols, on folds that every method shares.

held-out: bins, vocabulary, idf, clusters and tree are all fitted on the training fold.
cluster-once: all records are summarised once, labels in hand, and only the tree is validated.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.model_selection import StratifiedKFold

from tallyfold.common.errors import InputError
from tallyfold.relational.j48 import tree as j48_tree
from tallyfold.study.dara.datasets import DataSet
from tallyfold.study.dara.fold import Fold, Method, Summary
from tallyfold.study.dara.plan import (
    CLUSTER_ONCE,
    FOLDS,
    HELD_OUT,
    LEAVE_ONE_OUT,
    REAL,
    SHUFFLED,
    Setting,
)
from tallyfold.study.rows import Row

MAX_LEAVE_ONE_OUT = 1_000  # Records. Beyond it only the folds are run.


class Repeat:
    """One seed's stratified folds, and its shuffled labels."""

    def __init__(self, data: DataSet, folds: int, seed: int) -> None:
        sizes = np.bincount(data.classes)
        if len(sizes) < 2 or np.sort(sizes)[-2] < folds:
            raise InputError(
                f"{folds} folds need two classes of at least {folds} records each. "
                "Lower dara.folds, or check that the label is a class."
            )
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
        self.folds = [
            Fold(data, train, test, seed) for train, test in splits.split(data.target, data.classes)
        ]
        self.whole = Fold(data, np.arange(len(data.classes)), np.arange(0), seed)
        # Shuffled within each fold, so that the same folds are stratified for these labels too.
        shuffled, random = data.classes.copy(), np.random.default_rng(seed)
        for fold in self.folds:
            shuffled[fold.test] = random.permutation(shuffled[fold.test])
        self.labels = {REAL: data.classes, SHUFFLED: shuffled}

    def run(self, method: Method, setting: Setting, controls: bool) -> list[Row]:
        """A row per fold and protocol. `controls` adds shuffled labels and leave-one-out.

        Where labels can leak, the shuffled ones are run in any case.
        """
        rows = list(self._held_out(method, setting, [REAL, SHUFFLED] if controls else [REAL]))
        if not method.predicts:
            kinds = [REAL, SHUFFLED] if controls or method.supervised else [REAL]
            rows += self._cluster_once(method, setting, kinds, controls)
        return rows

    def _held_out(self, method: Method, setting: Setting, kinds: list[str]) -> Iterator[Row]:
        for number, fold in enumerate(self.folds):
            for kind, result in self._results(method, setting, fold, kinds):
                classes = self.labels[kind]
                if isinstance(result, Summary):
                    # The test rows' labels are left at 0: the learner is not even shown them.
                    known = np.pad(classes[fold.train], (0, len(fold.test)))
                    test = np.arange(len(fold.train), len(known))
                    [predicted] = _predict(result, known, [test], setting)
                else:
                    predicted = result
                yield _row(HELD_OUT, kind, number, result, predicted == classes[fold.test])

    def _cluster_once(
        self, method: Method, setting: Setting, kinds: list[str], leave_one_out: bool
    ) -> Iterator[Row]:
        tests = [fold.test for fold in self.folds]
        for kind, summary in self._results(method, setting, self.whole, kinds):
            assert isinstance(summary, Summary)
            classes = self.labels[kind]
            for number, predicted in enumerate(_predict(summary, classes, tests, setting)):
                yield _row(CLUSTER_ONCE, kind, number, summary, predicted == classes[tests[number]])
            if leave_one_out and kind == REAL and len(classes) <= MAX_LEAVE_ONE_OUT:
                predicted = _leave_one_out(summary, classes, setting)
                yield _row(CLUSTER_ONCE, kind, None, summary, predicted == classes)

    def _results(
        self, method: Method, setting: Setting, fold: Fold, kinds: list[str]
    ) -> Iterator[tuple[str, Summary | np.ndarray]]:
        """What the method makes of a fold. If it reads no labels, shuffling them changes none."""
        made = None
        for kind in kinds:
            if made is None or method.supervised:
                classes = self.labels[kind][fold.train] if method.supervised else None
                made = method.run(fold, classes, setting)
            for result in [np.asarray(made)] if method.predicts else made:
                yield kind, result


def _predict(
    summary: Summary, classes: np.ndarray, tests: Sequence[np.ndarray], setting: Setting
) -> list[np.ndarray]:
    """The classes of each set of test rows, learned from all the other rows."""
    if setting.get("learner") == "vote":
        return [cluster_vote(summary.values[:, -1].astype(int), classes, test) for test in tests]
    return j48_tree.cross_predict(j48_tree.Cases(summary.values, classes, summary.arity), tests)


def _leave_one_out(summary: Summary, classes: np.ndarray, setting: Setting) -> np.ndarray:
    if setting.get("learner") == "vote":
        singly = list(np.arange(len(classes))[:, None])
        return np.concatenate(_predict(summary, classes, singly, setting))
    return j48_tree.leave_one_out(j48_tree.Cases(summary.values, classes, summary.arity))


def cluster_vote(clusters: np.ndarray, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The commonest class among a cluster's other records. A tie goes to the commoner overall."""
    votes = np.zeros((clusters.max() + 1, classes.max() + 1))
    np.add.at(votes, (np.delete(clusters, test), np.delete(classes, test)), 1)
    return (votes + votes.sum(axis=0) / len(classes)).argmax(axis=1)[clusters[test]]


def _row(
    protocol: str, labels: str, fold: int | None, result: Summary | np.ndarray, right: np.ndarray
) -> Row:
    return {
        "protocol": protocol,
        "validation": LEAVE_ONE_OUT if fold is None else FOLDS,
        "labels": labels,
        "fold": fold or 0,
        "k": getattr(result, "k", None),
        "clusters": getattr(result, "clusters", None),
        "tested": len(right),
        "correct": int(right.sum()),
    }
