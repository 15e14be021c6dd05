"""How near a record's rows come to sample rows of the training data.

Aggregates see one column at a time, and terms only neighbouring columns. These features see all
the numbers of a row at once, which matters when one kind of row decides the class.
"""

import numpy as np

from tallyfold.common.jit import kernel
from tallyfold.relational.data.attributes import Attribute
from tallyfold.relational.data.records import Bags, batches
from tallyfold.relational.features.aggregates import Features

_CELLS_PER_CALL = 4_000_000
_CLIP = 5.0  # Standard deviations. One wild value must not make a row far from everything.


class Prototypes:
    """`rows` holds one table's sample rows, standardised, with missing values at the mean."""

    def __init__(self, bags: Bags, attributes: list[Attribute], count: int, seed: int) -> None:
        self.table = bags.name
        self.attributes = [a for a in attributes if a.kind == "numeric" and not a.derived]
        self.rows = np.empty((0, len(self.attributes)))
        if len(self.attributes) < 2 or count == 0:
            return
        columns = [attribute.column(bags).values for attribute in self.attributes]
        self.means, self.scales = np.array([_mean_and_scale(values) for values in columns]).T
        # Records take turns, so that those with many rows do not supply all the prototypes.
        random = np.random.default_rng(seed)
        turns = np.resize(random.permutation(np.flatnonzero(bags.sizes)), count)
        rows = bags.offsets[turns] + random.integers(bags.sizes[turns])
        self.rows = self._standardised([values[np.unique(rows)] for values in columns])

    def features(self, bags: Bags) -> Features:
        """For each prototype, the greatest and the mean Gaussian similarity of a record's rows."""
        count, width = self.rows.shape
        if count == 0:
            return []
        columns = [attribute.column(bags).values for attribute in self.attributes]
        pooled = np.zeros((2, len(bags.offsets) - 1, count))
        for start, stop in batches(bags.offsets, max(_CELLS_PER_CALL // max(count, width), 1)):
            offsets = bags.offsets[start : stop + 1]
            rows = self._standardised([values[offsets[0] : offsets[-1]] for values in columns])
            near = rows @ (self.rows.T * (2 / width))
            near -= (rows * rows).sum(axis=1, keepdims=True) / width
            near -= (self.rows * self.rows).sum(axis=1) / width
            _pool(np.exp(near, out=near), offsets - offsets[0], *pooled[:, start:stop])
        return [
            (f"{name}_similarity({self.table}, prototype {place})", values[:, place])
            for name, values in zip(("max", "mean"), pooled, strict=True)
            for place in range(count)
        ]

    def _standardised(self, columns: list[np.ndarray]) -> np.ndarray:
        rows = (np.array(columns).T - self.means) / self.scales
        rows[np.isnan(rows)] = 0
        return rows.clip(-_CLIP, _CLIP, out=rows)


def _mean_and_scale(values: np.ndarray) -> tuple[float, float]:
    present = values[~np.isnan(values)]
    return present.mean(), present.std() or 1.0


@kernel
def _pool(near: np.ndarray, offsets: np.ndarray, greatest: np.ndarray, mean: np.ndarray) -> None:
    for record in range(len(offsets) - 1):
        share = 1 / max(offsets[record + 1] - offsets[record], 1)
        for row in range(offsets[record], offsets[record + 1]):
            for place in range(near.shape[1]):
                greatest[record, place] = max(greatest[record, place], near[row, place])
                mean[record, place] += near[row, place] * share
