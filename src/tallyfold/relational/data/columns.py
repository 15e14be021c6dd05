"""Typed columns, and the one rule by which keys and categories are compared.

Values are equal when their text is equal, and a whole number is written in plain digits. So 1,
1.0 and "1" are one key, and "007" is not 7.
"""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from tallyfold.common.errors import InputError

Kind = Literal["numeric", "boolean", "date", "nominal"]
Content = Literal["numbers", "booleans", "dates", "durations", "categories", "nothing"]

MICROSECONDS_PER_DAY = 86_400e6
_ID_NAME = re.compile(r"(^|[_ .-])(?i:id|key)$|[a-z]I[dD]$")
# pandas' names for what a column holds, and ours. Anything else is taken for categories.
_CONTENTS: dict[str, Content] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "numbers"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "dates"),
    **dict.fromkeys(("timedelta64", "timedelta"), "durations"),
    "boolean": "booleans",
}


@dataclass(frozen=True, eq=False)
class Column:
    """Nominal values are int32 positions in `levels`, or -1. Others are float64, or NaN.

    A date is in days since 1970. A column that was worked out from another column or from a child
    table, as the month of a date is, names that as its `source`.
    """

    name: str
    kind: Kind
    values: np.ndarray
    levels: pa.Array | None = None
    source: str | None = None

    def take(self, rows: np.ndarray) -> "Column":
        return Column(self.name, self.kind, self.values.take(rows), self.levels, self.source)

    def as_nominal(self) -> "Column":
        if self.kind == "nominal":
            return self
        series = pd.Series(self.values, name=self.name)
        codes, levels = factorize(series.astype("boolean") if self.kind == "boolean" else series)
        return replace(self, kind="nominal", values=codes, levels=levels)


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def content_of(series: pd.Series, name: str) -> Content:
    """What a column holds. Every estimator types its columns by this."""
    if series.dtype.kind in "iuf":
        return "numbers"
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "categories"
    if series.isna().all():
        return "nothing"
    inferred = types.infer_dtype(series.dropna() if series.dtype == object else series)
    if inferred == "complex":
        raise InputError(f"Complex data not supported: leave out column {name!r}.")
    return _CONTENTS.get(inferred, "categories")


def encode(series: pd.Series, name: str, measure: bool = False) -> Column:
    """Type a column by its dtype. Infinities count as missing, and a duration is in days.

    A product_id is a category even when it is written in digits, unless declared a `measure`.
    """
    content = content_of(series, name)
    if measure or not named_like_id(name):
        if content == "nothing":
            return Column(name, "numeric", np.full(len(series), np.nan))
        if content in ("numbers", "booleans"):
            values = series.where(series.notna(), np.nan) if series.dtype == object else series
            numbers = values.to_numpy(np.float64, na_value=np.nan)
            if np.isinf(numbers).any():
                numbers = np.where(np.isinf(numbers), np.nan, numbers)
            return Column(name, "boolean" if content == "booleans" else "numeric", numbers)
        if content == "dates":
            return Column(name, "date", encode_times(series, name)[0] / MICROSECONDS_PER_DAY)
        if content == "durations":
            days = pd.to_timedelta(series) / pd.Timedelta(days=1)
            return Column(name, "numeric", days.to_numpy(np.float64, na_value=np.nan))
    return Column(name, "nominal", *factorize(series))


def encode_times(series: pd.Series, name: str) -> tuple[np.ndarray, str]:
    """Times as float64, with dates in microseconds. Also their kind, in words for a message.

    Only times of the same kind can be compared.
    """
    content = content_of(series, name)
    if content in ("numbers", "nothing"):
        return encode(series, name, measure=True).values, "numbers"
    if content != "dates":
        raise InputError(f"{name!r} must hold dates or numbers. Convert it with pd.to_datetime.")
    zoned = getattr(series.dropna().iloc[0], "tzinfo", None) is not None
    stamps = pd.DatetimeIndex(pd.to_datetime(series, utc=True, cache=False)).as_unit("us")
    clock = "dates with a time zone" if zoned else "dates without a time zone"
    return np.where(stamps.isna(), np.nan, stamps.asi8), clock


def factorize(series: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each value's position among the distinct values (-1 if missing), and those values.

    Integers stay integers, since that is the same as comparing their digits and much faster.
    """
    if isinstance(series.dtype, np.dtype) and series.dtype.kind == "i" and len(series):
        whole = series.to_numpy(np.int64)
        low, high = int(whole.min()), int(whole.max())
        if high - low < 4 * len(whole):  # Close enough together to do without a hash table.
            shifted, present = whole - low, np.zeros(high - low + 1, bool)
            present[shifted] = True
            places = np.cumsum(present, dtype=np.int32) - 1
            return places.take(shifted), pa.array(np.flatnonzero(present) + low)
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, pa.ArrowNotImplementedError):
        raise InputError(
            f"Column {series.name!r} holds lists or other containers. Leave it out, or make it "
            "a child table with one row per element."
        ) from None
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories.take(distinct.codes)
    content = types.infer_dtype(distinct)
    if types.is_signed_integer_dtype(distinct.dtype):
        return codes.astype(np.int32), pa.array(distinct.to_numpy(np.int64))
    if content == "string":
        levels = pa.array(distinct).cast(pa.large_string())
        if isinstance(levels, pa.ChunkedArray):
            levels = levels.combine_chunks()
        return codes.astype(np.int32), levels
    merged = pa.array([_text(value) for value in distinct], pa.large_string()).dictionary_encode()
    return recode(codes, merged.indices.to_numpy()), merged.dictionary


def factorize_keys(series: pd.Series, table: str) -> tuple[np.ndarray, pa.Array]:
    if types.is_float_dtype(series.dtype):
        exact_below = 2.0**24 if series.dtype.itemsize == 4 else 2.0**53
        if (series.abs() > exact_below).any():
            raise InputError(
                f"Key {series.name!r} of {table} is stored as floats too large to keep every "
                "digit. Read it as text or as integers."
            )
    return factorize(series)


def unique_keys(series: pd.Series, table: str) -> pa.Array:
    """The keys of a table that must have exactly one per row."""
    codes, keys = factorize_keys(series, table)
    if (codes < 0).any():
        raise InputError(
            f"Key {series.name!r} is missing in {(codes < 0).sum():,} of the rows of {table}."
        )
    if len(keys) < len(codes):
        repeated = keys[int(np.argmax(np.bincount(codes) > 1))].as_py()
        raise InputError(
            f"Key {series.name!r} of {table} repeats: {repeated!r} is in more than one row. "
            "Keep one row per key."
        )
    return keys.take(codes)


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value is in `among`, or -1."""
    if values.type != among.type:
        values, among = values.cast(pa.large_string()), among.cast(pa.large_string())
    return pc.index_in(values, among).fill_null(-1).to_numpy()


def recode(codes: np.ndarray, new: np.ndarray, missing: int = -1) -> np.ndarray:
    """`new[code]`, and `missing` for the code -1."""
    return np.append(new, missing).astype(np.int32).take(codes)


def _text(value: object) -> str:
    if isinstance(value, float | np.floating | Decimal) and float(value).is_integer():
        return str(int(value))
    return str(value)
