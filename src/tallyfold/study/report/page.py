"""Writes the report, one HTML page that needs no other file, and the results folder's README."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from tallyfold.common.writing import write_text
from tallyfold.study.data.prepared import Prepared
from tallyfold.study.findings import Verdict
from tallyfold.study.job import Job
from tallyfold.study.report.provenance import provenance
from tallyfold.study.report.studies import load_studies
from tallyfold.study.store import file_digest
from tallyfold.study.tables import markdown_text


def main(job: Job) -> None:
    studies = load_studies(job)
    verdicts = Counter(claim.verdict for study in studies for claim in study.findings.claims)
    page = render(
        "report.html",
        studies=studies,
        verdicts={verdict: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
        provenance=provenance(),
        data=[Prepared.open(folder) for folder in job.inputs["data"]],
        own_files={str(path): file_digest(path) for path in job.inputs["own_files"]},
        config=yaml.safe_dump(
            job.settings, sort_keys=False, default_flow_style=None, allow_unicode=True
        ),
    )
    write_text(job.output("readme"), render("results.md", studies=studies))
    write_text(job.output("report"), page)


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("tallyfold.study.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": markdown_text, "embedded": _embedded}
    return environment.get_template(template).render(values)


def _embedded(png: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(png.read_bytes()).decode()
