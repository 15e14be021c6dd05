"""A study's results as the report and the published folder see them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallyfold.study.findings import Claim, Findings, Table, Verdict
from tallyfold.study.job import Job

# There is nothing to reproduce about this project's own methods.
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
        return sorted(self.findings.tables, key=lambda table: not table.headline)

    def wording(self, claim: Claim) -> str:
        own = claim in self.findings.additions
        return _OWN.get(claim.verdict, claim.verdict) if own else claim.verdict


def load_studies(job: Job) -> list[Study]:
    studies = []
    for findings, folder in zip(job.inputs["findings"], job.inputs["figures"], strict=True):
        figures = json.loads((folder / "figures.json").read_bytes())
        figures.sort(key=lambda plate: not plate["headline"])
        studies.append(Study(findings.stem, Findings.load(findings), figures, folder))
    return studies
