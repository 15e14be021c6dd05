"""A user's column as a J48 attribute: to the kernels' numbers, and back to the user's words."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tallyfold.common.errors import InputError
from tallyfold.relational.j48_kernels import Floats
from tallyfold.relational.j48_tree import UNSEEN

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}
_EPOCH, _SECOND = pd.Timestamp(0, unit="s", tz="UTC"), pd.Timedelta(1, "s").as_unit("s")
# C4.5 takes values within 1e-5 as equal, which would hide a column measured in tiny units.
_TINY_SPREAD = 0.01


@dataclass(frozen=True)
class Nominal:
    name: str
    values: pd.Index

    @property
    def arity(self) -> int:
        return len(self.values)

    def encode(self, column: pd.Series) -> Floats:
        rows, present = pd.factorize(column)
        codes = self.values.get_indexer(pd.Index(present, dtype=object))
        # A missing value is row -1, the NaN at the end.
        return np.append(np.where(codes < 0, UNSEEN, codes), np.nan)[rows]

    def condition(self, branch: int, threshold: float) -> str:
        return f"{self.name} = {self.values[branch]}"


@dataclass(frozen=True)
class Numeric:
    name: str
    holds: str  # numbers, dates or durations
    doublings: int = 0
    arity = 0

    def encode(self, column: pd.Series) -> Floats:
        if column.isna().all():
            return np.full(len(column), np.nan)
        if _holds(column.astype(object) if column.dtype == "category" else column) != self.holds:
            raise InputError(
                f"Column {self.name!r} held {self.holds} in training, and now holds "
                f"{infer_dtype(column)} values. Convert it before predicting."
            )
        if self.holds == "dates":
            column = (pd.to_datetime(column, utc=True) - _EPOCH) / _SECOND
        elif self.holds == "durations":
            column = pd.to_timedelta(column) / _SECOND
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(numbers).any():
            raise InputError(f"Column {self.name!r} holds infinity. Replace it by NaN or a number.")
        return np.ldexp(numbers, self.doublings)

    def condition(self, branch: int, threshold: float) -> str:
        number = math.ldexp(threshold, -self.doublings)
        shown = f"{number:.12g}"
        if self.holds == "dates":
            shown = str(pd.Timestamp(number, unit="s").round("us")).removesuffix(" 00:00:00")
        elif self.holds == "durations":
            shown = str(pd.Timedelta(seconds=number))
        return f"{self.name} {'>' if branch else '<='} {shown}"


Attribute = Nominal | Numeric


def _holds(column: pd.Series) -> str | None:
    found = infer_dtype(column.dropna() if column.dtype == object else column)
    kinds = {"numbers": _NUMBERS, "dates": _DATES, "durations": _DURATIONS}
    return next((kind for kind, names in kinds.items() if found in names), None)


def describe(name: str, column: pd.Series, nominal: bool = False) -> Attribute:
    """The attribute that a training column stands for."""
    if infer_dtype(column) == "complex":
        raise InputError(f"Complex data not supported: column {name!r}.")
    if column.isna().all():
        # Nothing can be learnt from it, so whatever it holds later is of no account.
        return Nominal(name, pd.Index([None], dtype=object))
    if column.dtype == "category":
        return Nominal(name, column.cat.categories.astype(object))
    holds = _holds(column)
    if nominal or holds is None:
        try:
            values = pd.factorize(column, sort=True)[1]
        except TypeError:
            raise TypeError(
                f"Column {name!r}: each argument must be a string, a number, a date or a boolean."
            ) from None
        return Nominal(name, pd.Index(values, dtype=object))
    numbers = Numeric(name, holds).encode(column)
    spread = float(np.nanmax(numbers)) - float(np.nanmin(numbers))
    return Numeric(name, holds, 1 - math.frexp(spread)[1] if 0 < spread < _TINY_SPREAD else 0)
