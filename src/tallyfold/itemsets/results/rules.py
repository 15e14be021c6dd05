"""Association rules as users get them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import pyarrow as pa

from tallyfold.common import checks
from tallyfold.itemsets.results import storage
from tallyfold.itemsets.results.conversion import as_frame

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_PLOTTED = 20_000
SIDES = ("antecedent", "consequent")
MEASURES = (
    "support", "confidence", "lift", "leverage", "conviction", "jaccard", "kulczynski", "zhang",
)  # fmt: skip


class Rules:
    """Association rules, as `Itemsets.rules` returns them.

    Each is a row with its antecedent, consequent, count, support, confidence, lift, leverage,
    conviction, jaccard, kulczynski and zhang. `rows` is the number of baskets.
    """

    def __init__(self, table: pa.Table, rows: int) -> None:
        self._table, self.rows = table, rows

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules of {self.rows:,} baskets>"

    def sorted(self, by: str = "lift", first: int | None = None) -> Rules:
        """By a measure, highest first, and then by count. `first` keeps only that many."""
        checks.one_of("The measure to sort by", by, MEASURES)
        ordered = self._table.sort_by([(by, "descending"), ("count", "descending")])
        return Rules(ordered[:first], self.rows)

    def to_arrow(self) -> pa.Table:
        """A row per rule. The antecedent and the consequent are lists of items."""
        return self._table

    def to_pandas(self, tuples: bool = False) -> pd.DataFrame:
        """As `to_arrow`. The sides stay Arrow lists, or become hashable `tuples`."""
        return as_frame(self._table, tuples)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write CSV or Parquet, as the name says."""
        storage.save(self._table, path, "rules", self.rows)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Rules:
        """Read a file that `save` or `tallyfold rules` wrote."""
        return Rules(*storage.load(path, "rules", SIDES, MEASURES))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Confidence against support, coloured by lift."""
        from tallyfold.itemsets.results.plots import plot_rules

        return plot_rules(self.sorted("lift", _PLOTTED).to_arrow(), len(self), ax)
