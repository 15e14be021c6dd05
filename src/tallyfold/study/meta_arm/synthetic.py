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
from tallyfold.study.job import Job, log, run
from tallyfold.study.meta_arm.grid import Point, base_point


@dataclass(frozen=True)
class Partition:
    """Everything that decides one site's baskets. Points with an equal partition share a site."""

    shape: Point
    seed: int
    site: int

    def draw(self) -> Transactions:
        shape = self.shape
        draw, options = GENERATORS[shape.generator]
        chosen = {name: getattr(shape, name) for name in ("items", "length", "skew", *options)}
        return draw(shape.records, seed=self.seed, site=self.site, **chosen)

    def read(self, path: Path) -> Transactions:
        """The baskets as `draw` gives them: with every item in the vocabulary, used or not."""
        with pq.ParquetFile(path) as file:
            baskets = file.read()["items"].combine_chunks()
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
    drawn = partitions(base, job.settings["seed"])
    for partition, path in zip(drawn, job.outputs["partitions"], strict=True):
        baskets = pa.Table.from_arrays([partition.draw().to_arrow()], ["items"])
        write_table(baskets, path, {"settings_digest": job.digest})
        log.info("Wrote %d baskets to %s", len(baskets), path)


if __name__ == "__main__":
    run(main)
