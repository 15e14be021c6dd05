"""What a run was made with: code, libraries and machine. Each row of results carries it."""

import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from pathlib import Path
from typing import TYPE_CHECKING

from tallyfold.common.threads import thread_count
from tallyfold.study.code import files_digest
from tallyfold.study.shipped import PACKAGE, ROOT

if TYPE_CHECKING:
    import pyarrow as pa

_LIBRARIES = ("snakemake", "numba", "numpy", "scipy", "pandas", "pyarrow", "scikit-learn")


def stamp() -> dict[str, str]:
    """The columns that every row gets."""
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    sources = files_digest(sorted(PACKAGE.rglob("*.py")))
    return {
        "made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "code": f"tallyfold {version('tallyfold')}, {_commit()}, sources {sources}",
        "versions": f"Python {platform.python_version()}, {libraries}",
        "machine": f"{_processor()}, {thread_count(None)} cores, {platform.system()}",
    }


def read_stamps(runs: "pa.Table") -> dict[str, list[str]]:
    """Every value that the rows' stamps take, since jobs may have run in different places."""
    found = {
        name.capitalize(): sorted(runs[name].unique().to_pylist())
        for name in ("made", "code", "versions", "machine")
    }
    return found | {"Made": [" to ".join(sorted({min(found["Made"]), max(found["Made"])}))]}


def _commit() -> str:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True)
        return done.stdout.decode().strip()

    if (ROOT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            changed = git("status", "--porcelain", "--", "src", "workflow", "config")
            return (
                f"commit {git('rev-parse', '--short=12', 'HEAD')}{' with changes' * bool(changed)}"
            )
    # pip records the commit of an install from a git URL.
    origin = distribution("tallyfold").read_text("direct_url.json") or ""
    found = re.search(r'"commit_id": ?"(\w{12})', origin)
    return f"commit {found[1]}" if found else "no commit on record"


def _processor() -> str:
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor() or platform.machine()
