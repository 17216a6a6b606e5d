"""One run of the learner on labelled traces: follow the plan, verify, and say what is in doubt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.conditions import is_unsolved
from rmlearn.learn.curriculum.counting import keep_the_counters, starts_with_counters
from rmlearn.learn.curriculum.gathering import verified_result
from rmlearn.learn.curriculum.given import prepare
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.task import LabelledTask, enrolled
from rmlearn.learn.data.checks import checked_data
from rmlearn.learn.diagnosis import doubts
from rmlearn.learn.diagnosis.advice import DiagnosisWarning, in_words
from rmlearn.learn.diagnosis.findings import diagnosis_of
from rmlearn.learn.plans import aim_and_plan
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.schedule.stages import Plan
from rmlearn.model.errors import InputWarning
from rmlearn.model.exclusive import exclusive_groups
from rmlearn.model.machines import Machine

SECONDS_OF_GRACE = 0.3
"""What verifying, and then the verdicts, may each take beyond the time limit."""


class Learned(NamedTuple):
    result: FitResult
    remarks: list[InputWarning]


def run(request: Request, chosen: tuple[Aim, Plan[LabelledTask]] | None = None) -> Learned:
    """Raises InputError for traces that no machine could fit, and Stopped only before the search has begun."""
    task_data = {
        name: checked_data(name, traces, request.leniency, request.clock, request.fatal)
        for name, traces in request.tasks.items()
    }
    given = prepare(request, {name: data.sample.propositions for name, data in task_data.items()})
    (aim, plan), hierarchy = chosen or aim_and_plan(request), Hierarchy(given)
    tasks = {task.name: task for task in enrolled(task_data, aim, hierarchy, request)}
    has_ended = request.follow(plan, list(tasks.values()))
    for task in tasks.values():
        if starts_with_counters(task) and is_unsolved(task):  # Its stage may not have come.
            keep_the_counters(task)

    result = verified_result(hierarchy)
    results = {name: replace(each, diagnosis=diagnosis_of(tasks[name])) for name, each in result.tasks.items()}
    labels, library = chain.from_iterable(data.labels for data in task_data.values()), result.library
    library = replace(library, exclusive=exclusive_groups(labels, library.tested_by(library.machines)))
    timed_out = not has_ended and not request.clock.interrupted.is_set()
    result = replace(result, library=library, tasks=results, timed_out=timed_out)
    return Learned(result, [*given.remarks, *(each for name in results for each in _remarks(tasks[name], result))])


def with_machines(result: FitResult, machines: Mapping[str, Machine], **changes: Any) -> FitResult:
    """With these in place of those of their names, and any further changes to its library."""
    library = replace(result.library, machines={**result.library.machines, **machines}, **changes)
    tasks = {
        name: replace(task, machine=task.machine and library.machines[name]) for name, task in result.tasks.items()
    }
    return replace(result, library=library, tasks=tasks)


def _remarks(task: LabelledTask, result: FitResult) -> Iterator[InputWarning]:
    own = result.tasks[task.name]
    if own.machine is not None:
        parts = [result.library.machines[each] for each in (task.name, *own.invented)]
        yield from map(InputWarning, doubts.about_outcomes(task, own.machine))
        yield from map(InputWarning, doubts.about_propositions(task, parts))
    if own.diagnosis is not None:
        yield DiagnosisWarning(in_words(task.name, own.diagnosis, own.traces, task.data.leniency))
    elif task.request.diagnose and own.machine is not None:
        yield from map(InputWarning, doubts.about_failures(task))
