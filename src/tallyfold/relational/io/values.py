"""Turning a file's text columns into numbers, booleans and dates, without ever guessing.

A column is converted only if every value fits. Where two readings fit, as for 1.234 or 01/02/2024,
the file's other columns may settle it. If they do not, the user must.
"""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tallyfold.common.errors import InputError

CHOICES = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first")}

# These mean "no value" only among numbers, booleans or dates. Among text, NA is Namibia.
_BLANK = r"(?i)^(na|#?n/a|n\.a\.|nan|nat|null|none|\\n|[-–—?.]|[+-]?inf(inity)?|#[a-z/0]+[!?])?$"
_TRUTHS = [
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("t", "f"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
]
_STRAY_SHARE = 0.1
_CODE = r"^(0\d+|\d{16,})$"  # A number would lose its zeros or its last digits.
_GROUP = r"[ '\x{2019}\x{a0}\x{202f}\x{2009}]"
_CURRENCY = r"[ \x{a0}\x{202f}]*([$€£¥₹]|USD|EUR|GBP|CHF)[ \x{a0}\x{202f}]*"
_NUMBER = (
    r"^[+-]?((\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})({mark}\d*)?|{mark}\d+)"
    r"([eE][+-]?\d{{1,3}})?$"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = "(?:sept|{})\\.?".format("|".join(f"{name}|{name[:3]}" for name in _MONTHS.split()))
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DAY_AND_MONTH = rf"(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH}[- ]{_DAY},?[- /])"
_TIME = r"((,? +|T)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?( ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?))?)?$"
_YEAR_FIRST = rf"(?i)^\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
_YEAR_LAST = rf"(?i)^(\d\d?[-/]\d\d?[-/](\d\d)?|\d\d?\. ?\d\d?\. ?\d\d|\d\d\.\d\d\.)\d\d{_TIME}"
_NAMED = rf"(?i)^{_DAY_AND_MONTH}([12]\d)?\d\d{_TIME}"
_DAY_MONTH_YEAR = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})"
_ZONE = r"(?i):\d\d([.,]\d+)? ?([ap]m)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"


@dataclass(frozen=True)
class _Readings:
    """The ways to read a column's distinct values, `text`.

    `option` is the one that chooses among them, "decimal" or "dates". `values` has the converted
    values for each of its choices that fits the whole column.
    """

    option: str
    values: dict[str, pa.Array]
    text: pa.Array

    def differing(self) -> str | None:
        """A value that the readings disagree on, if there is one."""
        first, *others = self.values.values()
        if not others or first.equals(others[0]):
            return None
        return self.text.filter(pc.not_equal(first, others[0]))[0].as_py()


def typed_table(
    table: pa.Table,
    source: object,
    keep_text: Collection[str] = (),
    *,
    decimal: str | None = None,
    dates: str | None = None,
    usual_decimal: str | None = None,
) -> pa.Table:
    """Convert each text column that is not in `keep_text`.

    `usual_decimal` settles 1.234 where the format itself writes a point, as a workbook does.
    """
    chosen = {"decimal": decimal, "dates": dates}
    for option, choice in chosen.items():
        if choice is not None and choice not in CHOICES[option]:
            raise InputError(f"{option} must be {' or '.join(CHOICES[option])}, not {choice!r}.")
    found: dict[int, tuple[pa.Array, _Readings]] = {}
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name not in keep_text and column.type in (pa.string(), pa.large_string()):
            encoded = column.combine_chunks().dictionary_encode()
            text = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
            if readings := _read(text, f"{source}, column {name!r}"):
                found[place] = encoded.indices, readings

    for place, (rows, readings) in found.items():
        option, name = readings.option, table.column_names[place]
        choice = chosen.get(option)
        if choice is not None and choice not in readings.values:
            other = next(iter(readings.values))
            raise InputError(
                f"{source}, column {name!r} fits only --{option} {other}, not {choice}."
            )
        if choice is None and (example := readings.differing()) is not None:
            sure = [r for _, r in found.values() if r.option == option and len(r.values) == 1]
            evidence = {next(iter(r.values)) for r in sure}
            choice = usual_decimal if option == "decimal" else None
            choice = evidence.pop() if choice is None and len(evidence) == 1 else choice
            if choice is None:
                first, second = CHOICES[option]
                raise InputError(
                    f"{source}, column {name!r}: {example!r} can be read in two ways. "
                    f"Settle it with --{option} {first} or --{option} {second}."
                )
        values = readings.values[choice or next(iter(readings.values))]
        table = table.set_column(place, name, values.take(rows))
    return table


def whole_number_keys(keys: pa.ChunkedArray) -> pa.ChunkedArray:
    """Read 7.0 as 7, if all keys end so. pandas writes integers so if one is missing."""
    if keys.type not in (pa.string(), pa.large_string()):
        return keys
    ending = r"^(-?\d+)[.,]0+$"
    if all(pc.all(_matches(part, ending)).as_py() for part in (keys.drop_null()[:100], keys)):
        return pc.replace_substring_regex(keys, ending, r"\1")
    return keys


def _read(text: pa.Array, where: str) -> _Readings | None:
    text = pc.if_else(_matches(text, _BLANK), None, text)
    if text.null_count == len(text):
        return None
    return _booleans(text) or _numbers(text, where) or _dates(text, where)


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def _fits(fitting: pa.Array, text: pa.Array, kind: str, where: str) -> bool:
    """Whether all values fit.

    If only a few do not, that is an error. Otherwise a typing mistake would turn a column of
    numbers into categories.
    """
    strays = text.filter(pc.invert(fitting))
    if 0 < len(strays) <= _STRAY_SHARE * (len(text) - text.null_count):
        raise InputError(
            f"{where} holds {kind}, but also {strays[0].as_py()[:40]!r}. Correct or empty that "
            "cell, or list the column under --nominal or --ignore."
        )
    return len(strays) == 0


def _booleans(text: pa.Array) -> _Readings | None:
    if len(text) > 100:
        return None
    lower = pc.utf8_lower(text)
    words = set(lower.drop_null().to_pylist())
    for true, false in _TRUTHS:
        if words <= {true, false}:
            return _Readings("", {"": pc.equal(lower, true)}, text)
    return None


def _numbers(text: pa.Array, where: str) -> _Readings | None:
    if pc.any(_matches(text, _CODE)).as_py():
        return None
    bare, percent = text, None
    if pc.any(_matches(text, r"[$€£¥₹−%(]|USD|EUR|GBP|CHF|-$")).as_py():
        percent = pc.ends_with(text, "%")
        bare = pc.replace_substring_regex(text, rf"{_CURRENCY}|[ \x{{a0}}\x{{202f}}]*%$", "")
        bare = pc.replace_substring_regex(
            pc.replace_substring(bare, "−", "-"), r"^\((.*)\)$", r"-\1"
        )
        bare = pc.replace_substring_regex(bare, r"^(.*)-$", r"-\1")
    values, fitting = {}, []
    for choice, mark, other in (("point", ".", ","), ("comma", ",", ".")):
        group = f"({re.escape(other)}|{_GROUP})"
        fitting.append(_matches(bare, _NUMBER.format(group=group, mark=re.escape(mark))))
        if pc.all(fitting[-1]).as_py():
            plain = pc.replace_substring(pc.replace_substring_regex(bare, group, ""), mark, ".")
            numbers = plain.cast(pa.float64())
            values[choice] = (
                numbers
                if percent is None
                else pc.if_else(percent, pc.divide(numbers, 100), numbers)
            )
    if values:
        return _Readings("decimal", values, text)
    if _fits(pc.or_(*fitting), text, "numbers", where):
        one, other = (text.filter(pc.invert(fits))[0].as_py() for fits in fitting)
        raise InputError(
            f"{where} mixes decimal marks, as in {one!r} and {other!r}. Write them one way, or "
            "list the column under --nominal."
        )
    return None


def _dates(text: pa.Array, where: str) -> _Readings | None:
    year_last = _matches(text, _YEAR_LAST)
    shaped = pc.or_(pc.or_(_matches(text, _YEAR_FIRST), year_last), _matches(text, _NAMED))
    if not _fits(shaped, text, "dates", where):
        return None
    zones = set(_matches(text, _ZONE).drop_null().unique().to_pylist())
    if len(zones) > 1:
        raise InputError(f"{where} has times with and without a time zone. Write them one way.")
    ordered, full = pc.any(year_last).as_py(), _with_centuries(text)
    values, failures = {}, []
    for choice, order in zip(CHOICES["dates"], (r"\3-\2-\1", r"\3-\1-\2"), strict=True):
        stamps = _timestamps(pc.replace_substring_regex(full, _DAY_MONTH_YEAR, order))
        failed = text.filter(pc.is_null(stamps)).drop_null()
        if len(failed):
            failures.append(failed)
        else:
            values[choice] = stamps.cast(pa.timestamp("us", "UTC" if True in zones else None))
        if not ordered:
            break
    if not values:
        raise InputError(
            f"{where}: {min(failures, key=len)[0].as_py()!r} is not a date in the way that the "
            "others are. Correct it, or list the column under --nominal or --ignore."
        )
    return _Readings("dates" if ordered else "", values, text)


def _with_centuries(text: pa.Array) -> pa.Array:
    """Two-digit years are 1969 to 2068, as in POSIX."""
    before = rf"(?i)^(\d\d?[-/.] ?\d\d?[-/.] ?|{_DAY_AND_MONTH})"
    for years, century in ((r"69|[7-9]\d", 19), (r"\d\d", 20)):
        text = pc.replace_substring_regex(
            text, rf"{before}({years})($|[^\d:])", rf"\1{century}\2\3"
        )
    return text


def _timestamps(text: pa.Array) -> pa.Array:
    """Null where the text is no date. Only what is not ISO 8601 takes the slow, general parser."""
    cells = pd.Series(text.to_pandas(), dtype=object)
    stamps = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The general parser would read 2024-13-01 as the 13th of January.
    hopeless = _matches(text, r"^\d{4}\D(1[3-9]|[2-9]\d)").fill_null(True)
    rest = stamps.isna() & ~np.asarray(hopeless)
    if rest.any():
        with warnings.catch_warnings(action="ignore"):
            stamps[rest] = pd.to_datetime(cells[rest], format="mixed", errors="coerce", utc=True)
    return pa.array(stamps)
