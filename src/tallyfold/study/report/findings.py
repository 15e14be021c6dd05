"""What a study found, as data: the one description that tables and the report are drawn from."""

import json
import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from tallyfold.common.writing import write_text
from tallyfold.study.job import Job, log
from tallyfold.study.provenance import read_stamps
from tallyfold.study.rows import Origins, Row


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    IN_PART = "reproduced in part"
    ONLY_LEAKING = "only under the leaking protocol"
    PART_LEAKING = "in part, and only under the leaking protocol"
    NOT_REPRODUCED = "not reproduced"
    UNDECIDED = "undecided"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Claim:
    """`finding` is the verdict as one sentence, and `counts` are the sentences behind it.

    `place` says where the source makes the claim. `evidence` names tables or figures.
    """

    text: str
    place: str
    verdict: Verdict
    finding: str
    counts: list[str]
    evidence: list[str]


@dataclass(frozen=True)
class Choice:
    """What was done about one question, and why. Unless it `departs`, the source leaves it open."""

    question: str
    choice: str
    reason: str
    departs: bool = False


@dataclass(frozen=True)
class Column:
    """`template` formats a row's fields, as in "{mean:.1f} ± {sd:.1f}".

    If the column is `ranked`, its first field competes to be shown in bold as the best.
    """

    header: str
    template: str
    left: bool = False
    ranked: bool = False

    @property
    def fields(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.template) if name]

    def cell(self, row: Row) -> str:
        """The text for `row`. Where a field is missing: the row's `status`, or else a dash."""
        values = [row.get(name) for name in self.fields]
        if any(v is None or (isinstance(v, float) and math.isnan(v)) for v in values):
            status = row.get("status")
            return status if isinstance(status, str) and status != "ok" else "–"
        return self.template.format_map(row)

    def shown_value(self, row: Row) -> float:
        """The first field as it is printed, so that values which look equal rank equal."""
        _, name, spec, _ = next(part for part in Formatter().parse(self.template) if part[1])
        value = row.get(name or "")
        return math.nan if value is None else float(format(value, (spec or "").replace(",", "")))


class Cell(NamedTuple):
    text: str
    best: bool


@dataclass(frozen=True)
class Table:
    """All text is plain. A table is meant to fit one column of a two-column paper.

    Neighbouring rows for which the template `group` gives the same text stand under it as a
    heading. `best` is "highest in row", "highest in column" or "lowest in column", where a column
    means within a group. The CSV file holds the rows' own fields, or else `records`.
    """

    name: str
    title: str
    caption: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    group: str = ""
    best: str = "highest in row"
    records: list[Row] | None = None
    timed: bool = False  # Holds timings, so it differs from run to run.

    @property
    def full_caption(self) -> str:
        """The caption, and what bold means."""
        if not any(cell.best for _, rows in self.groups for row in rows for cell in row):
            return self.caption
        extreme, _, line = self.best.partition(" in ")
        within = " of a group" * (line == "column" and bool(self.group))
        return f"{self.caption} The {extreme} in each {line}{within} is in bold."

    @property
    def cells(self) -> list[list[str]]:
        return [[column.cell(row) for column in self.columns] for row in self.rows]

    @property
    def groups(self) -> list[tuple[str, list[list[Cell]]]]:
        """Each group's heading, which may be empty, and its rows of cells."""
        return [
            (heading.strip(), self._marked(list(rows)))
            for heading, rows in groupby(self.rows, self.group.format_map)
        ]

    def _marked(self, rows: list[Row]) -> list[list[Cell]]:
        values = np.array(
            [[c.shown_value(row) if c.ranked else np.nan for c in self.columns] for row in rows]
        )
        values = -values if self.best.startswith("lowest") else values
        across: dict[str, Any] = {"axis": int(self.best.endswith("row")), "keepdims": True}
        top, bottom = np.fmax.reduce(values, **across), np.fmin.reduce(values, **across)
        best = (values == top) & (top > bottom)  # If all are equal, none is the best.
        return [
            [
                Cell(column.cell(row), bool(is_best))
                for column, is_best in zip(self.columns, marks, strict=True)
            ]
            for row, marks in zip(rows, best, strict=True)
        ]


@dataclass(frozen=True)
class Provenance:
    """Where a study's rows came from. `read_runs` has checked that they match `config`."""

    config: dict[str, Any]
    settings_digest: str
    stamps: dict[str, list[str]]
    origins: Origins

    @classmethod
    def of(cls, job: Job, runs: pa.Table, origins: Origins) -> Self:
        return cls(job.settings["config"], job.digest, read_stamps(runs), origins)


@dataclass(frozen=True)
class Findings:
    """Everything that the report says about one study.

    `claims` are the source's, and `additions` are this project's own questions. `headline` names
    the tables and figures that the report shows open, and that are published. `listings` are rows
    that are written only as CSV. `not_run` maps what was not run to why.
    """

    title: str
    summary: str
    seeds: str
    claims: list[Claim]
    tables: list[Table]
    choices: list[Choice]
    provenance: Provenance
    headline: list[str] = field(default_factory=list)
    additions: list[Claim] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)
    citation: str = ""
    caveats: list[str] = field(default_factory=list)
    conclusion: list[str] = field(default_factory=list)
    listings: dict[str, list[Row]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(asdict(self), indent=1, default=lambda numpy: numpy.tolist()))
        for claim in self.claims + self.additions:
            log.info("%s: %s", claim.verdict.capitalize(), claim.text)

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_bytes())
        for kind in ("claims", "additions"):
            saved[kind] = [Claim(**c | {"verdict": Verdict(c["verdict"])}) for c in saved[kind]]
        saved["choices"] = [Choice(**choice) for choice in saved["choices"]]
        saved["provenance"] = Provenance(**saved["provenance"])
        saved["tables"] = [
            Table(**table | {"columns": [Column(**column) for column in table["columns"]]})
            for table in saved["tables"]
        ]
        return cls(**saved)
