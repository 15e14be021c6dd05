"""The stage that times every algorithm on one generator's grid, with one seed."""

import random
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from tallyfold.common.threads import thread_map
from tallyfold.itemsets.sites.local import LocalSite
from tallyfold.study.job import Job, log, run
from tallyfold.study.meta_arm.grid import Point, base_point, points
from tallyfold.study.meta_arm.measure import Harness
from tallyfold.study.meta_arm.synthetic import Partition, partitions
from tallyfold.study.rows import Row, write_runs


class _Sites:
    """The grid's sites. Each is built once, and let go after the last point that needs it."""

    def __init__(
        self, harness: Harness, grid: list[Point], seed: int, files: dict[Partition, Path]
    ) -> None:
        self._harness, self._seed, self._files = harness, seed, files
        self._uses = Counter(part for point in grid for part in partitions(point, seed))
        self._built: dict[Partition, LocalSite] = {}

    def of(self, point: Point) -> list[LocalSite]:
        parts = partitions(point, self._seed)
        new = [part for part in parts if part not in self._built]
        built = thread_map(self._build, new, self._harness.threads)
        self._built.update(zip(new, built, strict=True))
        self._uses.subtract(parts)
        return [self._built[p] if self._uses[p] else self._built.pop(p) for p in parts]

    def _build(self, part: Partition) -> LocalSite:
        path = self._files.get(part)
        return self._harness.site(part.read(path) if path else part.draw())


def main(job: Job) -> None:
    generator, seed = job.settings["generator"], job.settings["seed"]
    harness, named = Harness.configured(job.settings, job.threads), points(job.settings, generator)
    base = partitions(base_point(job.settings, generator), seed)
    # Shuffled, so that a drift in the machine's speed is not taken for a trend along a sweep.
    grid = list(named)
    random.Random(seed).shuffle(grid)
    sites = _Sites(harness, grid, seed, dict(zip(base, job.inputs["partitions"], strict=True)))
    measured: dict[Point, list[Row]] = {}
    for point in grid:
        measured[point] = harness.measure(sites.of(point), point.support, f"{point}, seed {seed}")
        log.info("Point %d of %d: %s", len(measured), len(grid), named[point])
    rows = [
        {"data": generator, "point": name, "seed": seed} | asdict(point) | row
        for point, name in named.items()
        for row in measured[point]
    ]
    write_runs(job, rows)


if __name__ == "__main__":
    run(main)
