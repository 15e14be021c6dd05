"""Groups of records and their centres, worked out from cosines alone.

A centre is the sum of its records' unit vectors, so its dot product with a record is the sum of
that record's cosines to them.
"""

from dataclasses import dataclass

import numpy as np

from tallyfold.common.errors import InputError
from tallyfold.common.jit import kernel

SAME = 1e-9  # Cosines that differ by less are equal but for rounding.


def square(similarity: np.ndarray) -> np.ndarray:
    matrix = np.ascontiguousarray(similarity, np.float64)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError("similarity must be a square matrix of finite cosines.")
    return matrix


def group_sums(matrix: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Add up the columns of each group: [rows, len(groups)] becomes [rows, count]."""
    if matrix.shape[1:] != groups.shape or not 0 <= groups.min() <= groups.max() < count:
        raise InputError(
            f"Expected cosines to {len(groups)} records, each in one of {count} groups."
        )
    sums = np.zeros((len(matrix), count))
    _add_columns(np.ascontiguousarray(matrix, np.float64), groups.astype(np.int64), sums)
    return sums


def centre_lengths(dots: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The length of each centre, from dots[record, centre]. An empty group's is taken as 1."""
    own = dots[np.arange(len(groups)), groups]
    squares = np.bincount(groups, own, dots.shape[1])
    return np.sqrt(np.where(squares > 0, squares, 1))


def by_size(labels: np.ndarray) -> np.ndarray:
    """A new number for each label, so that cluster 0 is the largest and empty ones come last."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))


@dataclass(frozen=True, eq=False)
class Clustering:
    """The training records' clusters, and the rule that places other records.

    A new record goes to the nearest centre or, on a tie, to the largest cluster. `lengths` are the
    centres' lengths, and `history` is a search's best fitness by generation.
    """

    labels: np.ndarray
    lengths: np.ndarray
    history: np.ndarray

    @classmethod
    def of(cls, similarity: np.ndarray, labels: np.ndarray) -> "Clustering":
        labels = by_size(labels)[labels]
        dots = group_sums(similarity, labels, int(labels.max()) + 1)
        return cls(labels, centre_lengths(dots, labels), np.empty(0))

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def cosines(self, near: np.ndarray) -> np.ndarray:
        """Records' cosines to each centre, from their cosines `near` to each training record."""
        return group_sums(near, self.labels, self.n_clusters) / self.lengths

    def assign(self, near: np.ndarray) -> np.ndarray:
        return self.cosines(near).argmax(axis=1)


@kernel
def _add_columns(matrix: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(matrix)):
        for column in range(len(groups)):
            sums[row, groups[column]] += matrix[row, column]
