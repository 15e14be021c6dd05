"""Reads ground Prolog facts, as in `atm(d1,d1_1,c,22,-0.117).` and `:- active(d116).`"""

import re
from typing import NamedTuple

from tallyfold.common.errors import InputError

Argument = str | int | float

_NAME = r"[a-z]\w*+"
_ARGUMENT = rf"(?:{_NAME}|-?\d{{1,18}}(?:\.\d++(?:[eE][+-]?\d{{1,2}})?)?)"
_FACT = re.compile(
    rf"(:-\s*+)?({_NAME})\(\s*+({_ARGUMENT}(?:\s*+,\s*+{_ARGUMENT})*+)\s*+\)\s*+\.(?=[\s%]|\Z)",
    re.ASCII,
)
_GAP = re.compile(r"(?:\s++|%[^\r\n]*+|/\*.*?\*/)*+", re.ASCII | re.DOTALL)


class Fact(NamedTuple):
    """`holds` is false for a negative example, which is written `:- fact.`"""

    predicate: str
    arguments: tuple[Argument, ...]
    holds: bool


def parse_facts(text: str, source: str) -> list[Fact]:
    """Every fact of `text`. Anything else but comments is an error, never skipped."""
    facts = []
    at = _past_gap(text, 0)
    while at < len(text):
        match = _FACT.match(text, at)
        if not match:
            line, shown = text.count("\n", 0, at) + 1, text[at : at + 40].partition("\n")[0]
            raise InputError(f"{source}, line {line}: {shown!r} is not a fact like atom(a, 1).")
        negated, predicate, arguments = match.groups()
        values = tuple(_value(word.strip()) for word in arguments.split(","))
        facts.append(Fact(predicate, values, holds=not negated))
        at = _past_gap(text, match.end())
    return facts


def _past_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _value(word: str) -> Argument:
    if word[0].isalpha():
        return word
    return float(word) if "." in word else int(word)
