"""The runs on real transactions: public data sets, and the user's own files."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tallyfold.itemsets.inputs import Reading, load
from tallyfold.itemsets.transactions import Transactions
from tallyfold.study.data.prepared import Prepared
from tallyfold.study.job import Job
from tallyfold.study.meta_arm.measure import Bench
from tallyfold.study.store import Row, Store, file_digest

_READING = [field.name for field in fields(Reading)]


def main(job: Job) -> None:
    settings, store, rows = job.settings, job.store(), []
    bench = Bench.configured(settings, job.threads)
    inputs = iter(job.inputs["data"])  # In the order of the config.
    for dataset in settings["datasets"]:
        missing = None
        if "source" in dataset:
            prepared = Prepared.open(next(inputs))
            paths, missing = [prepared.path("baskets")], prepared.missing
        else:
            paths = [next(inputs) for _ in dataset["files"]]
        about = {"data": dataset["name"], "sources": len(paths) * dataset.get("sites", 1)}
        about |= {"support": float(dataset["support"]), "miner": bench.miner}
        if missing:
            found = iter(bench.not_run(missing))
        else:
            found = _runs(dataset, paths, settings["seeds"], bench, store)
        rows += [about | {"threads": bench.threads} | row for row in found]
    job.write_runs(rows)


def _runs(
    dataset: Mapping[str, Any], paths: list[Path], seeds: int, bench: Bench, store: Store
) -> Iterator[Row]:
    @cache
    def files() -> list[Transactions]:
        options = {key: dataset[key] for key in _READING if key in dataset}
        return [load(path, **options) for path in paths]

    def measure(seed: int) -> list[Row]:
        shuffled = dataset.get("split") == "shuffled"
        wholes = [_shuffled(whole, seed) if shuffled else whole for whole in files()]
        parts = [part for whole in wholes for part in _cut(whole, dataset.get("sites", 1))]
        sites = [bench.site(part) for part in parts]
        return bench.measure(sites, dataset["support"], f"{dataset['name']}, seed {seed}")

    key = {"dataset": dataset, "data": list(map(file_digest, paths))} | asdict(bench)
    for seed in range(seeds):
        for row in store.rows(key | {"seed": seed}, partial(measure, seed)):
            yield {"seed": seed} | row


def _shuffled(whole: Transactions, seed: int) -> Transactions:
    order = np.random.default_rng(seed).permutation(len(whole))
    return Transactions.from_lists(whole.to_arrow().take(order))


def _cut(whole: Transactions, parts: int) -> list[Transactions]:
    edges = [len(whole) * part // parts for part in range(parts + 1)]
    return [whole.slice(start, stop) for start, stop in pairwise(edges)]
