"""Weka's relational learners, replayed from data/recorded so that the study needs no Java.

`snakemake rivals` makes the recordings. Each holds its folds, and is used only for those.
"""

import csv
from functools import cache, partial
from pathlib import Path

import numpy as np

from tallyfold.common.errors import LimitError
from tallyfold.study.dara.fold import Fold, Method
from tallyfold.study.dara.plan import BASELINE, Setting
from tallyfold.study.shipped import ROOT


def files() -> list[Path]:
    return sorted((ROOT / "data" / "recorded").glob("*.csv"))


@cache
def _lines() -> list[dict[str, str]]:
    return [line for path in files() for line in csv.DictReader(path.read_text().splitlines())]


def replay(method: str, fold: Fold, classes: None, setting: Setting) -> np.ndarray:
    for line in _lines():
        if (line["data"], line["method"], line["seed"]) == (fold.data.name, method, str(fold.seed)):
            folds, predicted = (np.array(line[key].split(), int) for key in ("folds", "predicted"))
            if np.array_equal(np.flatnonzero(folds == folds[fold.test[0]]), fold.test):
                return predicted[fold.test]
    raise LimitError(
        "Weka's predictions are not recorded for every seed at this number of folds. "
        "data/recorded/README.md says how to record them."
    )


def _recorded(method: str, label: str) -> Method:
    return Method(label, BASELINE, partial(replay, method), predicts=True, recorded=True)


RELAGGS = _recorded("relaggs", "RELAGGS")
CITATION_KNN = _recorded("citation-knn", "CitationKNN")
MI_WRAPPER = _recorded("mi-wrapper", "MIWrapper")
