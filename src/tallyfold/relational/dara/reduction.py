"""Data reduction: N records become m components, which are the bits of a chromosome."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tallyfold.common import checks
from tallyfold.relational.dara.centres import SAME, centre_lengths, group_sums, square

LINKINGS = ("repeated", "once")


@dataclass(frozen=True, eq=False)
class Components:
    """Groups of the training records, with the dot products that a search needs.

    labels[N]: each record's component. reach: the cosine distance up to which records are linked.
    to_records[m, N] and to_components[m, m]: of each component's summed vectors.
    """

    labels: np.ndarray
    reach: float
    to_records: np.ndarray
    to_components: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, similarity: np.ndarray, labels: np.ndarray, reach: float = 0) -> "Components":
        count = int(labels.max()) + 1
        dots = group_sums(similarity, labels, count)
        to_records = np.ascontiguousarray(dots.T)
        return cls(
            labels.astype(np.int64),
            reach,
            to_records,
            group_sums(to_records, labels, count),
            centre_lengths(dots, labels),
        )

    def __len__(self) -> int:
        return len(self.lengths)


def reduce_records(
    similarity: np.ndarray, scale: float = 1.0, linking: str = "repeated"
) -> Components:
    """Link each record to its nearest neighbour, if within `scale` x the mean such distance.

    The slides repeat that for the components that result, for as long as two of them are that
    close. Two components are as close as their closest records, so "repeated" ends with every pair
    within that distance linked. "once" stops after the first round.
    """
    checks.one_of("linking", linking, LINKINGS)
    similarity = square(similarity)
    scale = checks.between("scale", scale, 0)
    records = np.arange(len(similarity))
    distances = 1 - similarity
    distances[distances < SAME] = 0
    distances[records, records] = 2  # The greatest distance, so none is its own nearest neighbour.
    neighbours = distances.argmin(axis=1)
    nearest = distances[records, neighbours]
    reach = scale * float(nearest.mean()) + SAME
    linked = distances <= reach
    if linking == "once":
        linked &= records == neighbours[:, None]
    links = sparse.csr_array(linked)
    return Components.of(similarity, connected_components(links, directed=False)[1], reach)
