"""A study's results as the report and the published folder see them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallyfold.study.job import Job
from tallyfold.study.report.findings import Claim, Findings, Table, Verdict

# There is nothing to reproduce about this project's own questions.
_OWN = {
    Verdict.REPRODUCED: "holds",
    Verdict.IN_PART: "holds in part",
    Verdict.NOT_REPRODUCED: "does not hold",
}


@dataclass(frozen=True)
class Study:
    name: str
    findings: Findings
    figures: list[dict[str, Any]]
    figure_folder: Path

    @property
    def titles(self) -> dict[str, str]:
        """What a claim's evidence may name: "Table M2" for meta ARM's `traffic`, and so on."""
        mark = self.name[0].upper()
        tables = {table.name: f"Table {mark}{n}" for n, table in enumerate(self.tables, 1)}
        return tables | {f["name"]: f"Figure {mark}{n}" for n, f in enumerate(self.figures, 1)}

    @property
    def tables(self) -> list[Table]:
        """Those that have rows, with the headline ones first."""
        filled = [table for table in self.findings.tables if table.rows]
        return sorted(filled, key=lambda table: table.name not in self.findings.headline)

    def wording(self, claim: Claim) -> str:
        own = claim in self.findings.additions
        return _OWN.get(claim.verdict, claim.verdict) if own else claim.verdict


def load_studies(job: Job) -> list[Study]:
    studies = []
    for path, captions in zip(job.inputs["findings"], job.inputs["captions"], strict=True):
        findings, figures = Findings.load(path), json.loads(captions.read_bytes())
        figures.sort(key=lambda figure: figure["name"] not in findings.headline)
        studies.append(Study(path.stem, findings, figures, captions.parent))
    return studies
