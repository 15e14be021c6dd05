"""What the results were made with: code, libraries and machine."""

import hashlib
import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from pathlib import Path

from tallyfold.common.threads import thread_count
from tallyfold.study.shipped import PACKAGE, ROOT

_LIBRARIES = ("snakemake", "numba", "numpy", "scipy", "pandas", "pyarrow", "scikit-learn")


def provenance() -> dict[str, str]:
    sources = b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return {
        "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "Code": f"tallyfold {version('tallyfold')}, {_commit()}; "
        f"sha256 of its sources {hashlib.sha256(sources).hexdigest()[:16]}",
        "Versions": f"Python {platform.python_version()}, {libraries}",
        "Machine": f"{_processor()}, {thread_count(None)} cores, {platform.system()}",
    }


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
