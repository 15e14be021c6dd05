"""Baskets from files: one basket per line, or a table that `frames` then reads."""

import re
from collections import Counter
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from tallyfold.common import reading
from tallyfold.common.arrow import offsets_of
from tallyfold.common.errors import InputError
from tallyfold.common.reading import Cells, FilePath
from tallyfold.itemsets.io.frames import from_frame, refuse_unsplit
from tallyfold.itemsets.io.options import ReadOptions
from tallyfold.itemsets.io.tokens import split_baskets
from tallyfold.itemsets.transactions import Transactions, encode

_QUOTED = re.compile(r'"[^"\n]*"')
_SAMPLE_LINES = 2000
_TABLE_ROWS = 20  # Fewer rows can be of one width by chance.
_FLAGS = {"0", "1", "0.0", "1.0", "false", "true"}


def read_file(path: FilePath, how: ReadOptions, threads: int) -> Transactions:
    if reading.is_parquet(path) or how.columns or how.layout in ("table", "one-hot"):
        table = reading.read_table(
            path,
            how.columns,
            delimiter=how.delimiter,
            encoding=how.encoding,
            sheet=how.sheet,
            only_required=bool(how.columns),
        )
        baskets = from_frame(table, how, path)
        if how.layout == "table" and not reading.is_parquet(path):
            _refuse_lost_basket(table.column_names, baskets, path)
        return baskets

    if reading.is_workbook(path):
        rows = reading.read_sheet(path, how.sheet)
        baskets, head = _from_rows(rows), rows[: reading.SAMPLE_ROWS]
    else:
        text, delimiter = reading.read_delimited(path, how.delimiter, how.encoding)
        sample = reading.text_sample(text)
        delimiter = delimiter or _delimiter(text, sample, path)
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
        _refuse_bare_table(head, path)
        refuse_unsplit(baskets, path)
    return baskets


def _lines(text: str) -> list[str]:
    lines = _QUOTED.sub("q", text).split("\n", _SAMPLE_LINES)
    return [line.strip() for line in lines[:_SAMPLE_LINES]]


def _first_delimited(text: str) -> list[str]:
    """The lines from the first that holds a delimiter: a file may start with its single items."""
    text = _QUOTED.sub("q", text)
    places = [place for mark in reading.DELIMITERS if (place := text.find(mark)) >= 0]
    return _lines(text[text.rfind("\n", 0, min(places)) + 1 :]) if places else []


def _delimiter(text: str, sample: str, path: FilePath) -> str:
    """The mark that stands on most lines. FIMI files have none, and use spaces."""
    lines = _lines(sample)
    start = "".join(lines)
    numeric = not re.search(r"[^\d\s]", start)
    suffixes = {suffix.lower() for suffix in Path(path).suffixes}
    spreadsheet = bool(suffixes & {".csv", ".tsv"})
    spaced = " " in start and (numeric or not spreadsheet)
    if not spaced and not any(mark in start for mark in reading.DELIMITERS):
        lines += _first_delimited(text)
        numeric = not re.search(r"[^\d\s]", "".join(lines))
    lines_with = {mark: sum(mark in line for line in lines) for mark in reading.DELIMITERS}
    first, second = sorted(lines_with, key=lambda mark: -lines_with[mark])[:2]
    if numeric or not (lines_with[first] or spreadsheet):
        return " "
    if not spreadsheet and lines_with[first] * 10 < sum(" " in line for line in lines):
        second = " "
    elif lines_with[second] * 2 <= lines_with[first]:
        return first
    raise InputError(
        f"{path} could be split at {first!r} or at {second!r}. Choose with --delimiter."
    )


def _from_rows(rows: list[Cells]) -> Transactions:
    cells = pa.array(list(chain.from_iterable(rows)), pa.large_string())
    return Transactions.from_codes(offsets_of(np.array([*map(len, rows)], int)), *encode(cells))


def _without_blank_lines(baskets: Transactions) -> Transactions:
    offsets = baskets.offsets
    baskets.offsets = offsets[np.append(True, offsets[1:] > offsets[:-1])]
    return baskets


def _refuse_header(head: list[Cells], baskets: Transactions, path: FilePath) -> None:
    """A header read as a basket would turn a long or one-hot table into nonsense.

    A header is the first full-width row, in words that no other line holds, unless it repeats
    where tables were joined.
    """
    if len(head) < 3 or baskets.item_counts.max(initial=0) < 2:
        return
    widths = [reading.filled_width(row) for row in head]
    usual, times = Counter(widths).most_common(1)[0]
    tabular = usual > 1 and times >= max(_TABLE_ROWS, 0.9 * len(head))
    top = widths.index(usual if tabular else max(widths))
    words = {cell for row in head[: top + 1] for cell in row if cell}
    if max(widths) < 2 or top > 10 or any(cell.isdigit() for cell in head[top]):
        return
    counts = dict(zip(baskets.vocabulary.to_pylist(), baskets.item_counts, strict=True))
    seen = {counts.get(word, 1) for word in words}
    if seen == {1} or (tabular and len(seen) == 1 and max(seen) * _TABLE_ROWS < len(baskets)):
        raise InputError(
            f"{path} seems to have a header ({', '.join(head[top][:4])[:60]!r}). For a long table "
            "give --id-column and --item-column;\notherwise give --layout one-hot, --layout table "
            "(a header, then a basket per row) or --layout baskets (no header)."
        )


def _refuse_bare_table(head: list[Cells], path: FilePath) -> None:
    """Refuse what its cells show to be a one-hot or a long table, although it has no header."""
    if len(head) < 3:
        return
    flags = all(cell.lower() in _FLAGS for row in head[1:] for cell in row if cell)
    if flags and any(len(row) - row.count("") > 2 for row in head[1:]):
        raise InputError(
            f"{path} seems to be one-hot. If its first row names the items, give --layout one-hot; "
            "if it holds a basket per line, give --layout baskets."
        )
    if len(head) >= _TABLE_ROWS and len(head[0]) in (2, 3):
        runs = [first for first, _ in groupby(row[0] for row in head)]
        even = all(reading.filled_width(row) == len(head[0]) for row in head)
        if even and 5 <= len(runs) == len(set(runs)) <= 0.8 * len(head):
            raise InputError(
                f"{path} seems to be a long table, as its first column runs like an id. Give it a "
                "header, and --id-column and --item-column;\nor, if it holds a basket per line, "
                "give --layout baskets."
            )


def _refuse_lost_basket(header: list[str], baskets: Transactions, path: FilePath) -> None:
    """Refuse a header that holds an item, since a basket has probably been taken for it.

    That happens if there is no header, or if it is so narrow that it was skipped as a title.
    """
    numbering = [str(place) for place in range(len(header) + 1)]
    items = set(header).intersection(baskets.vocabulary.to_pylist())
    if items and header not in (numbering[:-1], numbering[1:]):
        raise InputError(
            f"{path}: the row taken as the header holds the item {min(items)!r}. A header must "
            "name every column;\nif there is none, or once you remove it, give --layout baskets."
        )
