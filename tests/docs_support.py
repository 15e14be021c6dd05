"""Running a guide's examples as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page):
    """(language, code) for each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)


def follow(page):
    """Run the page's sh and python blocks in order, in the current folder. Returns how many."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    runnable = [(kind, code) for kind, code in blocks(page) if kind in ("sh", "python")]
    names = {}
    for language, code in runnable:
        if language == "python":
            exec(code, names)
        else:
            subprocess.run(["sh", "-ec", code], check=True, env=os.environ | {"PATH": path})
    return len(runnable)
