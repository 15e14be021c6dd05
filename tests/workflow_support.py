"""Running Snakemake in a folder, and reading what it did."""

import os
import re
import subprocess
import sys
from collections import Counter

from docs_support import blocks

SNAKEMAKE = [sys.executable, "-m", "snakemake"]


def run(command, folder, fails=False, **environment):
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def jobs_in(output):
    """How many jobs each rule had, without the prefix that the documented module gives it."""
    return Counter(re.findall(r"^(?:local)?rule (?:tallyfold_)?(\w+):", output, re.MULTILINE))


def example(page, first_line):
    """The code block of a docs page that starts with `first_line`."""
    [block] = [code for _, code in blocks(f"docs/{page}") if code.startswith(first_line)]
    return block


def listing(folder):
    return {
        path: path.stat().st_mtime_ns
        for path in folder.rglob("*")
        if "__pycache__" not in path.parts and path.is_file()
    }
