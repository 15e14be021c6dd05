"""One tool on one input, in a process of its own. It also runs in the peers' environment.

A contender takes an input's description and returns two functions: the work to time, and one that
turns its result into a small answer which can be compared across tools.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

Case = dict[str, Any]
Entry = tuple[Callable[[], Any], Callable[[Any], Any]]

_ENOUGH_SECONDS, _MOST_RUNS = 1.0, 200
_LONG_SECONDS, _VERY_LONG_SECONDS = 5, 30


def peak_megabytes() -> float | None:
    """From /proc, as getrusage would report the parent's peak if that was higher."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), None)


def measure(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median of at least three runs after a warm-up. Long work runs once or twice."""
    times: list[float] = []
    while len(times) < 4 or (sum(times[1:]) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS):
        result = None
        gc.collect(0)
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if times[-1] > (_LONG_SECONDS if times[1:] else _VERY_LONG_SECONDS):
            break
    return statistics.median(times[1:] or times), result


def main() -> None:
    module, name, described = sys.argv[1:]
    case = json.loads(described)
    contender = getattr(import_module(f"benchmarks.{module}"), name)
    work, answer = contender(case)
    # Whole processes are timed by the parent, and accuracies not at all.
    seconds, result = (None, work()) if case.get("once") else measure(work)
    measured, start = {"seconds": seconds, "megabytes": peak_megabytes()}, time.perf_counter()
    checked = {"answer": answer(result), "checking": time.perf_counter() - start}
    print("\n" + json.dumps(measured | checked))
