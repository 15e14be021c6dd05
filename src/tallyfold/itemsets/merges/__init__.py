"""The merges, by name. A new one is a function of a `Coordinator`, and a line here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tallyfold.common.errors import InputError
from tallyfold.itemsets.merges.bounded import bounded
from tallyfold.itemsets.merges.thesis import bench_mark, merge_trees
from tallyfold.itemsets.query import UNLIMITED
from tallyfold.itemsets.ttree import Tallies

if TYPE_CHECKING:
    from tallyfold.itemsets.coordinator import Coordinator


class Merge(NamedTuple):
    run: Callable[[Coordinator], Tallies]
    label: str
    uses_local_trees: bool


MERGES = {
    "benchmark": Merge(bench_mark, "Bench mark", False),
    "brute-force": Merge(partial(merge_trees, apriori_levels=0), "Brute Force", True),
    "apriori": Merge(partial(merge_trees, apriori_levels=UNLIMITED), "Apriori", True),
    "apriori-literal": Merge(
        partial(merge_trees, apriori_levels=UNLIMITED, literal=True), "Apriori (literal)", True
    ),
    "hybrid-1": Merge(partial(merge_trees, apriori_levels=1), "Hybrid 1", True),
    "hybrid-2": Merge(partial(merge_trees, apriori_levels=2), "Hybrid 2", True),
    "bounded": Merge(bounded, "Bounded", False),
}


def merge_named(algorithm: str) -> Merge:
    if algorithm not in MERGES:
        raise InputError(f"algorithm is one of {', '.join(MERGES)}, not {algorithm!r}.")
    return MERGES[algorithm]
