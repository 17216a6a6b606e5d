"""Budgets. Work is counted, not timed, so a search does the same steps however busy the computer is.

A constant named `_WORK_PER_...`, here or elsewhere, is no choice: it is the measured cost of a step, in these units.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

SECOND = 12_000_000
"""Units of work in about a second. One unit is one propagation in a small SAT formula."""


class OutOfWork(Exception):
    """One piece of the search has used its share. Others go on."""


class Stopped(Exception):
    """The whole run must end: time is up, or the user said so."""


class Stopwatch:
    """It runs while any thread is inside `running`."""

    def __init__(self) -> None:
        self._lock, self._entered = threading.Lock(), 0
        self._state: tuple[float, float | None] = 0.0, None
        """The seconds until it last started, and when that was, if it still runs. They change at once, for readers."""

    @property
    def is_running(self) -> bool:
        return self._entered > 0

    @property
    def seconds(self) -> float:
        before, since = self._state
        return before if since is None else before + time.monotonic() - since

    @contextmanager
    def running(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, threads: int) -> None:
        with self._lock:
            self._entered += threads
            self._state = self.seconds, time.monotonic() if self._entered else None


compiling = Stopwatch()
"""Runs while this process, or one of its workers, compiles a search."""


def _now() -> float:
    return time.monotonic() - compiling.seconds


class Clock:
    """The only part of the learner that depends on real time.

    It stands still during compiling, so that a first run gets as far within its time limit as later ones.
    """

    def __init__(self, seconds: float = math.inf) -> None:
        self.deadline = _now() + seconds
        self.interrupted = threading.Event()

    def __reduce__(self) -> tuple[type[Clock], tuple[float]]:
        """Another computer's clock may differ, so it is sent the time that is left."""
        return Clock, (self.deadline - _now(),)

    def part(self, share: float) -> Clock:
        """One that allows a share of the time that is left, and is interrupted along with this one."""
        return self.extended((share - 1) * (self.deadline - _now()))

    def extended(self, seconds: float) -> Clock:
        other = Clock()
        other.deadline, other.interrupted = self.deadline + seconds, self.interrupted
        return other

    def has_stopped(self, grace: float = 0) -> bool:
        return self.interrupted.is_set() or _now() > self.deadline + grace

    def check(self) -> None:
        if self.has_stopped():
            raise Stopped


class Cost(NamedTuple):
    seconds: float = 0
    work: int = 0


class _Meter(threading.local):
    work = 0
    """All that this thread has charged to any budget."""


_meter = _Meter()
Result = TypeVar("Result")


def measured(search: Callable[[], Result]) -> tuple[Result | None, Cost]:
    """What it returns, or None if its clock stops it, and what it cost."""
    result, started, before = None, time.monotonic(), _meter.work
    with suppress(Stopped):
        result = search()
    return result, Cost(time.monotonic() - started, _meter.work - before)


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
        _meter.work += work
        self.clock.check()

    def check(self) -> None:
        """Call only where the search can be put down and taken up again."""
        if self.left <= 0:
            raise OutOfWork
