"""`fit`: check the options, sort the traces, and hand them to the learner that suits them."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from rmlearn.learn import option_checks, options
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.data.checks import by_task
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, Interrupted
from rmlearn.learn.run import SECONDS_OF_GRACE, Learned, trial
from rmlearn.learn.schedule.curriculum import Curriculum, Progress
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import reread
from rmlearn.model.traces import Trace, numbered
from rmlearn.verdicts import learn_and_judge

_SECONDS_BETWEEN_REPORTS = 0.1
_CLOSING_PER_SECOND_OF_READING = 0.5
"""Verifying and writing come after the search, and take up to this share of the time that reading did."""


def fit(
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    ignore: str | Iterable[str] = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    relational: bool = False,
    readings: str | Iterable[str] = (),
    probabilities: bool = False,
    label_noise: bool = False,
    flat: bool = False,
    library: Library | None = None,
    start: Library | None = None,
    minimize: ObjectiveName | None = None,
    fatal: str | Iterable[str] = (),
    noise: float | None = None,
    fixed_horizon: bool = False,
    reward_tolerance: float = 0,
    holdout: float = 0,
    diagnose: bool = True,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> FitResult:
    """Learn the smallest machine for each task, or for those named, and verify it on the traces.

    `rmlearn.fit` also takes a data frame or an open file, and reads it as `read_traces` would.
    A trace with no task belongs to `default_task`, else to the task named after its file, else to "task".
    Propositions that match a pattern in `ignore` are left out, and those in `fatal` are dead ends in every state.
    By default a task's size is minimised, or its description if all its traces reach the goal.
    Tasks may call each other and the machines of `library`, unless `flat`. With a `time_limit`, in seconds, unproved
    tasks use all of it. Without one, the run ends when bounds stop moving, and after a minute at the latest.
    Hard tasks are worked on in up to `jobs` processes, by default one per core, or else on `executor`.

    With `relational`, names such as `on(a,b)` are relations, and numbers that match a pattern in `readings` are
    measurements: guards may then use definitions over them. With `probabilities` a step's numbers are probabilities,
    and with `label_noise` its labels may be wrong: the likeliest machine is then found. Options that `read_traces` was
    given need not be repeated.

    The share `noise` of each task's traces may be set aside, at a price. With `fixed_horizon` an outcome may have been
    decided before the last step. With `holdout`, accuracy is first estimated on that share of the traces.
    `diagnose` looks for suspect traces and thinly supported edges, which a loop that refits often can do without.

    >>> episodes = [Trace(["key", "door"], "goal"), Trace(["door", "key"], "incomplete")]
    >>> episodes.append(Trace(["key", "key", [], "door"], "goal"))
    >>> machine = fit(episodes).library.machines["task"]
    >>> machine.fit.value, machine.fit.proved
    (3, True)
    """
    for given in (library, start):
        if given is not None:
            require_library(given)
    fatal = [fatal] if isinstance(fatal, str) else list(fatal)
    fatal = fatal or [
        name for each in (start.machines.values() if start else ()) if each.fit for name in each.fit.fatal
    ]
    option_checks.check_values(minimize, holdout, time_limit, jobs)
    leniency = Leniency(noise or 0, fixed_horizon, reward_tolerance)
    reading = ReadingOptions.given(ignore, columns, relational, readings, probabilities)
    for given in (library, start):
        reading = reading.over(given.reading) if given and given.definitions else reading
    check_options = partial(
        option_checks.check_combination,
        fatal,
        {"--flat": flat, "--library": library, "--start": start, "--scheduler": executor, "--noise": noise}
        | {"--minimize": minimize, "--minimize description": minimize == "description"}
        | {"--fixed-horizon": fixed_horizon, "--label-noise": label_noise},
    )
    check_options(reading)
    started, clock = time.monotonic(), Clock(options.LONGEST_RUN if time_limit is None else time_limit)
    running: list[Curriculum] = []

    def show_progress() -> None:
        if on_progress is not None and running and (now := running[-1].progress) and not clock.interrupted.is_set():
            on_progress(now)

    try:
        selected = [tasks] if isinstance(tasks, str) else tasks
        groups = by_task(reread(numbered(traces), reading), selected, default_task, clock)
        # Traces bring along the options that they were read with.
        for earlier in dict.fromkeys(trace.reading for group in groups.values() for trace in group):
            reading = reading.over(earlier) if earlier else reading
        check_options(reading)
        clock.deadline -= max(0, (time.monotonic() - started) * _CLOSING_PER_SECOND_OF_READING - SECONDS_OF_GRACE)
        with closing(Workers(jobs, executor, clock)) as workers:
            request = Request(groups, leniency, clock, seed, fatal, minimize, flat, library, start, holdout, diagnose)
            request = replace(request, uses_all_the_time=bool(time_limit), workers=workers, watch=running.append)
            request = replace(request, insists=noise is not None)
            result, remarks = _in_a_thread(
                partial(learn_and_judge, request, reading, label_noise), clock, show_progress
            )
    except Stopped:
        result, remarks = _stopped_early(minimize, clock), []
    for warning in remarks:
        warnings.warn(warning, stacklevel=3)
    if clock.interrupted.is_set():
        raise Interrupted(result)
    return result


def draft(request: Request) -> FitResult:
    """Only each task's first turns, for a loop that will soon refute the machines. Ctrl-C and the clock end it."""
    try:
        result, _ = _in_a_thread(lambda: Learned(trial(request), []), request.clock, lambda: None)
    except Stopped:
        result = _stopped_early(request.minimize, request.clock)
    if request.clock.interrupted.is_set():
        raise Interrupted(result)
    return result


def _stopped_early(minimize: ObjectiveName | None, clock: Clock) -> FitResult:
    return FitResult(Library({}), {}, minimize or "size", timed_out=not clock.interrupted.is_set())


def _in_a_thread(work: Callable[[], Learned], clock: Clock, meanwhile: Callable[[], None]) -> Learned:
    """On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines.

    In a thread of its own the learner is only ever asked to stop, and goes on to verify what it has.
    The future is left alone until then: Ctrl-C could strike while its lock is held, and it would never be released.
    """
    has_ended, wake_up = threading.Event(), SimpleQueue[None]()

    def work_and_wake() -> Learned:
        try:
            return work()
        finally:
            has_ended.set()
            wake_up.put(None)

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work_and_wake)
        while not has_ended.is_set():
            try:
                while not has_ended.is_set():  # Ctrl-C often strikes as a loop turns, so this one is inside the try.
                    try:
                        wake_up.get(timeout=_SECONDS_BETWEEN_REPORTS)
                    except Empty:
                        meanwhile()
            except BaseException as error:
                clock.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
    return future.result()
