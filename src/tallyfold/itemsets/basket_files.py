"""Baskets from files: one basket per line, or a table that `frames` then reads."""

from __future__ import annotations

import re
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tallyfold.common import reading
from tallyfold.common.arrow import offsets_of
from tallyfold.common.errors import InputError
from tallyfold.common.reading import Row, Source
from tallyfold.itemsets.frames import from_frame
from tallyfold.itemsets.tokens import split_baskets
from tallyfold.itemsets.transactions import Transactions, encode

if TYPE_CHECKING:
    from tallyfold.itemsets.inputs import Reading

_QUOTED = re.compile(r'"[^"\n]*"')


def read_file(path: Source, how: Reading, threads: int) -> Transactions:
    if reading.is_parquet(path) or how.columns or how.layout in ("table", "one-hot"):
        table = reading.read_table(
            path,
            how.columns,
            delimiter=how.delimiter,
            encoding=how.encoding,
            sheet=how.sheet,
            only_required=bool(how.columns),
        )
        return from_frame(table, how, path)

    if reading.is_workbook(path):
        rows = reading.read_sheet(path, how.sheet)
        baskets, head = _from_rows(rows), rows[: reading.SAMPLE_ROWS]
    else:
        text, delimiter = reading.read_delimited(path, how.delimiter, how.encoding)
        sample = reading.text_sample(text)
        delimiter = delimiter or _delimiter(sample, path)
        if delimiter == " ":
            text, sample = text.replace("\t", " "), sample.replace("\t", " ")
        head = reading.sample_rows(sample, delimiter)
        if '"' in text:
            baskets = _from_rows(reading.split_rows(text, delimiter, path))
        else:
            baskets = split_baskets(text, delimiter, threads)
    baskets = _without_blank_lines(baskets)
    if how.layout is None:
        _refuse_header(head, baskets, path)
    return baskets


def _delimiter(sample: str, path: Source) -> str:
    """The mark that stands on most lines. FIMI files have none, and use spaces."""
    lines = [line.strip() for line in _QUOTED.sub("q", sample).split("\n", 2000)[:2000]]
    lines_with = {mark: sum(mark in line for line in lines) for mark in reading.DELIMITERS}
    first, second = sorted(lines_with, key=lambda mark: -lines_with[mark])[:2]
    numeric = not re.search(r"[^\d\s]", "".join(lines))
    suffixes = {suffix.lower() for suffix in Path(path).suffixes}
    spreadsheet = bool(suffixes & {".csv", ".tsv"})
    if numeric or not (lines_with[first] or spreadsheet):
        return " "
    if not spreadsheet and lines_with[first] * 10 < sum(" " in line for line in lines):
        second = " "
    elif lines_with[second] * 2 <= lines_with[first]:
        return first
    raise InputError(
        f"{path} could be split at {first!r} or at {second!r}. Choose with --delimiter."
    )


def _from_rows(rows: list[Row]) -> Transactions:
    cells = pa.array(list(chain.from_iterable(rows)), pa.large_string())
    return Transactions.from_codes(offsets_of(np.array([*map(len, rows)], int)), *encode(cells))


def _without_blank_lines(baskets: Transactions) -> Transactions:
    offsets = baskets.offsets
    baskets.offsets = offsets[np.append(True, offsets[1:] > offsets[:-1])]
    return baskets


def _refuse_header(head: list[Row], baskets: Transactions, path: Source) -> None:
    """A header read as a basket would turn a long or one-hot table into nonsense.

    A header is the first full-width row, in words that no other line holds.
    """
    if len(head) < 3 or baskets.item_counts.max(initial=0) < 2:
        return
    widths = [reading.reach(row) for row in head]
    top = widths.index(max(widths))
    words = {cell for row in head[: top + 1] for cell in row if cell}
    if max(widths) < 2 or top > 10 or any(cell.isdigit() for cell in head[top]):
        return
    counts = dict(zip(baskets.vocabulary.to_pylist(), baskets.item_counts, strict=True))
    if all(counts.get(word, 1) == 1 for word in words):
        raise InputError(
            f"{path} seems to have a header ({', '.join(head[top][:4])[:60]!r}). For a long table "
            "give --id-column and --item-column;\notherwise give --layout one-hot, --layout table "
            "(a header, then a basket per row) or --layout baskets (no header)."
        )
