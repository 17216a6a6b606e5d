"""A whole run: check the input, learn, verify, and report."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from rmlearn.learn import options
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.data.checks import by_task, checked_data
from rmlearn.learn.diagnosis import doubts
from rmlearn.learn.diagnosis.advice import DiagnosisWarning, in_words
from rmlearn.learn.diagnosis.diagnoser import Diagnoser
from rmlearn.learn.diagnosis.unrequired_steps import about_unrequired_steps
from rmlearn.learn.holdout import Holdout
from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.learn.results import FitResult, Interrupted, TaskResult, verified_result
from rmlearn.learn.schedule.curriculum import Curriculum, Progress
from rmlearn.learn.schedule.given import prepare
from rmlearn.learn.schedule.task_state import Settings, TaskState
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Trace, numbered

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_OF_GRACE = 0.3
"""What verifying, and then the warnings, may each take beyond the time limit."""
_CLOSING_PER_SECOND_OF_READING = 0.5
"""Verifying and writing come after the search, and take up to this share of the time that reading did."""

_Learned = tuple[FitResult, list[InputWarning]]


def fit(
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    ignore: str | Iterable[str] = (),
    flat: bool = False,
    library: Library | None = None,
    start: Library | None = None,
    minimize: ObjectiveName | None = None,
    fatal: str | Iterable[str] = (),
    noise: float = 0,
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

    A trace with no task belongs to `default_task`, else to the task named after its file, else to "task".
    Propositions that match a pattern in `ignore` are left out.
    Those in `fatal` are dead ends in every state. By default a task's size is minimised, or its description if all
    its traces reach the goal.
    Tasks may call each other and the machines of `library`, unless `flat`. With a `time_limit`, in seconds, unproved
    tasks use all of it. Without one, the run ends when bounds stop moving, and after a minute at the latest.
    Hard tasks are worked on in up to `jobs` processes, by default one per core, or else on `executor`.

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
    if flat and library is not None:
        raise InputError("a flat machine makes no calls, so it has no use for a library")
    fatal = [fatal] if isinstance(fatal, str) else list(fatal)
    fatal = fatal or [
        name for each in (start.machines.values() if start else ()) if each.fit for name in each.fit.fatal
    ]
    _check_combinations(minimize, fatal, reading := ReadingOptions.given(ignore), fixed_horizon)
    _check_options(minimize, holdout, time_limit, jobs)
    leniency = Leniency(noise, fixed_horizon, reward_tolerance)
    started, clock = time.monotonic(), Clock(options.LONGEST_RUN if time_limit is None else time_limit)
    selected = [tasks] if isinstance(tasks, str) else tasks
    try:
        groups = by_task(reading.without_ignored(numbered(traces)), selected, default_task, clock)
        task_data = {name: checked_data(name, group, leniency, clock, fatal) for name, group in groups.items()}
        clock.deadline -= max(0, (time.monotonic() - started) * _CLOSING_PER_SECOND_OF_READING - _SECONDS_OF_GRACE)
        workers, spare_work = Workers(jobs, executor, clock), options.SPARE_WORK / len(groups)
        settings = Settings(minimize and OBJECTIVES[minimize], clock, seed, time_limit is not None, spare_work, workers)
        samples = {name: data.sample for name, data in task_data.items()}
        curriculum = Curriculum(task_data, prepare(library, start, samples, flat, fatal), settings)
        trial = Holdout(curriculum, holdout) if holdout else None
    except Stopped:
        return FitResult(Library({}), {}, minimize or "size", timed_out=True)

    def show_progress() -> None:
        progress = curriculum.progress or (trial.curriculum.progress if trial else None)
        if on_progress is not None and progress is not None and not clock.interrupted.is_set():
            on_progress(progress)

    diagnoser = Diagnoser(curriculum) if diagnose else None
    result, remarks = _in_a_thread(partial(_learn, curriculum, trial, diagnoser), clock, show_progress)
    if reading.ignore:
        result = replace(result, library=replace(result.library, reading=reading))
    for warning in remarks:
        warnings.warn(warning, stacklevel=2)
    if clock.interrupted.is_set():
        raise Interrupted(result)
    return result


def _learn(curriculum: Curriculum, holdout: Holdout | None, diagnoser: Diagnoser | None) -> _Learned:
    has_ended, clock = False, curriculum.settings.clock
    with suppress(Stopped), closing(curriculum.settings.workers):
        if holdout is not None:
            with suppress(Stopped):
                holdout.curriculum.run()
        curriculum.run(diagnoser.before_a_round if diagnoser else lambda: None)
        has_ended = True
        if diagnoser is not None:
            diagnoser.examine()
    timed_out = not has_ended and not clock.interrupted.is_set()
    result, tallies = verified_result(curriculum), holdout.tallies() if holdout else {}
    tasks = {
        name: replace(task, holdout=tallies.get(name), diagnosis=diagnoser.diagnosis(name) if diagnoser else None)
        for name, task in result.tasks.items()
    }
    remarks = [each for name in tasks for each in _remarks(name, tasks[name], curriculum.tasks[name], bool(diagnoser))]
    return replace(result, tasks=tasks, timed_out=timed_out), remarks


def _remarks(name: str, task: TaskResult, state: TaskState, diagnose: bool) -> Iterator[InputWarning]:
    if task.machine is not None:
        yield from map(InputWarning, doubts.about_outcomes(name, task.machine, state))
        yield from map(InputWarning, doubts.about_propositions(name, task.machine, state))
    if task.diagnosis is not None:
        yield DiagnosisWarning(in_words(name, task.diagnosis, task.traces, state.data.leniency))
    elif diagnose and task.machine is not None:
        with suppress(Stopped):
            clock = state.settings.clock.extended(_SECONDS_OF_GRACE)
            yield from map(InputWarning, doubts.about_failures(name, state))
            yield from map(InputWarning, doubts.about_rules(name, task.machine, state, clock))
            yield from map(InputWarning, about_unrequired_steps(name, state, clock))


def _check_combinations(
    minimize: str | None, fatal: Sequence[str], reading: ReadingOptions, fixed_horizon: bool
) -> None:
    if fixed_horizon and minimize == "description":
        raise InputError("--minimize description does not work with --fixed-horizon: it codes each step up to the end")
    if fixed_horizon and fatal:
        raise InputError("--fatal does not work with --fixed-horizon, where a log may show it after the episode's end")
    for name in fatal:
        if not isinstance(name, str) or not name or reading.ignores(name):
            raise InputError(f"--fatal takes the name of a proposition that --ignore does not leave out, not {name!r}")


def _check_options(minimize: str | None, holdout: float, time_limit: float | None, jobs: int | None) -> None:
    if minimize is not None and minimize not in OBJECTIVES:
        raise InputError(f"minimize must be one of {', '.join(OBJECTIVES)}, not {minimize!r}")
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is a share from 0 to below 1, such as 0.2 for 20%, not {holdout:g}")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")


def _in_a_thread(work: Callable[[], _Learned], clock: Clock, meanwhile: Callable[[], None]) -> _Learned:
    """On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines.

    In a thread of its own the learner is only ever asked to stop, and goes on to verify what it has.
    """
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        while not future.done():
            try:
                if wait([future], _SECONDS_BETWEEN_REPORTS).not_done:
                    meanwhile()
            except BaseException as error:
                clock.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
    return future.result()
