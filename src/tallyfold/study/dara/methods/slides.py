"""The slides' three methods: the stages of `tallyfold.DARA`, on a space that they share."""

import numpy as np

from tallyfold.relational.dara.centres import Clustering
from tallyfold.relational.dara.genetic import genetic_search
from tallyfold.relational.dara.kmeans import kmeans
from tallyfold.relational.dara.reduction import reduce_records
from tallyfold.study.dara.fold import SPACE, Fold, Method, Summary
from tallyfold.study.dara.plan import PAPER, Setting

_SEARCH = ("max_clusters", "population", "generations", "crossover", "mutation")
# With DBI alone, both fitness rules and all weights give the same roulette wheel.
_BALANCE = ("fitness", "weights")


def k_dara(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    similarity = fold.vectors(setting).space.similarity
    return [
        _with_cluster(fold, setting, kmeans(similarity, k, fold.seed), k)
        for k in setting["k_values"]
    ]


def ga_dara(fold: Fold, classes: np.ndarray | None, setting: Setting) -> list[Summary]:
    """GA-DARA, or with classes SSGA-DARA."""
    return [_with_cluster(fold, setting, search(fold, classes, setting))]


def search(fold: Fold, classes: np.ndarray | None, setting: Setting) -> Clustering:
    space = fold.vectors(setting).space
    return genetic_search(
        reduce_records(space.similarity, setting["scale"]),
        None if classes is None else classes[space.sample],
        seed=fold.seed,
        **{key: setting[key] for key in (*_SEARCH, *_BALANCE) if key in setting},
    )


def _with_cluster(
    fold: Fold, setting: Setting, clustering: Clustering, k: int | None = None
) -> Summary:
    clusters, found = fold.vectors(setting).assign(clustering), clustering.n_clusters
    return fold.own.beside(Summary(clusters[:, None], [found], found, k))


_GENETIC = (*SPACE, "learner", "scale", *_SEARCH)
K_DARA = Method("K-DARA", PAPER, k_dara, (*SPACE, "learner", "k_values"))
GA_DARA = Method("GA-DARA", PAPER, ga_dara, _GENETIC)
SSGA_DARA = Method("SSGA-DARA", PAPER, ga_dara, (*_GENETIC, *_BALANCE), supervised=True)
