"""Writing files so that none is ever half there, and no cell turns into a formula."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tallyfold.common.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_SUFFIXES = (".csv", ".parquet")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input. Choose another output path.")


def table_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: end its name in .csv or .parquet.")
    return suffix


def write_table(
    table: "pa.Table", path: str | os.PathLike[str], metadata: Mapping[str, str] | None = None
) -> None:
    """Write CSV or Parquet, as the name says. Only Parquet keeps `metadata`."""
    suffix = table_suffix(path)
    with atomic(path) as draft:
        if suffix == ".parquet":
            import pyarrow.parquet as pq

            pq.write_table(table.replace_schema_metadata(metadata), draft)
        else:
            import pyarrow.csv

            pyarrow.csv.write_csv(_without_formulas(table), draft)


def _without_formulas(table: "pa.Table") -> "pa.Table":
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from tallyfold.common.arrow import texts

    def guard(column: "pa.Array") -> "pa.Array":
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if column.type not in (pa.string(), pa.large_string()):
            return column
        return pc.replace_substring_regex(column, r"^([=+\-@\t\r])", r"'\1")

    names = guard(texts(table.column_names)).to_pylist()
    return pa.Table.from_arrays([guard(column) for column in table.columns], names)
