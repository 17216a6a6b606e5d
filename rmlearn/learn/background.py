"""Running the learner on a thread of its own.

On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines. In a thread of its own the
learner is only ever asked to stop, and goes on to verify what it has.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import TypeVar

from rmlearn.learn.budget import Clock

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
    return future.result()
