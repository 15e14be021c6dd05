"""Target records with the child rows that belong to each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tallyfold.relational.data.columns import Column


@dataclass(frozen=True, eq=False)
class Bags:
    """One child table as a bag of rows for each record: record i has offsets[i] : offsets[i + 1].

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
    """`target` is the target table without its key and cut-off.

    `cutoffs` are plain numbers or, if `dated_cutoffs`, microseconds since 1970.
    """

    target: pd.DataFrame
    tables: dict[str, Bags]
    cutoffs: np.ndarray | None = None
    dated_cutoffs: bool = False

    def __len__(self) -> int:
        return len(self.target)

    def take(self, records: np.ndarray) -> "Records":
        """The records at these positions. Nothing of any other record's rows is carried along."""
        records = np.asarray(records, np.int64)
        return Records(
            self.target.iloc[records].reset_index(drop=True),
            {name: bags.take(records) for name, bags in self.tables.items()},
            None if self.cutoffs is None else self.cutoffs[records],
            self.dated_cutoffs,
        )


def batches(offsets: np.ndarray, rows: int) -> list[tuple[int, int]]:
    """(start, stop) of batches of records with about `rows` rows each.

    A kernel is called on one batch at a time, so that Ctrl-C gets through between the calls.
    """
    cuts = np.searchsorted(offsets, np.arange(rows, offsets[-1], rows))
    edges = sorted({0, *cuts.tolist(), len(offsets) - 1})
    return list(pairwise(edges))
