"""Running kernels on several threads, in a way that Ctrl-C can stop."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import cache
from typing import TypeVar

import numpy as np

from tallyfold.common import checks

Task = TypeVar("Task")
Result = TypeVar("Result")

_worker = threading.local()
_NEVER = np.zeros(1, np.int64)


def thread_count(threads: int | None) -> int:
    """`threads` if given, else every core that this process may use."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    return checks.whole("threads", threads)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept between calls, and per process because a fork copies no threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="tallyfold")


def stop_flag() -> np.ndarray:
    """An array of one cell, set when this thread's task is cancelled. Long kernels poll it."""
    return getattr(_worker, "stop", _NEVER)


def check_stop() -> None:
    """Call after a kernel that polls the flag, as a stopped kernel's result is incomplete."""
    if stop_flag()[0]:
        raise CancelledError


def thread_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int, *, long: bool = False
) -> list[Result]:
    """`work` on each task, in order. A map inside a task stays on that task's thread.

    Ctrl-C cancels the tasks not yet begun. A task that may take over a second is `long`: it keeps
    off the main thread, which alone hears the signal, and its kernel polls `stop_flag()`.
    """
    if hasattr(_worker, "stop") or (threads == 1 and not long):
        return [work(task) for task in tasks]
    stop, waiting = np.zeros(1, np.int64), deque(enumerate(tasks))
    results: dict[int, Result] = {}

    def run() -> None:
        _worker.stop = stop
        while not stop[0]:
            try:
                place, task = waiting.popleft()
            except IndexError:
                return
            results[place] = work(task)

    pool = _pool(threads, os.getpid())
    try:
        futures = [pool.submit(run) for _ in range(min(threads, len(waiting)))]
        for future in as_completed(futures):
            future.result()
    finally:
        stop[0] = 1
    return [results[place] for place in range(len(results))]


def stoppable(work: Callable[[], Result]) -> Result:
    """Run one long task, so that Ctrl-C need not wait for it."""
    return thread_map(lambda _: work(), [None], 1, long=True)[0]
