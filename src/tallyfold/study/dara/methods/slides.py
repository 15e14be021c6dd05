"""The slides' three methods: the stages of `tallyfold.DARA`, on a space that they share."""

from functools import partial

import numpy as np

from tallyfold.relational.dara.centres import Clustering
from tallyfold.relational.dara.kmeans import kmeans
from tallyfold.relational.dara.reduction import reduce_records
from tallyfold.relational.dara.search import SeededClustering, search_clusters
from tallyfold.study.dara.fold import SPACE, Fold, Method, Summary
from tallyfold.study.dara.plan import PAPER, VARIANT, Setting

_SEARCH = (
    "initial", "max_clusters", "fitness", "weights", "population", "generations", "crossover",
    "mutation",
)  # fmt: skip


def k_dara(fold: Fold, classes: None, setting: Setting) -> list[Summary]:
    similarity = fold.vectors(setting).space.similarity
    return [
        _with_cluster(fold, setting, kmeans(similarity, k, fold.seed), k=k)
        for k in setting["k_values"]
    ]


def ga_dara(
    fold: Fold, classes: np.ndarray | None, setting: Setting, search: str = "genetic"
) -> list[Summary]:
    """GA-DARA, or with classes SSGA-DARA."""
    found = searched(fold, classes, setting, search)
    facts = {"on_cap": float(found.n_clusters == found.cap), "best_fitness": found.history[-1]}
    if fold.controlled:
        facts["random_fitness"] = searched(fold, classes, setting, "random").history[-1]
    return [_with_cluster(fold, setting, found, **facts)]


def searched(
    fold: Fold, classes: np.ndarray | None, setting: Setting, search: str = "genetic"
) -> SeededClustering:
    space = fold.vectors(setting).space
    return search_clusters(
        reduce_records(space.similarity, setting["scale"], setting["linking"]),
        None if classes is None else classes[space.sample],
        search=search,
        seed=fold.seed,
        **{key: setting[key] for key in _SEARCH},
    )


def _with_cluster(fold: Fold, setting: Setting, clustering: Clustering, **facts: float) -> Summary:
    vectors, found = fold.vectors(setting), clustering.n_clusters
    about = {"p_used": str(vectors.space.terms.p), "comparable": vectors.comparable}
    cluster = Summary(vectors.assign(clustering)[:, None], [found], found, about | facts)
    return fold.own.beside(cluster)


_READS = (*SPACE, "learner", "scale", "linking", *_SEARCH)
K_DARA = Method("K-DARA", PAPER, k_dara, (*SPACE, "learner", "k_values"))
GA_DARA = Method("GA-DARA", PAPER, ga_dara, _READS)
SSGA_DARA = Method("SSGA-DARA", PAPER, ga_dara, _READS, supervised=True)
# Not in the slides: SSGA-DARA with another search, on the same budget.
SWAP = Method("Swap search", VARIANT, partial(ga_dara, search="swap"), _READS, supervised=True)
