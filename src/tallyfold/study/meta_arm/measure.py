"""Runs every algorithm on one set of sites, and checks that they agree."""

import gc
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from time import perf_counter
from typing import Any, Self, TypeVar

from tallyfold.common.errors import InputError, LimitError
from tallyfold.itemsets.coordinator import Coordinator
from tallyfold.itemsets.generators import quest
from tallyfold.itemsets.merges import MERGES
from tallyfold.itemsets.sites import Site
from tallyfold.itemsets.transactions import Transactions
from tallyfold.study.store import Row

Result = TypeVar("Result")


@dataclass(frozen=True)
class Bench:
    """How runs are made, whatever their data."""

    algorithms: tuple[str, ...]
    miner: str
    threads: int

    @classmethod
    def configured(cls, settings: Mapping[str, Any], cores: int) -> Self:
        names = settings["algorithms"] or list(MERGES)
        if unknown := [name for name in names if name not in MERGES]:
            raise InputError(f"meta_arm.algorithms: {unknown[0]!r} is not in {', '.join(MERGES)}.")
        return cls(tuple(names), settings["miner"], min(cores, settings["threads"]))

    def site(self, transactions: Transactions) -> Site:
        """With its P-tree built: the thesis stores its data so, and no algorithm pays for it."""
        site = Site(transactions, miner=self.miner)
        site.prepare()
        return site

    def measure(self, sites: Sequence[Site], support: float, order: str) -> list[Row]:
        """A tidy row per algorithm. They run one at a time, shuffled with `order` as the seed."""
        _warm_up(self)
        return _measure(self, sites, support, order)

    def not_run(self, reason: str) -> list[Row]:
        return [_row(name, "not run", reason) for name in self.algorithms]


@cache
def _warm_up(bench: Bench) -> None:
    """Compile or load every kernel, and start the threads, before anything is timed."""
    for items in (20, 1000):
        drawn = [
            quest(3000, items=items, length=5, patterns=50, site=s, skew=0.5) for s in range(3)
        ]
        _measure(bench, [bench.site(baskets) for baskets in drawn], 0.005, "warm-up")


def _measure(bench: Bench, sites: Sequence[Site], support: float, order: str) -> list[Row]:
    coordinator = Coordinator(sites, min_support=support, threads=bench.threads)
    local, local_seconds = None, 0.0
    if any(MERGES[name].uses_local_trees for name in bench.algorithms):
        local, local_seconds = _timed(coordinator.mine_locally)
    rows, reference = {}, None
    for name in random.Random(order).sample(bench.algorithms, len(bench.algorithms)):
        uses_trees = MERGES[name].uses_local_trees
        if uses_trees and isinstance(local, LimitError):
            rows[name] = _row(name, "refused", str(local))
            continue
        found, seconds = _timed(partial(coordinator.merge, name))
        if isinstance(found, LimitError):
            rows[name] = _row(name, "refused", str(found))
            continue
        reference = reference or (name, found)
        if found != reference[1]:
            raise RuntimeError(f"{name} and {reference[0]} found different itemsets on {order}.")
        before = local_seconds if uses_trees else 0.0
        rows[name] = (
            _row(name, "ok")
            | {"itemsets": len(found), "levels": int(found.lengths.max(initial=0))}
            | asdict(found.traffic)
            | {"local_seconds": before, "merge_seconds": seconds, "total_seconds": before + seconds}
        )
    return [rows[name] for name in bench.algorithms]


def _row(name: str, status: str, reason: str | None = None) -> Row:
    return {"algorithm": name, "label": MERGES[name].label, "status": status, "reason": reason}


def _timed(work: Callable[[], Result]) -> tuple[Result | LimitError, float]:
    gc.disable()  # Or a collection would be charged to whichever algorithm it fell in.
    start = perf_counter()
    try:
        return work(), perf_counter() - start
    except LimitError as refusal:
        return refusal.with_traceback(None), perf_counter() - start
    finally:
        gc.enable()
