"""The two protocols, on folds that every method shares.

held-out: bins, vocabulary, idf, clusters and tree are all fitted on the training fold.
cluster-once: all records are summarised once, labels in hand, and only the tree is validated.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sklearn.model_selection import StratifiedKFold

from tallyfold.common.errors import InputError
from tallyfold.relational.dara.fitness import gini
from tallyfold.relational.j48 import tree as j48_tree
from tallyfold.study.dara.datasets import DataSet
from tallyfold.study.dara.fold import Fold, Method, Summary
from tallyfold.study.dara.plan import AS_SLIDES, HELD_OUT, ONCE, Evaluation, Setting
from tallyfold.study.rows import Row

MAX_LEAVE_ONE_OUT = 1_000  # Records. Beyond it, the folds take its place.
# The random control costs as much as the search, so only this many folds have it. The fit of all
# records has none: cells would then be chosen by the luck of the very fit that is scored.
CONTROLLED_FOLDS = 3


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
            Fold(data, train, test, seed, controlled=number < CONTROLLED_FOLDS)
            for number, (train, test) in enumerate(splits.split(data.target, data.classes))
        ]
        self.whole = Fold.whole(data, seed)
        # Shuffled within each fold, so that the same folds are stratified for these labels too.
        shuffled, random = data.classes.copy(), np.random.default_rng(seed)
        for fold in self.folds:
            shuffled[fold.test] = random.permutation(shuffled[fold.test])
        self.labels = {"real": data.classes, "shuffled": shuffled}

    def run(self, method: Method, setting: Setting, wanted: Collection[Evaluation]) -> list[Row]:
        """A row for each evaluation and fold. Leave-one-out has one row in all."""
        if len(self.whole.train) > MAX_LEAVE_ONE_OUT:
            wanted = list(dict.fromkeys(ONCE if each == AS_SLIDES else each for each in wanted))
        held_out = [each for each in wanted if each.protocol == HELD_OUT.protocol]
        once = [each for each in wanted if each not in held_out]
        return [*self._held_out(method, setting, held_out), *self._once(method, setting, once)]

    def _held_out(
        self, method: Method, setting: Setting, wanted: list[Evaluation]
    ) -> Iterator[Row]:
        for number, fold in enumerate(self.folds):
            for evaluation, result in self._results(method, setting, fold, wanted):
                classes = self.labels[evaluation.labels]
                if isinstance(result, Summary):
                    # The test rows' labels are left at 0: the learner is not even shown them.
                    known = np.pad(classes[fold.train], (0, len(fold.test)))
                    test = np.arange(len(fold.train), len(known))
                    [predicted] = _predict(result, known, [test], setting)
                    facts = _facts(result, classes[fold.train])
                else:
                    predicted, facts = result, {}
                yield _row(evaluation, number, predicted == classes[fold.test]) | facts

    def _once(self, method: Method, setting: Setting, wanted: list[Evaluation]) -> Iterator[Row]:
        tests = [fold.test for fold in self.folds]
        for evaluation, summary in self._results(method, setting, self.whole, wanted):
            assert isinstance(summary, Summary)
            classes = self.labels[evaluation.labels]
            if evaluation == AS_SLIDES:
                right = [_leave_one_out(summary, classes, setting) == classes]
            else:
                predicted = _predict(summary, classes, tests, setting)
                right = [
                    found == classes[test] for found, test in zip(predicted, tests, strict=True)
                ]
            facts = _facts(summary, classes)
            yield from (_row(evaluation, number, each) | facts for number, each in enumerate(right))

    def _results(
        self, method: Method, setting: Setting, fold: Fold, wanted: list[Evaluation]
    ) -> Iterator[tuple[Evaluation, Summary | np.ndarray]]:
        """What the method makes of a fold. It runs once for each set of labels that it reads."""
        made = {}
        for evaluation in wanted:
            labels = evaluation.labels if method.supervised else None
            if labels not in made:
                classes = None if labels is None else self.labels[labels][fold.train]
                made[labels] = method.run(fold, classes, setting)
            for result in [np.asarray(made[labels])] if method.predicts else made[labels]:
                yield evaluation, result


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


def _facts(summary: Summary, classes: np.ndarray) -> Row:
    """What shows whether the clustering did its work. `classes` are the training records'."""
    if summary.clusters is None:
        return {}
    impurity = gini(summary.values[: len(classes), -1], classes)
    return {"clusters": summary.clusters, "impurity": impurity, **summary.facts}


def _row(evaluation: Evaluation, fold: int, right: np.ndarray) -> Row:
    return evaluation._asdict() | {"fold": fold, "tested": len(right), "correct": int(right.sum())}
