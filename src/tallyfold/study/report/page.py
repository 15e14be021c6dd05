"""Writes the report, one HTML page that needs no other file, and the results folder's README."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from tallyfold.common.writing import write_text
from tallyfold.study.job import Job, log, run
from tallyfold.study.report.findings import Verdict
from tallyfold.study.report.studies import load_studies
from tallyfold.study.report.tables import markdown_text


def main(job: Job) -> None:
    studies = load_studies(job)
    verdicts = Counter(claim.verdict for study in studies for claim in study.findings.claims)
    page = render(
        "report.html",
        studies=studies,
        verdicts={verdict: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
        settings_digest=job.digest,
    )
    write_text(job.output("readme"), render("results.md", studies=studies))
    write_text(job.output("report"), page)
    log.info("Wrote %s", job.output("report"))


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("tallyfold.study.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": markdown_text, "embedded": _embedded, "yaml": _yaml}
    return environment.get_template(template).render(values)


def _yaml(config: Any) -> str:
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _embedded(png: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(png.read_bytes()).decode()


if __name__ == "__main__":
    run(main)
