"""Learning again after a surprise, with no more effort than a machine deserves that may soon be refuted too."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rmlearn.learn.budget import Stopped
from rmlearn.learn.learners import learn
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import Learned
from rmlearn.learn.schedule.stages import EVERY_PHASE
from rmlearn.model.library import Library
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions


class Refitted(NamedTuple):
    result: FitResult
    is_a_draft: bool
    """Its machines fit, but little work has gone into making them good."""


def refit(request: Request, reading: ReadingOptions = NO_OPTIONS) -> Refitted:
    """If the request's phases find no machine for some task, a full search follows."""
    learned = attempt(request, reading)
    if request.phases == EVERY_PHASE or learned.result.solved or request.clock.has_stopped():
        return Refitted(learned.result, request.phases != EVERY_PHASE)
    return Refitted(attempt(replace(request, phases=EVERY_PHASE), reading).result, False)


def attempt(request: Request, reading: ReadingOptions) -> Learned:
    """It has no tasks if the time runs out before the search begins."""
    try:
        return learn(request, reading, label_noise=False)
    except Stopped:
        return nothing(request, reading)


def nothing(request: Request, reading: ReadingOptions) -> Learned:
    return Learned(FitResult(Library({}, reading=reading), {}, request.minimize or "size", timed_out=True), [])
