"""`fit`: check the options, sort the traces, and hand them to the learner that suits them."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial

from rmlearn.asking.answers import Answers
from rmlearn.asking.judges import AskFunction, FunctionJudge, ProgramJudge
from rmlearn.asking.loop import Loop
from rmlearn.learn import option_checks, tuning
from rmlearn.learn.background import Errands, in_a_thread
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.data.checks import by_task
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, Interrupted
from rmlearn.learn.run import SECONDS_OF_GRACE
from rmlearn.learn.schedule.loop import Progress, Status
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import reread
from rmlearn.model.traces import Trace, numbered
from rmlearn.verdicts import learn_and_judge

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
    chance: bool = False,
    ask: AskFunction | str | Sequence[str] | None = None,
    answers: str | os.PathLike[str] | None = None,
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
    """Learn the likeliest machine for each task, or for those named, and verify it on the traces.

    `rmlearn.fit` also takes a data frame or an open file, and reads it as `read_traces` would.
    A trace with no task belongs to `default_task`, else to the task named after its file, else to "task".
    Propositions that match a pattern in `ignore` are left out, and those in `fatal` are dead ends in every state.
    The machine is proved minimal where it is also the smallest. `minimize` names another objective.
    Tasks may call each other and the machines of `library`, unless `flat`. With a `time_limit`, in seconds, unproved
    tasks use all of it. Without one, the run ends when bounds stop moving, and after a minute at the latest.
    Hard tasks are worked on in up to `jobs` processes, by default one per core, or else on `executor`.

    With `relational`, names such as `on(a,b)` are relations, and numbers that match a pattern in `readings` are
    measurements: guards may then use definitions over them. With `probabilities` a step's numbers are probabilities,
    and with `label_noise` its labels may be wrong: the likeliest machine is then found. Options that `read_traces` was
    given need not be repeated.

    With `chance`, an edge into a final state may be taken only some of the time. Traces that need no chance get the
    ordinary machine.

    The share `noise` of each task's traces may be set aside, at a price. With `fixed_horizon` an outcome may have been
    decided before the last step. With `holdout`, accuracy is first estimated on that share of the traces.
    Without `diagnose` there is no verdict, no search for suspect traces and no refusal, which suits frequent refits.

    `ask` is a judge: a function from a `Question` to its `Trace`, or to None if that episode cannot happen, or else a
    command. It is asked until no doubt is left or the time is up. Its answers are appended to the file `answers`, and
    read from there by the next run. If it fails, `JudgeError` has the machines found until then.

    >>> episodes = [Trace(["key", "door"], "goal"), Trace(["door", "key"], "incomplete")]
    >>> episodes.append(Trace(["key", "key", [], "door"], "goal"))
    >>> task = fit(episodes).tasks["task"]
    >>> [sorted(label) for label in task.ways[0].labels], task.machine.fit.verdict
    ([['key'], ['door']], 'open')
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
        | {"--fixed-horizon": fixed_horizon, "--label-noise": label_noise, "--ask": ask is not None}
        | {"--chance": chance},
    )
    check_options(reading)
    if answers is not None and ask is None:
        raise InputError("answers= keeps the answers of a judge, so give ask= too. Else read that file as traces")
    errands = Errands()
    judge = FunctionJudge(ask, errands) if callable(ask) else None if ask is None else ProgramJudge(ask)
    kept, loop = Answers(answers), None
    started, clock = time.monotonic(), Clock(tuning.LONGEST_RUN if time_limit is None else time_limit)
    status = Status()

    def show_progress() -> None:
        if on_progress is not None and (now := status.progress) and not clock.interrupted.is_set():
            on_progress(now)

    try:
        selected = [tasks] if isinstance(tasks, str) else tasks
        groups = by_task(reread(kept.others_among(numbered(traces)), reading), selected, default_task, clock)
        # Traces bring along the options that they were read with.
        for earlier in dict.fromkeys(trace.reading for group in groups.values() for trace in group):
            reading = reading.over(earlier) if earlier else reading
        check_options(reading)
        clock.deadline -= max(0, (time.monotonic() - started) * _CLOSING_PER_SECOND_OF_READING - SECONDS_OF_GRACE)
        with closing(Workers(jobs, executor)) as workers:
            request = Request(groups, leniency, clock, seed, fatal, minimize, flat, library, start, holdout, diagnose)
            request = replace(request, uses_all_the_time=bool(time_limit), workers=workers, status=status)
            request = replace(request, insists=noise is not None, chance=chance)
            loop = judge and Loop(request, reading, judge, kept)
            work = loop.run if loop else partial(learn_and_judge, request, reading, label_noise)
            result, remarks = in_a_thread(work, clock, show_progress, errands)
    except Stopped:
        result, remarks = _stopped_early(minimize, clock), []
    for warning in remarks:
        warnings.warn(warning, stacklevel=3)
    if clock.interrupted.is_set():
        raise Interrupted(result)
    if loop and loop.failure:
        loop.failure.result = result
        raise loop.failure
    return result


def _stopped_early(minimize: ObjectiveName | None, clock: Clock) -> FitResult:
    return FitResult(Library({}), {}, minimize or "size", timed_out=not clock.interrupted.is_set())
