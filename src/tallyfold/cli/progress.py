"""A progress bar on stderr, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Yields report(done, total, stage=None). A total of 0 means that it is unknown."""
    if not sys.stderr.isatty():
        yield lambda done, total, stage=None: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        bar.add_task(description, total=None)

        def report(done: int, total: int, stage: str | None = None) -> None:
            task = bar.tasks[0]
            task.completed, task.total = done, total or None
            task.description = f"{description}: {stage}" if stage else description

        yield report
