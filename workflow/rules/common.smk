# The config, the paths, and how every rule calls its stage in the tallyfold package.

import json
import re
import sys
import time
from pathlib import Path

from tallyfold.common.documents import read_yaml
from tallyfold.common.errors import InputError
from tallyfold.study.code import files_digest, source_files
from tallyfold.study.config import check_dara, check_meta_arm, load_config, own_files
from tallyfold.study.data.prepared import sha256_of
from tallyfold.study.job import settings_digest

try:
    config.update(
        load_config(
            workflow.source_path("../../config/config.yaml"),
            workflow.source_path("../schemas/config.schema.yaml"),
            config,
        )
    )
    SOURCES = read_yaml(workflow.source_path("../../config/sources.yaml"))
    SOURCES |= read_yaml(config["sources"]) if config["sources"] else {}
    check_meta_arm(config["meta_arm"], SOURCES)
    check_dara(config["dara"])
    CHECKSUMS = {path: sha256_of(path) for path in own_files(config)}
except (InputError, OSError) as error:
    sys.exit(f"Error: {error}")

STARTED = time.time()
ENVIRONMENT = "../envs/tallyfold.yaml"

RESULTS = config["results"]
# A run with a results folder of its own also keeps its logs and generated data there, so that it
# overwrites nothing of another run's. Downloads are the same for all, and are shared.
LOGS, SYNTHETIC = (
    folder if RESULTS == "results" else f"{RESULTS}/{folder}"
    for folder in ("logs", "data/synthetic")
)
RECEIPT = "data/raw/{source}.json"
SETTINGS_CHANGED = ".snakemake/settings-changed"


wildcard_constraints:
    generator="quest|independent",
    seed="0|[1-9][0-9]*",


def job(module, other_files=()):
    """The shell command that runs a stage. Errors go to the terminal as well as to the log.

    It ends in a digest of the stage's source files and the `other_files`. So an edit to one of them
    changes the command, and Snakemake runs the rule again.
    """
    return (
        f"{{params.files[python]:q}} -P -m {module} {{params.files[named]:q}} {{params.settings:q}}"
        " {threads} 2>&1 >>{log:q} | tee -a {log:q}"
        f" # code {files_digest([*source_files(module), *other_files])}"
    )


def files(wildcards, input, output):
    """The interpreter that runs Snakemake, whatever is on PATH, and the job's files by name."""
    named = [
        {name: [paths] if isinstance(paths, str) else list(paths) for name, paths in side.items()}
        for side in (input, output)
    ]
    return {"python": sys.executable, "named": json.dumps(named)}


def as_json(settings):
    """A function of the wildcards that gives a job's settings, as one that gives them as text."""
    return lambda wildcards: json.dumps(settings(wildcards))


def module_prefix():
    """What Snakemake puts before every relative path, if this workflow is used as a module."""
    return rules.download.output.receipt.removesuffix(RECEIPT)


def if_changed(rule, settings):
    """An input that is newer than the rule's output exactly when other settings made that output.

    Snakemake notices changed settings only through .snakemake/, which a copy of results/ lacks. So
    each job writes a digest of its settings into its first output, and this looks for it there.
    """

    def marker(wildcards):
        output = Path(getattr(rules, rule).output[0].format(**wildcards))
        digest = settings_digest(settings(wildcards)).encode()
        changed = output.exists() and digest not in output.read_bytes()
        path = Path(module_prefix(), SETTINGS_CHANGED)
        if changed or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{time.time_ns()}\n")
        return SETTINGS_CHANGED if changed else ancient(SETTINGS_CHANGED)

    return marker


def one_of(names):
    """A wildcard constraint that lets just these names through."""
    return "|".join(map(re.escape, names)) or "(?!)"


def every_core(wildcards):
    """A timed job takes all local cores, so that nothing runs beside it.

    There is no such number on a cluster, nor under --dag, where `workflow.cores` would fail.
    """
    return workflow.resource_settings.cores or config["meta_arm"]["threads"]


def errors_logged():
    """What this run's jobs refused, which Snakemake's own account pushes out of sight."""
    logs = [path for path in Path(LOGS).rglob("*.log") if path.stat().st_mtime >= STARTED]
    found = (re.search("(?ms)^Error: .*", path.read_text(errors="replace")) for path in logs)
    return "".join(sorted({error[0] for error in found if error}))
