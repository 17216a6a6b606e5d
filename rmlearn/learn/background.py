"""Running the learner on a thread of its own.

On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines. In a thread of its own the
learner is only ever asked to stop, and goes on to verify what it has.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import TypeVar

from rmlearn.learn.budget import Clock, compiling

_SECONDS_BETWEEN_REPORTS = 0.1

Errands = SimpleQueue[Callable[[], None]]
"""What the work wants done on the thread that waits for it."""
Result = TypeVar("Result")


def in_a_thread(
    work: Callable[[], Result],
    clock: Clock,
    meanwhile: Callable[[], None] = lambda: None,
    errands: Errands | None = None,
) -> Result:
    """The future is left alone until the work ends, since Ctrl-C could strike while its lock is held, for ever."""
    has_ended, may_start, waiting = threading.Event(), SimpleQueue[None](), errands or Errands()
    compiled_before = compiling.seconds

    def work_and_wake() -> Result:
        try:
            may_start.get()  # Only then can Ctrl-C lose nothing.
            return work()
        finally:
            has_ended.set()
            waiting.put(lambda: None)

    with ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(work_and_wake)
        except BaseException:
            clock.interrupted.set()
            may_start.put(None)
            raise
        while not has_ended.is_set():
            try:
                may_start.put(None)
                while not has_ended.is_set():  # Ctrl-C often strikes as a loop turns, so this one is inside the try.
                    try:
                        errand = waiting.get(timeout=_SECONDS_BETWEEN_REPORTS)
                    except Empty:
                        errand = meanwhile
                    errand()
            except BaseException as error:
                clock.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
    _explain_any_overrun(clock, compiling.seconds - compiled_before)
    return future.result()


def _explain_any_overrun(clock: Clock, seconds_compiling: float) -> None:
    if seconds_compiling > 0 and clock.has_stopped(grace=-seconds_compiling) and not clock.interrupted.is_set():
        message = (
            f"compiling the search took {seconds_compiling:.1f} s, which did not count against the time limit. "
            "Later runs skip that, if Numba's cache is kept: NUMBA_CACHE_DIR can name a folder for it"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=5)
