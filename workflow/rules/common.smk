# The config, and how every rule calls its stage in the tallyfold package.

import json
import os
import re
import sys
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from tallyfold.common.errors import InputError
from tallyfold.study.code import source_digest
from tallyfold.study.config import check_datasets, read_yaml, settle
from tallyfold.study.findings import Findings
from tallyfold.study.shipped import PACKAGE

try:
    SETTLED = settle(
        workflow.source_path("../../config/config.yaml"),
        workflow.source_path("../schemas/config.schema.yaml"),
        config,
    )
    SOURCES = read_yaml(SETTLED["sources"] or workflow.source_path("../../config/sources.yaml"))
    check_datasets(SETTLED["meta_arm"]["datasets"], SOURCES)
except (InputError, OSError) as error:
    sys.exit(f"Error: {error}")
config.update(SETTLED)

STARTED = time.time()
ENVIRONMENT = "../envs/tallyfold.yaml"


def settings(values):
    """A stage's settings, or a function of the wildcards that gives them. A change reruns it."""
    return lambda wildcards: json.dumps(values(wildcards) if callable(values) else values)


def files(wildcards, input, output):
    """The interpreter that runs Snakemake, whatever is on PATH, and a job's files by name."""

    def named(paths):
        listed = {name: [p] if isinstance(p, str) else list(p) for name, p in paths.items()}
        # A job finds these itself. On its command line they would bury an error message.
        return {name: p for name, p in listed.items() if name not in ("code", "templates")}

    return {"python": sys.executable, "named": json.dumps([named(input), named(output)])}


def job(stage):
    """The command that calls `main(job)` in the module tallyfold.study.<stage>.

    It ends in a digest of the stage's source files. So an edit changes the command, which
    reruns the rule, and no log is flooded with those files' names as inputs.
    """
    return (
        f"{{params.files[python]:q}} -P -m tallyfold.study {stage}"
        " {params.files[named]:q} {params.settings:q} {threads} 2>&1 | tee {log:q}"
        f" # code {source_digest(f'tallyfold.study.{stage}')}"
    )


def prepared(source):
    return f"data/prepared/{source}"


def runs(name):
    return multiext(f"results/runs/{name}", ".parquet", ".csv")


@cache
def download_needs(source):
    """What decides a download. Where the files come from does not, so that reruns nothing."""
    from tallyfold.study.data.download import obstacle

    wanted, raw = SOURCES[source]["files"], "data/raw"
    missing = obstacle(wanted, Path(raw), config["mirror"], config["offline"])
    fatal = bool(missing) and config["require_downloads"]
    return {"files": wanted, "raw": raw, "obstacle": missing, "fatal": fatal}


def download_settings(wildcards, output):
    """Snakemake does not track a parameter that takes `output`."""
    where = {key: config[key] for key in ("mirror", "offline")}
    return json.dumps(download_needs(wildcards.source) | where)
