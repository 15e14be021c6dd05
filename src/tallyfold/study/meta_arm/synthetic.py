"""A point's generated partitions. The base point's go to disk; the rest are drawn in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tallyfold.common.writing import write_table
from tallyfold.itemsets import generators
from tallyfold.itemsets.transactions import Transactions
from tallyfold.study.job import Job
from tallyfold.study.meta_arm.grid import Point, base_point


@dataclass(frozen=True)
class Partition:
    """All that decides one site's baskets, so that points can share equal partitions."""

    shape: Point
    seed: int
    site: int

    def draw(self) -> Transactions:
        shape = self.shape
        draw, options = GENERATORS[shape.generator]
        chosen = {name: getattr(shape, name) for name in ("items", "length", "skew", *options)}
        return draw(shape.records, seed=self.seed, site=self.site, **chosen)

    def path(self, folder: Path) -> Path:
        return folder / f"seed-{self.seed}" / f"site-{self.site}.parquet"

    def read(self, folder: Path) -> Transactions:
        """With the whole vocabulary, as when drawn, whether or not every item turned up."""
        baskets = pq.read_table(self.path(folder))["items"].combine_chunks()
        vocabulary = np.arange(self.shape.items)
        return Transactions(baskets.offsets.to_numpy(), baskets.values.to_numpy(), vocabulary)


# Each generator, and the settings that only it takes.
GENERATORS: dict[str, tuple[Callable[..., Transactions], tuple[str, ...]]] = {
    "quest": (generators.quest, ("patterns", "pattern_length")),
    "independent": (generators.independent, ()),
}


def partitions(point: Point, seed: int) -> list[Partition]:
    sizes = generators.site_sizes(point.sources, point.records, point.imbalance)
    alone = replace(point, sources=1, imbalance=1.0, support=1.0)
    return [Partition(replace(alone, records=size), seed, site) for site, size in enumerate(sizes)]


def main(job: Job) -> None:
    base = base_point(job.settings, job.settings["generator"])
    for seed in range(job.settings["seeds"]):
        for partition in partitions(base, seed):
            baskets = pa.table({"items": partition.draw().to_arrow()})
            write_table(baskets, partition.path(job.output("partitions")))
