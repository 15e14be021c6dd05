"""An Arrow table of itemsets or rules as a pandas frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tallyfold.itemsets.transactions import Transactions
from tallyfold.itemsets.vocabulary import tuples

if TYPE_CHECKING:
    import pandas as pd


def as_frame(table: pa.Table, as_tuples: bool) -> pd.DataFrame:
    """List columns stay Arrow lists, which costs nothing, unless `as_tuples`."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_nested(column.type):
            columns[name] = column.to_numpy().copy()
        elif as_tuples:
            sets = Transactions.from_lists(column.combine_chunks())
            columns[name] = tuples(sets.offsets, sets.items, sets.vocabulary)
        else:
            columns[name] = pd.arrays.ArrowExtensionArray(column)
    return pd.DataFrame(columns, copy=False)
