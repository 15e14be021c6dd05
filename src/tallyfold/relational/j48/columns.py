"""A user's column as a J48 attribute: to the kernels' numbers, and back to the user's words."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tallyfold.common.errors import InputError
from tallyfold.relational.data.columns import content_of
from tallyfold.relational.j48.nodes import Floats
from tallyfold.relational.j48.tree import UNSEEN

_EPOCH, _SECOND = pd.Timestamp(0, unit="s", tz="UTC"), pd.Timedelta(1, "s").as_unit("s")
# C4.5 takes values within 1e-5 as equal, which would hide a column measured in tiny units. So a
# column with a smaller range than this is doubled, `doublings` times, until its range is about 1.
_TINY_SPREAD = 0.01


@dataclass(frozen=True)
class Nominal:
    name: str
    values: pd.Index
    doublings = 0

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
        now = content_of(column.astype(object) if column.dtype == "category" else column, self.name)
        if now != self.holds:
            raise InputError(
                f"Column {self.name!r} held {self.holds} in training, and now holds {now}. "
                "Convert it before predicting."
            )
        if self.holds == "dates":
            column = (pd.to_datetime(column, utc=True) - _EPOCH) / _SECOND
        elif self.holds == "durations":
            column = pd.to_timedelta(column) / _SECOND
        return column.to_numpy(np.float64, na_value=np.nan)

    def condition(self, branch: int, threshold: float) -> str:
        number = math.ldexp(threshold, -self.doublings)
        shown = f"{number:.12g}"
        if self.holds == "dates":
            shown = str(pd.Timestamp(number, unit="s").round("us")).removesuffix(" 00:00:00")
        elif self.holds == "durations":
            shown = str(pd.Timedelta(seconds=number))
        return f"{self.name} {'>' if branch else '<='} {shown}"


Attribute = Nominal | Numeric


def _plain_numbers(table: pd.DataFrame) -> list[bool]:
    """Which columns are plain numbers. They are converted together, which is far faster."""
    return [isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in table.dtypes]


def _attribute(name: str, column: pd.Series, nominal: bool) -> Attribute:
    if column.dtype == "category" and len(column.cat.categories):
        return Nominal(name, column.cat.categories.astype(object))
    holds = content_of(column, name)
    if holds in ("numbers", "dates", "durations") and not nominal:
        return Numeric(name, holds)
    try:
        return Nominal(name, pd.Index(pd.factorize(column, sort=True)[1], dtype=object))
    except TypeError:
        raise TypeError(
            f"Column {name!r}: each argument must be a string, a number, a date or a boolean."
        ) from None


def describe(table: pd.DataFrame, nominal: Collection[int] = ()) -> list[Attribute]:
    """The attributes that a training table's columns stand for."""
    attributes = [
        Numeric(str(name), "numbers")
        if plain and i not in nominal
        else _attribute(str(name), table.iloc[:, i], i in nominal)
        for i, (name, plain) in enumerate(zip(table.columns, _plain_numbers(table), strict=True))
    ]
    values = encode(attributes, table)
    half_spreads = np.fmax.reduce(values) / 2 - np.fmin.reduce(values) / 2
    for i, attribute in enumerate(attributes):
        if np.isnan(half_spreads[i]):
            # Nothing can be learnt from an empty column, so it may hold anything later.
            attributes[i] = Nominal(attribute.name, pd.Index([None], dtype=object))
        elif isinstance(attribute, Numeric) and 0 < half_spreads[i] < _TINY_SPREAD / 2:
            attributes[i] = replace(attribute, doublings=-math.frexp(half_spreads[i])[1])
    return attributes


def encode(attributes: Sequence[Attribute], table: pd.DataFrame) -> Floats:
    """The table as float64[rows, attributes], which `tree.Cases` takes."""
    numbers = [isinstance(each, Numeric) and each.holds == "numbers" for each in attributes]
    together = np.array(numbers, bool) & np.array(_plain_numbers(table), bool)
    values = np.empty(table.shape, order="F")
    if together.any():
        values[:, together] = table.iloc[:, together].to_numpy(np.float64)
    for i in np.flatnonzero(~together).tolist():
        values[:, i] = attributes[i].encode(table.iloc[:, i])
    if (infinite := np.isinf(values).any(axis=0)).any():
        name = attributes[int(infinite.argmax())].name
        raise InputError(f"Column {name!r} holds infinity. Replace it by NaN or a number.")
    return np.ldexp(values, np.array([each.doublings for each in attributes], np.int32), out=values)
