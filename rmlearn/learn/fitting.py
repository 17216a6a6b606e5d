"""A whole run: check the input, learn, verify, and report."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from rmlearn.learn import options
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.data.checks import by_task, checked_data
from rmlearn.learn.diagnosis import giveaways, thin_data
from rmlearn.learn.diagnosis.advice import DiagnosisWarning, in_words
from rmlearn.learn.diagnosis.diagnoser import Diagnoser
from rmlearn.learn.holdout import Holdout
from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.learn.results import FitResult, Interrupted, TaskResult, verified_result
from rmlearn.learn.schedule.curriculum import Curriculum, Progress
from rmlearn.learn.schedule.given import prepare
from rmlearn.learn.schedule.task_state import Settings
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Trace, numbered

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_FOR_WARNINGS = 0.3
_CLOSING_PER_SECOND_OF_READING = 0.5
_SECONDS_OF_GRACE = 0.3


def fit(
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    ignore: str | Iterable[str] = (),
    flat: bool = False,
    library: Library | None = None,
    start: Library | None = None,
    minimize: ObjectiveName = "size",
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
    _check_options(flat, library, start, minimize, holdout, time_limit, jobs)
    leniency = Leniency(noise, fixed_horizon, reward_tolerance)
    clock = Clock(options.LONGEST_RUN if time_limit is None else time_limit)
    reading, started = ReadingOptions.given(ignore), time.monotonic()
    try:
        groups = by_task(
            reading.without_ignored(numbered(traces)), [tasks] if isinstance(tasks, str) else tasks, default_task, clock
        )
        task_data = {name: checked_data(name, group, leniency, clock) for name, group in groups.items()}
        # Verifying and writing come after the search, and take a share of the time that reading did.
        clock.deadline -= max(0, (time.monotonic() - started) * _CLOSING_PER_SECOND_OF_READING - _SECONDS_OF_GRACE)
        samples = {name: data.sample for name, data in task_data.items()}
        spare_work = options.SPARE_WORK / len(groups)
        settings = Settings(
            OBJECTIVES[minimize], clock, seed, time_limit is not None, spare_work, Workers(jobs, executor, clock)
        )
        curriculum = Curriculum(task_data, prepare(library, start, samples, flat), settings)
        trial = Holdout(curriculum, holdout) if holdout else None
    except Stopped:
        return FitResult(Library({}), {}, minimize, timed_out=True)
    run = _Run(curriculum, trial, Diagnoser(curriculum) if diagnose else None)

    def show_progress() -> None:
        progress = curriculum.progress or (trial.curriculum.progress if trial else None)
        if on_progress is not None and progress is not None and not clock.interrupted.is_set():
            on_progress(progress)

    result = _in_a_thread(run.to_the_end, clock, show_progress)
    if reading.ignore:
        result = replace(result, library=replace(result.library, reading=reading))
    for warning in run.warnings:
        warnings.warn(warning, stacklevel=2)
    if clock.interrupted.is_set():
        raise Interrupted(result)
    return result


@dataclass
class _Run:
    curriculum: Curriculum
    holdout: Holdout | None
    diagnoser: Diagnoser | None
    warnings: list[InputWarning] = field(default_factory=list)

    def to_the_end(self) -> FitResult:
        curriculum, diagnoser = self.curriculum, self.diagnoser
        timed_out = not self._learn() and not curriculum.settings.clock.interrupted.is_set()
        result, tallies = verified_result(curriculum), self.holdout.tallies() if self.holdout else {}
        tasks = {
            name: replace(task, holdout=tallies.get(name), diagnosis=diagnoser.diagnosis(name) if diagnoser else None)
            for name, task in result.tasks.items()
        }
        for name, task in tasks.items():
            self.warnings += self._doubts(name, task)
        return replace(result, tasks=tasks, timed_out=timed_out)

    def _learn(self) -> bool:
        """Whether the search came to its end."""
        has_ended = False
        with suppress(Stopped), closing(self.curriculum.settings.workers):
            if self.holdout is not None:
                with suppress(Stopped):
                    self.holdout.curriculum.run()
            self.curriculum.run(self.diagnoser.before_a_round if self.diagnoser else lambda: None)
            has_ended = True
            if self.diagnoser is not None:
                self.diagnoser.examine()
        return has_ended

    def _doubts(self, name: str, task: TaskResult) -> Iterator[InputWarning]:
        curriculum, state = self.curriculum, self.curriculum.tasks[name]
        yield from map(InputWarning, thin_data.about_goals(curriculum, name))
        yield from map(InputWarning, giveaways.about_propositions(curriculum, name))
        if task.diagnosis is not None:
            yield DiagnosisWarning(in_words(name, task.diagnosis, task.traces, curriculum.tasks[name].data.leniency))
        elif self.diagnoser is not None:
            with suppress(Stopped):
                clock = curriculum.settings.clock.extended(_SECONDS_FOR_WARNINGS)
                yield from map(InputWarning, thin_data.about_rules(curriculum, name, clock))
        if state.value is not None and state.limit < state.value:
            reason = "but tasks that call it would then misjudge their traces, or its guards are too long to write"
            yield InputWarning(f"a smaller machine fits the traces of {name!r}, {reason}")


def _check_options(
    flat: bool,
    library: Library | None,
    start: Library | None,
    minimize: str,
    holdout: float,
    time_limit: float | None,
    jobs: int | None,
) -> None:
    for given in (library, start):
        if given is not None:
            require_library(given)
    if flat and library is not None:
        raise InputError("a flat machine makes no calls, so it has no use for a library")
    if minimize not in OBJECTIVES:
        raise InputError(f"minimize must be one of {', '.join(OBJECTIVES)}, not {minimize!r}")
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is a share from 0 to below 1, such as 0.2 for 20%, not {holdout:g}")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")


def _in_a_thread(work: Callable[[], FitResult], clock: Clock, meanwhile: Callable[[], None]) -> FitResult:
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
