"""Runs one work of the benchmark: each tool in turn, in a process of its own."""

import json
import math
import os
import signal
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.baskets import digest
from benchmarks.contests import WORKS, Contender, Contest
from benchmarks.inputs import Inputs
from benchmarks.trial import Case
from tallyfold.itemsets.results.itemsets import Itemsets
from tallyfold.study.job import Job, log, run
from tallyfold.study.rows import Row, write_runs
from tallyfold.study.shipped import PACKAGE, ROOT

# The peers have an environment of their own. A trial runs in one of the two, and looks for what
# that lacks in the folders that are passed first: the other environment's, and this checkout.
_START = """
import sys
sys.path += sys.argv.pop(1), sys.argv.pop(1)
from benchmarks.trial import main
main()
"""


def main(job: Job) -> None:
    settings, peers = job.settings, job.input("peers")
    prepared = {about.parent.name: about for about in job.inputs["about"]}
    rows = []
    with TemporaryDirectory(prefix="tallyfold-") as folder:
        inputs = Inputs(Path(folder), prepared, settings["scale"])
        for contest in WORKS[settings["work"]](inputs, settings | {"peers": peers}):
            rows += run_contest(contest, peers, settings["patience"])
    write_runs(job, [{"work": settings["work"], **row} for row in rows])


def run_contest(contest: Contest, peers: Path, patience: float) -> list[Row]:
    """A row per contender. The first is ours, and every other answer is compared with its own."""
    rows: list[Row] = []
    answers, deadline = [], contest.case.get("deadline")
    for contender in contest.contenders:
        case = contest.case | contender.options
        timeout, start = deadline if contender.role == "peer" else None, time.perf_counter()
        row: Row = {"input": contest.input, "tool": contender.label, "role": contender.role}
        try:
            row |= _measure(contender, case, peers, timeout)
            answers.append(answer := row.pop("answer"))
            del row["checking"]
            if case.get("scored"):
                row |= {"accuracy": 100 * statistics.mean(answer), "folds": json.dumps(answer)}
            else:
                row |= {
                    "equal": answer == answers[0],
                    "found": answer[0] if isinstance(answer, list) else None,
                }
            if contender.role == "peer" and row.get("equal"):
                # A later peer is given up on once it has clearly lost to this one.
                deadline = max(
                    patience, min(deadline or math.inf, 2 * (time.perf_counter() - start))
                )
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as fault:
            print(fault.stderr, file=sys.stderr)
            if contender.role != "peer":
                raise
            stopped = isinstance(fault, subprocess.TimeoutExpired)
            row["status"] = f"stopped after {timeout:.0f} s" if stopped else "failed"
        log.info("%s", row | {"folds": None})
        rows.append(row)
    return rows


def _measure(contender: Contender, case: Case, peers: Path, timeout: float | None) -> Row:
    if not case.get("process"):
        return _trial(contender, case, peers, timeout)
    results: list[Row] = []
    while len(results) < (
        1 if case.get("cold") else 2 if results and results[0]["seconds"] > 15 else 4
    ):
        with TemporaryDirectory() as cache:
            cold = {"NUMBA_CACHE_DIR": cache} if case.get("cold") else {}
            start = time.perf_counter()
            result = _trial(contender, case | {"once": True}, peers, timeout, **cold)
            results.append(result | {"seconds": time.perf_counter() - start - result["checking"]})
    result["seconds"] = statistics.median(each["seconds"] for each in results[1:] or results)
    if result["answer"] is None and "output" in case:
        itemsets, counts = zip(*Itemsets.load(case["output"]), strict=True)
        result["answer"] = digest(counts, itemsets)
    return result


def _trial(
    contender: Contender, case: Case, peers: Path, timeout: float | None, **variables: str
) -> Any:
    module, function = contender.function.split(".")
    python, other = peers / "bin" / "python", PACKAGE.parent
    if module == "ours":
        python, other = Path(sys.executable), next(peers.glob("lib/*/site-packages"))
    command = [str(python), "-c", _START, str(other), str(ROOT), module, function, json.dumps(case)]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | variables, process_group=0, **pipes) as process:
        try:
            printed, errors = process.communicate(timeout=timeout)
        finally:
            with suppress(ProcessLookupError):  # Spark's JVM would outlive its Python.
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, stderr=errors)
    return json.loads(printed.splitlines()[-1])


if __name__ == "__main__":
    run(main)
