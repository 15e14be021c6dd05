"""The points at which the algorithms are run: a base point, sweeps from it, and a crossed grid."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

CROSSED = ("skew", "support", "items")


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
        key: [_changed(base, **{key: value}) for value in sorted({*values, getattr(base, key)})]
        for key, values in settings["sweeps"].items()
        if values
    }


def crossed(settings: Mapping[str, Any], generator: str) -> list[Point]:
    """Every combination of skew, support and items. It takes all three to make sites disagree."""
    grid, base = settings["crossed"], base_point(settings, generator)
    return [
        _changed(base, records=grid["records"], **dict(zip(CROSSED, values, strict=True)))
        for values in product(*(sorted(grid[key]) for key in CROSSED))
    ]


def points(settings: Mapping[str, Any], generator: str) -> dict[Point, str]:
    """Every distinct point, with its name in the runs: "base", "sources=5" and so on."""

    def name(point: Point, *keys: str) -> str:
        return " ".join(f"{key}={getattr(point, key):.12g}" for key in keys)

    named = {base_point(settings, generator): "base"}
    for key, swept in sweeps(settings, generator).items():
        for point in swept:
            named.setdefault(point, name(point, key))
    for point in crossed(settings, generator):
        named.setdefault(point, name(point, *CROSSED))
    return named


def _changed(point: Point, **values: float) -> Point:
    return replace(point, **{key: _typed(key, value) for key, value in values.items()})


def _typed(key: str, value: float) -> Any:
    """The value in its field's type, so that a column has one type whether 1 or 1.0 was written."""
    return Point.__annotations__[key](value)
