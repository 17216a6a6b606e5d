"""What `fit` is working on: one line that changes on a terminal, or a line for each stage."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rmlearn.learn.budget import compiling
from rmlearn.learn.schedule.loop import Progress
from rmlearn.model.notation import printable


@contextmanager
def logged_stages() -> Iterator[None]:
    log, handler = logging.getLogger("rmlearn"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def live_progress(objective: str) -> Iterator[Callable[[Progress], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    started = time.monotonic()

    def show(progress: Progress) -> None:
        line = describe(progress, objective, time.monotonic() - started)
        live.update(Text(line + "  (compiling, on a first run)" * compiling.is_running, no_wrap=True), refresh=True)

    with Live(Text("reading traces"), console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        live.refresh()
        yield show


def describe(progress: Progress, objective: str, seconds: float) -> str:
    """
    >>> describe(Progress("cake", lower_bound=3, size=6, solved=11, tasks=13), "size", 1.25)
    '1.2 s  11/13 solved  cake: size at least 3, at most 6'
    """
    bounds = f"{objective} at least {progress.lower_bound}" + (
        "" if progress.size is None else f", at most {progress.size}"
    )
    return f"{seconds:.1f} s  {progress.solved}/{progress.tasks} solved  {printable(progress.task)}: {bounds}"
