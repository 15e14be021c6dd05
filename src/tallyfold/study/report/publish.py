"""Copies the verdicts, the headline tables and the headline figures to the committed folder."""

import shutil

from tallyfold.common.writing import atomic, write_text
from tallyfold.study.job import Job
from tallyfold.study.report.page import render
from tallyfold.study.report.provenance import provenance
from tallyfold.study.report.studies import load_studies
from tallyfold.study.tables import to_markdown

_KINDS = ("csv", "tex")


def main(job: Job) -> None:
    studies, folder = load_studies(job), job.output("published")
    for study, tables in zip(studies, job.inputs["tables"], strict=True):
        wanted = [
            *(tables / f"{t.name}.{kind}" for t in study.tables if t.headline for kind in _KINDS),
            *(study.figure_folder / f"{f['name']}.png" for f in study.figures if f["headline"]),
        ]
        for path in wanted:
            with atomic(folder / study.name / path.name) as draft:
                shutil.copyfile(path, draft)
    page = render("published.md", studies=studies, provenance=provenance(), table=to_markdown)
    write_text(folder / "README.md", page)
