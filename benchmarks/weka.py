"""Weka's own J48, as an oracle for the tests and a peer for the benchmark.

No run of the study needs it. It takes Java, `weka.jar` (Debian's `weka` package, or the path in
WEKA_JAR) and `pip install jpype1`.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tallyfold.relational.j48.tree import DEFAULTS, Cases, Settings
from tallyfold.study.dara.datasets import DataSet
from tallyfold.study.dara.fold import Fold, Summary
from tallyfold.study.dara.methods import METHODS
from tallyfold.study.dara.plan import Setting


def study_tables(
    data: DataSet, setting: Setting, methods: Sequence[str] = ("k", "ga", "ssga")
) -> Iterator[tuple[str, Summary]]:
    """Each method's tables of all the records, as J48 gets them under cluster-once with seed 0."""
    whole = Fold.whole(data, seed=0)
    for name in methods:
        method = METHODS[name]
        for summary in method.run(whole, data.classes if method.supervised else None, setting):
            assert isinstance(summary, Summary)
            yield name, summary


def arff_kind(arity: int) -> str:
    return "{" + ",".join(map(str, range(arity))) + "}" if arity else "numeric"


def arff_cell(value: float) -> str:
    return "?" if np.isnan(value) else repr(value).removesuffix(".0")


def to_arff(cases: Cases) -> str:
    """Attributes are named x0, x1, ...; nominal values and classes keep their codes."""

    header = [f"@attribute x{i} {arff_kind(arity)}" for i, arity in enumerate(cases.arity)]
    rows = np.column_stack([cases.columns.T, cases.labels]).tolist()
    data = [",".join(map(arff_cell, row)) for row in rows]
    label = f"@attribute class {arff_kind(cases.classes)}"
    return "\n".join(["@relation cases", *header, label, "@data", *data, ""])


def java(name: str) -> Any:
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM(classpath=[os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")])
    return jpype.JClass(name)


def read_arff(text: str) -> Any:
    """Weka's Instances, with the last attribute as the class."""
    instances = java("weka.core.Instances")(java("java.io.StringReader")(text))
    instances.setClassIndex(instances.numAttributes() - 1)
    return instances


class Weka:
    """One table, loaded into Weka once."""

    def __init__(self, cases: Cases, settings: Settings = DEFAULTS) -> None:
        self.cases = cases
        self.instances = read_arff(to_arff(cases))
        self.j48 = java("weka.classifiers.trees.J48")()
        self.j48.setConfidenceFactor(settings.confidence)
        self.j48.setMinNumObj(settings.min_cases)
        self.j48.setUnpruned(not settings.prune)
        self.j48.setSubtreeRaising(settings.subtree_raising)

    def held_out(self, test: Sequence[int]) -> list[int]:
        """The classes of the rows `test`, by a tree grown on all the others."""
        train = java("weka.core.Instances")(self.instances)
        for row in sorted(test, reverse=True):
            train.delete(row)
        self.j48.buildClassifier(train)
        return [int(self.j48.classifyInstance(self.instances.instance(row))) for row in test]

    def probabilities(self, row: int) -> list[float]:
        """A row's class probabilities, by the tree that `held_out` last grew."""
        return list(self.j48.distributionForInstance(self.instances.instance(row)))

    def leave_one_out_correct(self) -> int:
        """How many rows leave-one-out gets right. It runs wholly in Java, so it can be timed."""
        evaluation = java("weka.classifiers.Evaluation")(self.instances)
        random = java("java.util.Random")(1)
        evaluation.crossValidateModel(self.j48, self.instances, len(self.cases), random)
        return round(evaluation.correct())
