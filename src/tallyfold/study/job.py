"""One job of the workflow: `python -m tallyfold.study.STAGE FILES SETTINGS THREADS`.

A rule passes the files and the settings as JSON. The stage's module ends by calling `run(main)`.
"""

import hashlib
import json
import logging
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallyfold.common.errors import InputError

log = logging.getLogger("tallyfold")


@dataclass(frozen=True)
class Job:
    """`inputs` and `outputs` hold a list of paths under each name that the rule gives."""

    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]
    settings: dict[str, Any]
    threads: int = 1

    def input(self, name: str) -> Path:
        [path] = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        [path] = self.outputs[name]
        return path

    @property
    def digest(self) -> str:
        """A job writes this into its output, which shows later what settings made that file."""
        return settings_digest(self.settings)


def settings_digest(settings: Any) -> str:
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]


def run(main: Callable[[Job], None]) -> None:
    """Run a stage on the command line's arguments. Progress goes to stdout, errors to stderr."""
    files, settings, threads = sys.argv[1:]
    inputs, outputs = (
        {name: [Path(path) for path in paths] for name, paths in named.items()}
        for named in json.loads(files)
    )
    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(message)s", datefmt="%F %T")
    log.setLevel(logging.INFO)
    log.info("Started on %s thread(s), with the settings %s", threads, settings)
    start = time.perf_counter()
    try:
        main(Job(inputs, outputs, json.loads(settings), int(threads)))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    log.info("Finished in %.1f s", time.perf_counter() - start)
