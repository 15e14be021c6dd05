"""The points at which the algorithms are run: a base point, and one sweep per setting."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Point:
    generator: str
    sources: int
    records: int  # Per source, on average.
    items: int
    support: float
    skew: float
    imbalance: float  # The largest source's records over the smallest's.
    length: float
    patterns: int
    pattern_length: float


def base_point(settings: Mapping[str, Any], generator: str) -> Point:
    return Point(generator, **{key: _typed(key, value) for key, value in settings["base"].items()})


def sweeps(settings: Mapping[str, Any], generator: str) -> dict[str, list[Point]]:
    """Each swept setting's points in rising order, the base point among them."""
    base = base_point(settings, generator)
    return {
        key: [
            replace(base, **{key: _typed(key, value)})
            for value in sorted({*values, getattr(base, key)})
        ]
        for key, values in settings["sweeps"].items()
        if values
    }


def points(settings: Mapping[str, Any], generator: str) -> dict[Point, str]:
    """Every distinct point, with its name in the runs: "base", "sources=5" and so on."""
    named = {base_point(settings, generator): "base"}
    for key, swept in sweeps(settings, generator).items():
        for point in swept:
            named.setdefault(point, f"{key}={getattr(point, key):.12g}")
    return named


def _typed(key: str, value: float) -> Any:
    """The value in its field's type, so that a column has one type whether 1 or 1.0 was written."""
    return Point.__annotations__[key](value)
