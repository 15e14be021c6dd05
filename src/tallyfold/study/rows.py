"""Files of tidy rows, a row per run, which say where they came from.

Every row has the columns of `provenance.stamp`. A Parquet file's metadata also holds the digest of
the settings that made it, and the origin and checksums of its data.

As a stage, this module joins the files of several jobs into one.
"""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tallyfold.common.errors import InputError
from tallyfold.common.writing import write_table
from tallyfold.study.job import Job, log, run
from tallyfold.study.provenance import stamp

Row = dict[str, Any]
Origins = dict[str, dict[str, Any]]  # By the name of a source or a file: see `data.prepared`.


def tidy(rows: Sequence[Row]) -> pa.Table:
    """Rows as a table. NaN, or a field that a row lacks, is null; a mixed column is text."""

    def column(name: str) -> pa.Array:
        values = [row.get(name) for row in rows]
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            return pa.array([None if value is None else str(value) for value in values])

    return pa.table({name: column(name) for name in dict.fromkeys(n for row in rows for n in row)})


def write_runs(
    job: Job, rows: Sequence[Row], origins: Origins | None = None, output: str = "runs"
) -> None:
    """Stamp the rows, and write them to each file of the job's output."""
    table = tidy(rows)
    for name, value in ({"settings_digest": job.digest} | stamp()).items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    _write(job, table, origins or {}, output)


def read_runs(job: Job) -> tuple[pa.Table, Origins]:
    """The rows of the job's input `runs`. Its setting `runs` has the digest that each must show."""
    tables = []
    origins: Origins = {}
    for path, expected in zip(job.inputs["runs"], job.settings["runs"], strict=True):
        with pq.ParquetFile(path) as file:
            tables.append(file.read())
        about = json.loads((tables[-1].schema.metadata or {}).get(b"tallyfold", "{}"))
        if about.get("settings_digest") != expected:
            raise InputError(
                f"{path} was made with other settings than the config's. Let Snakemake remake it, "
                "or go back to the config that it came from."
            )
        origins |= about["origins"]
    return pa.concat_tables(tables, promote_options="permissive"), origins


def _write(job: Job, table: pa.Table, origins: Origins, output: str = "runs") -> None:
    about = json.dumps({"settings_digest": job.digest, "origins": origins})
    for path in job.outputs[output]:
        write_table(table, path, {"tallyfold": about})
        log.info("Wrote %d rows to %s", len(table), path)


def main(job: Job) -> None:
    _write(job, *read_runs(job))


if __name__ == "__main__":
    run(main)
