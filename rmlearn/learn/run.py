"""One run of the learner on labelled traces: search, verify, and look for faults in the logs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Stopped
from rmlearn.learn.data.checks import checked_data
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.diagnosis import doubts
from rmlearn.learn.diagnosis.advice import DiagnosisWarning, in_words
from rmlearn.learn.diagnosis.diagnoser import Diagnoser
from rmlearn.learn.holdout import Holdout
from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, verified_result
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.learn.schedule.given import prepare
from rmlearn.learn.schedule.task_state import Settings, TaskState
from rmlearn.model.errors import InputWarning
from rmlearn.model.exclusive import exclusive_groups
from rmlearn.model.machines import Machine

SECONDS_OF_GRACE = 0.3
"""What verifying, and then the verdicts, may each take beyond the time limit."""


class Learned(NamedTuple):
    result: FitResult
    remarks: list[InputWarning]


def run(request: Request) -> Learned:
    """Raises InputError for traces that no machine could fit, and Stopped only before the search has begun."""
    clock, has_ended = request.clock, False
    task_data = {
        name: checked_data(name, traces, request.leniency, clock, request.fatal)
        for name, traces in request.tasks.items()
    }
    curriculum = _curriculum(request, task_data)
    holdout = Holdout(curriculum, request.holdout) if request.holdout else None
    diagnoser = Diagnoser(curriculum, request.insists and not request.leniency.noise) if request.diagnose else None
    with suppress(Stopped):
        if holdout is not None:
            request.watch(holdout.curriculum)
            with suppress(Stopped):
                holdout.curriculum.run()
        request.watch(curriculum)
        if request.effort == "full":
            curriculum.run(diagnoser.before_a_round if diagnoser else lambda: None)
        elif request.effort == "turns":
            curriculum.take_turns()
        has_ended = True
        if diagnoser is not None:
            diagnoser.examine()
    timed_out = not has_ended and not clock.interrupted.is_set()
    result, tallies = verified_result(curriculum), holdout.tallies() if holdout else {}
    tasks = {
        name: replace(task, holdout=tallies.get(name), diagnosis=diagnoser.diagnosis(name) if diagnoser else None)
        for name, task in result.tasks.items()
    }
    result = replace(result, tasks=tasks, timed_out=timed_out)
    remarks = [each for name in tasks for each in _remarks(name, result, curriculum.tasks[name], request)]
    labels = chain.from_iterable(data.labels for data in task_data.values())
    library = replace(
        result.library, exclusive=exclusive_groups(labels, result.library.tested_by(result.library.machines))
    )
    return Learned(replace(result, library=library), remarks)


def with_machines(result: FitResult, machines: Mapping[str, Machine], **changes: Any) -> FitResult:
    """With these in place of those of their names, and any further changes to its library."""
    library = replace(result.library, machines={**result.library.machines, **machines}, **changes)
    tasks = {
        name: replace(task, machine=task.machine and library.machines[name]) for name, task in result.tasks.items()
    }
    return replace(result, library=library, tasks=tasks)


def trial(request: Request, thorough: bool = False) -> FitResult:
    """For a search that tries out labels. A task whose traces contradict each other is left out of the result.

    Each task gets only its first turns, unless `thorough`. Raises Stopped when the time is up.
    """
    task_data = {
        name: data
        for name, traces in request.tasks.items()
        if (data := TaskData(traces, request.leniency, request.clock, request.fatal)).sample.could_be_fitted
        and not data.has_an_untimed_prize
    }
    start = request.start if request.start and task_data.keys() & request.start.machines else None
    curriculum = _curriculum(replace(request, start=start, uses_all_the_time=False), task_data)
    (curriculum.run if thorough else curriculum.take_turns)()
    return verified_result(curriculum)


def _curriculum(request: Request, task_data: Mapping[str, TaskData]) -> Curriculum:
    objective, spare_work = request.minimize and OBJECTIVES[request.minimize], tuning.SPARE_WORK / len(request.tasks)
    workers = request.workers
    settings = Settings(
        objective, request.clock, request.seed, request.uses_all_the_time, spare_work, workers, request.unreadable
    )
    samples = {name: data.sample for name, data in task_data.items()}
    return Curriculum(
        task_data,
        prepare(request.library, request.start, samples, request.flat, request.fatal, request.start_is_a_guess),
        settings,
    )


def _remarks(name: str, result: FitResult, state: TaskState, request: Request) -> Iterator[InputWarning]:
    task, library = result.tasks[name], result.library
    if task.machine is not None:
        parts = [library.machines[each] for each in (name, *task.invented)]
        yield from map(InputWarning, doubts.about_outcomes(name, task.machine, state))
        yield from map(InputWarning, doubts.about_propositions(name, parts, state, request.defined))
    if task.diagnosis is not None:
        yield DiagnosisWarning(in_words(name, task.diagnosis, task.traces, state.data.leniency))
    elif request.diagnose and task.machine is not None:
        yield from map(InputWarning, doubts.about_failures(name, state))
