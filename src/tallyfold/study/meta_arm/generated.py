"""The runs on one generator's grid."""

import random
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tallyfold.common.threads import thread_map
from tallyfold.itemsets.sites import Site
from tallyfold.study.job import Job
from tallyfold.study.meta_arm.grid import Point, base_point, points
from tallyfold.study.meta_arm.measure import Bench
from tallyfold.study.meta_arm.synthetic import Partition, partitions
from tallyfold.study.store import Row


class _Sites:
    """One seed's sites. Each is built once, and let go after the last point that needs it."""

    def __init__(self, bench: Bench, base: Point, folder: Path, todo: list[Point], seed: int):
        self._bench, self._folder, self._seed = bench, folder, seed
        self._on_disk = set(partitions(base, seed))
        self._uses = Counter(part for point in todo for part in partitions(point, seed))
        self._built: dict[Partition, Site] = {}

    def measure(self, point: Point) -> list[Row]:
        parts = partitions(point, self._seed)
        new = [part for part in parts if part not in self._built]
        self._built.update(zip(new, thread_map(self._build, new, self._bench.threads), strict=True))
        self._uses.subtract(parts)
        sites = [self._built[p] if self._uses[p] else self._built.pop(p) for p in parts]
        return self._bench.measure(sites, point.support, f"{point}, seed {self._seed}")

    def _build(self, part: Partition) -> Site:
        return self._bench.site(part.read(self._folder) if part in self._on_disk else part.draw())


def main(job: Job) -> None:
    settings, store, rows = job.settings, job.store(), []
    generator, bench = settings["generator"], Bench.configured(settings, job.threads)
    base, named = base_point(settings, generator), points(settings, generator)
    for seed in range(settings["seeds"]):
        keys = {point: asdict(point) | asdict(bench) | {"seed": seed} for point in named}
        todo = [point for point, key in keys.items() if store.get(key) is None]
        random.Random(seed).shuffle(todo)  # So that a drift in speed is not taken for a trend.
        sites = _Sites(bench, base, job.input("partitions"), todo, seed)
        for point in todo:
            store.rows(keys[point], partial(sites.measure, point))
        print(f"{generator}, seed {seed}: {len(todo)} of {len(named)} points were new", flush=True)
        for point, name in named.items():
            about = {"data": generator, "point": name, "seed": seed} | asdict(point)
            about |= {"miner": bench.miner, "threads": bench.threads}
            rows += [about | row for row in store.get(keys[point]) or []]
    job.write_runs(rows)
