"""Other ways to give J48 one row per record."""

import numpy as np

from tallyfold.common.errors import LimitError
from tallyfold.relational.features.aggregates import Aggregates
from tallyfold.study.dara.fold import SPACE, Fold, Method, Summary
from tallyfold.study.dara.plan import BASELINE, CONTROL, FLOOR, Setting

MAX_TERM_CELLS = 20_000_000


def nothing(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    """With no attribute, a tree predicts its training records' majority class."""
    return [Summary(fold.own.values[:, :0], [])]


def own_columns(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    return [fold.own]


def aggregates(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    features = Aggregates(fold.training).transform(fold.everyone)
    return [fold.own.beside(fold.summary(features))]


def terms(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    """The tf-idf vectors that DARA clusters, without the clustering."""
    rows = fold.vectors(setting).rows
    if rows.shape[0] * rows.shape[1] > MAX_TERM_CELLS:
        raise LimitError(
            f"Records × terms passes the limit of {MAX_TERM_CELLS:,}. Lower p or bins, or ignore "
            "the columns that have very many values."
        )
    return [fold.own.beside(Summary(rows.toarray(), np.zeros(rows.shape[1], int).tolist()))]


MAJORITY = Method("Majority class", FLOOR, nothing)
AGGREGATES = Method("Aggregates", BASELINE, aggregates)
TERMS = Method("tf-idf terms", CONTROL, terms, SPACE)
TARGET = Method("Own columns", CONTROL, own_columns)
