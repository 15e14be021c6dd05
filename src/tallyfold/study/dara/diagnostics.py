"""What the figures show besides accuracies: the search's progress, and a map of the records.

As a stage, this module writes the map of one data set.
"""

import numpy as np

from tallyfold.relational.dara.search import SEARCHES
from tallyfold.study.dara.datasets import open_data
from tallyfold.study.dara.fold import Fold
from tallyfold.study.dara.methods.slides import searched
from tallyfold.study.dara.plan import Setting
from tallyfold.study.job import Job, run
from tallyfold.study.rows import Row, write_runs


def main(job: Job) -> None:
    data, _, origins = open_data(job)
    rows = []
    if data is not None:
        rows = record_map(Fold.whole(data, seed=0), job.settings["headline"])
    write_runs(job, [{"data": job.settings["title"]} | row for row in rows], origins)


def convergence(whole: Fold, setting: Setting) -> list[Row]:
    """SSGA-DARA's best fitness so far in each generation of each search, on all the records."""
    found = {name: searched(whole, whole.data.classes, setting, name) for name in SEARCHES}
    return [
        {"search": name, "seed": whole.seed, "generation": generation, "fitness": fitness}
        for name, clustering in found.items()
        for generation, fitness in enumerate(clustering.history)
    ]


def record_map(whole: Fold, setting: Setting) -> list[Row]:
    """Each clustered record's SSGA-DARA cluster, its class, and its place in the plane."""
    data, space = whole.data, whole.vectors(setting).space
    clusters = searched(whole, data.classes, setting).labels
    return [
        {"x": x, "y": y, "cluster": cluster, "class_code": code, "class": data.class_names[code]}
        for (x, y), cluster, code in zip(
            principal_plane(space.similarity), clusters, data.classes[space.sample], strict=True
        )
    ]


def principal_plane(similarity: np.ndarray) -> np.ndarray:
    """The vectors' first two principal components, from their dot products."""
    centred = similarity - similarity.mean(axis=0)
    variances, axes = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    points = axes[:, :-3:-1] * np.sqrt(np.maximum(variances[:-3:-1], 0))
    # The sign of a principal axis is arbitrary. Fix it, so that the farthest record is positive.
    return np.round(points * np.sign(points[np.abs(points).argmax(axis=0), [0, 1]]), 6)


if __name__ == "__main__":
    run(main)
