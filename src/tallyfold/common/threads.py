"""Running kernels on several threads, in a way that Ctrl-C can stop."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import TypeVar

from tallyfold.common.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """`threads` if given, else every core that this process may use."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.")
    return int(threads)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept between calls, and per process because a fork copies no threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="tallyfold")


def thread_map(work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> list[Result]:
    """`work` on each task, in order. A task must not itself map on several threads.

    Ctrl-C cancels the tasks not yet begun, so keep each to about a second or give it a stop flag.
    """
    if threads == 1:
        return [work(task) for task in tasks]
    return list(_pool(threads, os.getpid()).map(work, tasks))
