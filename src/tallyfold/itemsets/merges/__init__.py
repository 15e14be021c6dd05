"""The merges, by name. A new one is a function of a `Coordinator`, and a line here."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tallyfold.itemsets.merges.bounded import bounded
from tallyfold.itemsets.merges.coordinator import Coordinator
from tallyfold.itemsets.merges.thesis import bench_mark, merge_trees
from tallyfold.itemsets.query import UNLIMITED
from tallyfold.itemsets.tfp.ttree import CountedTree


class Merge(NamedTuple):
    run: Callable[[Coordinator], CountedTree]
    label: str
    uses_local_trees: bool  # Whether the sites must mine their own T-trees first.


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
