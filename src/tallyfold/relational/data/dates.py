"""What a date column turns into: its calendar parts and, given a cut-off, its age."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tallyfold.relational.data.columns import MICROSECONDS_PER_DAY, Column, recode

_PARTS = {"year": "year", "month": "month", "day": "day", "weekday": "day_of_week"}


def date_columns(column: Column, cutoffs: np.ndarray | None) -> list[Column]:
    """The column, then its parts. `cutoffs` has each row's cut-off, in microseconds.

    A date after the cut-off, such as an earlier order's later delivery, was not yet known, so it
    becomes missing. The others become days before the cut-off, comparable between records.
    """
    days = column.values
    if cutoffs is None:
        first = column
    else:
        age = cutoffs / MICROSECONDS_PER_DAY - days
        age[age < 0] = np.nan
        days = np.where(np.isnan(age), np.nan, days)
        first = Column(f"days_since({column.name})", "numeric", age)
    codes, distinct = pd.factorize(np.floor(days))
    calendar = pd.DatetimeIndex(distinct.astype(np.int64).astype("datetime64[D]"))
    columns = [first]
    for part, field in _PARTS.items():
        places, levels = pd.factorize(getattr(calendar, field).to_numpy(np.int64))
        values = recode(codes, places)
        columns.append(
            Column(f"{part}({column.name})", "nominal", values, pa.array(levels), first.name)
        )
    return columns
