"""Timing every algorithm on one set of sites, and checking that they agree."""

import gc
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from time import perf_counter
from typing import Any, Self, TypeVar

import numpy as np

from tallyfold.common.errors import LimitError
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.generators import quest
from tallyfold.itemsets.merges import MERGES
from tallyfold.itemsets.merges.coordinator import Coordinator
from tallyfold.itemsets.merges.fusion import TreeWalk, union
from tallyfold.itemsets.merges.meter import Meter
from tallyfold.itemsets.sites.local import LocalSite
from tallyfold.itemsets.sites.open import site_class
from tallyfold.itemsets.sites.protocol import LocalTree
from tallyfold.itemsets.transactions import Transactions
from tallyfold.study.rows import Row

Result = TypeVar("Result")


@dataclass(frozen=True)
class Harness:
    """How runs are made, whatever their data."""

    algorithms: tuple[str, ...]
    miner: str
    threads: int

    @classmethod
    def configured(cls, settings: Mapping[str, Any], cores: int) -> Self:
        algorithms = tuple(settings["algorithms"] or MERGES)
        return cls(algorithms, settings["miner"], min(cores, settings["threads"]))

    def site(self, baskets: Transactions) -> LocalSite:
        """A site with its P-tree built. The thesis stores its data so, and that is not timed."""
        site = site_class(self.miner)(baskets)
        site.prepare()
        return site

    def measure(self, sites: Sequence[LocalSite], support: float, title: str) -> list[Row]:
        """A tidy row per algorithm. They run one at a time, in an order that `title` seeds."""
        _warm_up(self)
        return _measure(self, sites, support, title)

    def not_run(self, reason: str) -> list[Row]:
        return [self.row(name, "not run", reason) for name in self.algorithms]

    def row(self, name: str, status: str, reason: str | None = None) -> Row:
        about = {"miner": self.miner, "threads": self.threads, "algorithm": name}
        return about | {"label": MERGES[name].label, "status": status, "reason": reason}


@cache
def _warm_up(harness: Harness) -> None:
    """Compile or load every kernel, and start the threads, before anything is timed."""
    for items in (20, 1000):
        drawn = [
            quest(3000, items=items, length=5, patterns=50, site=s, skew=0.5) for s in range(3)
        ]
        _measure(harness, [harness.site(baskets) for baskets in drawn], 0.005, "warm-up")


def _measure(harness: Harness, sites: Sequence[LocalSite], support: float, title: str) -> list[Row]:
    coordinator = Coordinator(sites, min_support=support, threads=harness.threads)
    local, local_seconds = None, 0.0
    if any(MERGES[name].uses_local_trees for name in harness.algorithms):
        local, local_seconds = _timed(coordinator.mine_locally)
    rows, first = {}, None
    somewhere = _frequent_somewhere(local) if isinstance(local, list) else None
    for name in random.Random(title).sample(harness.algorithms, len(harness.algorithms)):
        uses_trees = MERGES[name].uses_local_trees
        if uses_trees and isinstance(local, LimitError):
            rows[name] = harness.row(name, "refused", str(local))
            continue
        coordinator.meter = Meter(len(sites))
        found, seconds = _timed(partial(_merge, name, coordinator))
        if isinstance(found, LimitError):
            rows[name] = harness.row(name, "refused", str(found))
            continue
        found = found.take(found.order())
        first = first or (name, found)
        if not all(map(np.array_equal, found[:3], first[1][:3])):
            raise RuntimeError(f"{name} and {first[0]} found different itemsets on {title}.")
        before = local_seconds if uses_trees else 0.0
        rows[name] = (
            harness.row(name, "ok")
            | {"itemsets": len(found.counts), "levels": int(found.lengths.max(initial=0))}
            | (_disputed(somewhere, found) if somewhere is not None else {})
            | asdict(coordinator.meter.traffic)
            | {"local_seconds": before, "merge_seconds": seconds, "total_seconds": before + seconds}
        )
    return [rows[name] for name in harness.algorithms]


def _frequent_somewhere(trees: Sequence[LocalTree]) -> list[int]:
    """For each length from 1, how many itemsets are frequent at one site or more."""
    walk, sizes = TreeWalk(trees), list[int]()
    while len(keys := union(walk.offers())):
        walk.keep(keys, 1 + sum(sizes))
        sizes.append(len(keys))
    return sizes


def _disputed(somewhere: list[int], found: Counted) -> Row:
    """How many of those are not frequent overall. Only they give a merge something to prune."""
    items, pairs = np.array([*somewhere, 0, 0][:2]) - np.bincount(found.lengths, minlength=3)[1:3]
    in_all = sum(somewhere) - len(found.counts)
    return {"disputed_items": items, "disputed_pairs": pairs, "disputed_itemsets": in_all}


def _merge(name: str, coordinator: Coordinator) -> Counted:
    return MERGES[name].run(coordinator).counted()


def _timed(work: Callable[[], Result]) -> tuple[Result | LimitError, float]:
    gc.disable()  # Or a collection would be charged to whichever algorithm it fell in.
    start = perf_counter()
    try:
        return work(), perf_counter() - start
    except LimitError as refusal:
        return refusal.with_traceback(None), perf_counter() - start
    finally:
        gc.enable()
