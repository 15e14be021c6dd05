"""What a rule hands to a stage: its files, settings and threads."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallyfold.common.writing import write_table
from tallyfold.study.store import FOLDER, Row, Store

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Job:
    """`inputs` and `outputs` hold a list of paths under each name that the rule gives.

    The input `code` is always there: the stage's source files.
    """

    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    settings: dict[str, Any]
    threads: int = 1
    afresh: bool = False  # The user forced this run, so finished runs do not count.

    def input(self, name: str) -> Path:
        [path] = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        [path] = self.outputs[name]
        return path

    def store(self) -> Store:
        """The finished runs behind the output `runs`, as made by this stage's code. Call once."""
        runs = self.outputs["runs"][0]
        folder = runs.parent / FOLDER / runs.stem
        if self.afresh and folder.exists():
            shutil.rmtree(folder)
        return Store(folder, self.inputs["code"])

    def write_runs(self, rows: Sequence[Row]) -> None:
        """Write tidy rows to each file of the output `runs`."""
        table = tidy(rows)
        for path in self.outputs["runs"]:
            write_table(table, path)


def tidy(rows: Sequence[Row]) -> "pa.Table":
    """Rows as a table. NaN, or a field that a row lacks, is null; a mixed column is text."""
    import pyarrow as pa

    def column(name: str) -> "pa.Array":
        values = [row.get(name) for row in rows]
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            return pa.array([None if value is None else str(value) for value in values])

    return pa.table({name: column(name) for name in dict.fromkeys(n for row in rows for n in row)})
