"""Target records with the child rows that belong to each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tallyfold.relational.columns import Column


@dataclass(frozen=True, eq=False)
class Bags:
    """One table's rows in record order: record i has rows offsets[i] to offsets[i + 1].

    `measures` names the columns that the user has declared not to be ids.
    """

    name: str
    offsets: np.ndarray
    columns: dict[str, Column]
    measures: frozenset[str] = frozenset()

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, records: np.ndarray) -> "Bags":
        sizes = self.sizes[records]
        offsets = np.concatenate(([0], np.cumsum(sizes)))
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[:-1][records] - offsets[:-1], sizes)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Bags(self.name, offsets, columns, self.measures)


@dataclass(frozen=True, eq=False)
class Records:
    """`own` is the target table without its key and cut-off. Cut-offs are as `moments` gives."""

    own: pd.DataFrame
    tables: dict[str, Bags]
    cutoffs: np.ndarray | None = None
    dated_cutoffs: bool = False

    def __len__(self) -> int:
        return len(self.own)

    def take(self, records: np.ndarray) -> "Records":
        """The records at these positions. Nothing of any other record's rows is carried along."""
        records = np.asarray(records, np.int64)
        return Records(
            self.own.iloc[records].reset_index(drop=True),
            {name: bags.take(records) for name, bags in self.tables.items()},
            None if self.cutoffs is None else self.cutoffs[records],
            self.dated_cutoffs,
        )


def spans(offsets: np.ndarray, rows: int) -> list[tuple[int, int]]:
    """Runs of records that hold about `rows` rows each, so that no kernel call is long."""
    cuts = np.searchsorted(offsets, np.arange(rows, offsets[-1], rows))
    edges = sorted({0, *cuts.tolist(), len(offsets) - 1})
    return list(pairwise(edges))
