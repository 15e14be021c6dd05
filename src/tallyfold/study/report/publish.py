"""Copies the verdicts, the headline tables and the headline figures to the committed folder."""

import shutil

from tallyfold.common.writing import atomic, write_text
from tallyfold.study.job import Job, log, run
from tallyfold.study.report.page import render
from tallyfold.study.report.studies import load_studies
from tallyfold.study.report.tables import to_markdown


def main(job: Job) -> None:
    for original, copy in zip(job.inputs["originals"], job.outputs["copies"], strict=True):
        with atomic(copy) as draft:
            shutil.copyfile(original, draft)
        log.info("Copied %s", original)
    page = render("published.md", studies=load_studies(job), table=to_markdown)
    write_text(job.output("readme"), page)


if __name__ == "__main__":
    run(main)
