"""Runs one job of the workflow: `python -m tallyfold.study STAGE FILES SETTINGS THREADS`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from tallyfold.common.errors import InputError
from tallyfold.study.code import source_files
from tallyfold.study.job import Job


def run(stage: str, files: str, settings: str, threads: str) -> None:
    inputs, outputs = (
        {name: [Path(path) for path in paths] for name, paths in named.items()}
        for named in json.loads(files)
    )
    module = f"tallyfold.study.{stage}"
    inputs["code"] = source_files(module)
    job = Job(inputs, outputs, json.loads(settings), int(threads), "TALLYFOLD_AFRESH" in os.environ)
    try:
        import_module(module).main(job)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run(*sys.argv[1:])
