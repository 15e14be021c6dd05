"""Checks on the options that several stages take."""

from collections.abc import Collection
from numbers import Integral, Real

from tallyfold.common.errors import InputError


def whole(name: str, value: object, low: int, high: int | None = None, other: str = "") -> int:
    """`value` as an integer in range. `other` names what else the option would accept."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}{other}, not {value!r}.")


def between(name: str, value: object, low: float, high: float = float("inf")) -> float:
    if isinstance(value, Real) and low <= float(value) <= high and float(value) != float("inf"):
        return float(value)
    span = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
    raise InputError(f"{name} must be a number {span}, not {value!r}.")


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
