"""Turns a source's raw files, or else its bundled tables, into checked tidy tables."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.common.writing import write_table, write_text
from tallyfold.study.data.molecules import Tables, read_musk, read_mutagenesis
from tallyfold.study.data.prepared import sha256_of
from tallyfold.study.job import Job, log, run
from tallyfold.study.shipped import ROOT


def main(job: Job) -> None:
    receipt = json.loads(job.input("receipt").read_bytes())
    source, folder = job.settings, job.output("about").parent
    if receipt["missing"]:
        paths = sorted((ROOT / "data" / "bundled" / folder.name).glob("*.parquet"))
        tables = {path.stem: pd.read_parquet(path) for path in paths}
        origin = "bundled" if paths else "missing"
        sha256 = {f"bundled/{folder.name}/{path.name}": sha256_of(path) for path in paths}
    else:
        origin, sha256 = "downloaded", receipt["sha256"]
        tables = READERS[source["format"]]([Path(receipt["folder"], name) for name in sha256])
    counts = count(tables)
    if tables and counts != source["counts"]:
        raise InputError(f"{folder.name} should hold {source['counts']}, but holds {counts}.")
    for path in job.outputs["tables"]:
        table = tables[path.stem] if tables else pd.DataFrame()
        write_table(pa.Table.from_pandas(table, preserve_index=False), path)
        log.info("Wrote %d rows to %s (%s)", len(table), path, origin)
    about = {"origin": origin, "missing": receipt["missing"], "credit": source["credit"]}
    write_text(
        job.output("about"), json.dumps(about | {"counts": counts, "sha256": sha256}, indent=1)
    )


def count(tables: Tables) -> dict[str, int]:
    """The rows of each table, and what else the data's own description counts."""
    counts = {name: len(table) for name, table in tables.items()}
    if "molecules" in tables:
        counts["positive"] = int(tables["molecules"]["label"].sum())
    if "conformations" in tables:
        counts["features"] = tables["conformations"].shape[1] - 1
    if "baskets" in tables:
        counts["items"] = tables["baskets"]["items"].explode().nunique()
    return counts


def _read_baskets(paths: Sequence[Path]) -> Tables:
    from tallyfold.itemsets.io.load import load

    [path] = paths
    return {"baskets": pa.table({"items": load(path, layout="baskets").to_arrow()}).to_pandas()}


READERS: dict[str, Callable[[Sequence[Path]], Tables]] = {
    "mutagenesis": read_mutagenesis,
    "musk": read_musk,
    "baskets": _read_baskets,
}


if __name__ == "__main__":
    run(main)
