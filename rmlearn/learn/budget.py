"""Budgets. Work is counted, not timed, so a search does the same steps however busy the computer is.

A constant named `_WORK_PER_...`, here or elsewhere, is no choice: it is the measured cost of a step, in these units.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SECOND = 12_000_000
"""Units of work in about a second. One unit is one propagation in a small SAT formula."""


class OutOfWork(Exception):
    """One piece of the search has used its share. Others go on."""


class Stopped(Exception):
    """The whole run must end: time is up, or the user said so."""


class Clock:
    """The only part of the learner that depends on real time."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.deadline = time.monotonic() + seconds
        self.interrupted = threading.Event()

    def __reduce__(self) -> tuple[type[Clock], tuple[float]]:
        """Another computer's clock may differ, so it is sent the time that is left."""
        return Clock, (self.deadline - time.monotonic(),)

    def part(self, share: float) -> Clock:
        """One that allows a share of the time that is left, and is interrupted along with this one."""
        return self.extended((share - 1) * (self.deadline - time.monotonic()))

    def extended(self, seconds: float) -> Clock:
        other = Clock()
        other.deadline, other.interrupted = self.deadline + seconds, self.interrupted
        return other

    def has_stopped(self, grace: float = 0) -> bool:
        return self.interrupted.is_set() or time.monotonic() > self.deadline + grace

    def check(self) -> None:
        if self.has_stopped():
            raise Stopped


class Budget:
    """Counts the work of one piece of the search."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.spent = 0
        self._limit = math.inf

    @contextmanager
    def allowing(self, work: float) -> Iterator[None]:
        """Run the block, and leave it quietly once it has used that much work, or all that an outer one allows."""
        outer, self._limit = self._limit, min(self._limit, self.spent + work)
        try:
            with suppress(OutOfWork):
                yield
        finally:
            self._limit = outer

    @property
    def left(self) -> float:
        return self._limit - self.spent

    def charge(self, work: int, /) -> None:
        self.spent += work
        self.clock.check()

    def check(self) -> None:
        """Call only where the search can be put down and taken up again."""
        if self.left <= 0:
            raise OutOfWork
