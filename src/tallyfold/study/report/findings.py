"""What a study found, as data: the one description that tables and the report are drawn from."""

import json
import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from string import Formatter
from typing import Any, Self

import pyarrow as pa

from tallyfold.common.writing import write_text
from tallyfold.study.job import Job, log
from tallyfold.study.provenance import read_stamps
from tallyfold.study.rows import Origins, Row


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    IN_PART = "reproduced in part"
    ONLY_LEAKING = "only under the leaking protocol"
    NOT_REPRODUCED = "not reproduced"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Claim:
    """`effect` gives the size in a sentence or two, and `evidence` names tables or figures."""

    text: str
    verdict: Verdict
    effect: str
    evidence: list[str]


@dataclass(frozen=True)
class Choice:
    """Something that the source leaves open, what was chosen, and why."""

    question: str
    choice: str
    reason: str


@dataclass(frozen=True)
class Column:
    """`template` formats a row's fields, as in "{mean:.1f} ± {sd:.1f}"."""

    header: str
    template: str
    left: bool = False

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


@dataclass(frozen=True)
class Table:
    """All text is plain. CSV holds the rows' own fields; the other formats hold the columns."""

    name: str
    title: str
    caption: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    timed: bool = False  # Holds timings, so it differs from run to run.

    @property
    def cells(self) -> list[list[str]]:
        return [[column.cell(row) for column in self.columns] for row in self.rows]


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
    """`additions` are claims for this project's own methods. `not_run` maps what to why.

    `headline` names the tables and figures that the report shows open, and that are published.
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
