"""The plans for unreliable labels. Every stage is a job, so several tasks are learned side by side."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from rmlearn.learn.budget import SECOND
from rmlearn.learn.curriculum.given import Given
from rmlearn.learn.data.detections import Detections, check_limits, detections_of, propositions_of
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import Phase, Plan, Stage, Task
from rmlearn.learn.schedule.workers import Job
from rmlearn.learn.sensors import rates
from rmlearn.learn.sensors.bringing import brought
from rmlearn.learn.sensors.habits import without_habits
from rmlearn.learn.sensors.rivals import Rivals, rivals_of
from rmlearn.learn.sensors.searching import Standing, descended, searched
from rmlearn.learn.sensors.tariffs import tariff_of
from rmlearn.model.machines import Tariff
from rmlearn.model.reward_logging import step_of_the_ending
from rmlearn.model.sensing import Rates, SensingKind

FIRST_ROUND_UNDER_A_BELIEF = 8 * SECOND
"""Most tasks need less. A round that is cut off loses the descent that it was in, so each has twice the work."""
SHARE_FOR_THE_RIVALS = 0.5
"""Of the time that is left by then. The rest is for verifying."""


class SensedTask(Task):
    def __init__(self, name: str, request: Request, kind: SensingKind, given: Given, is_local: bool) -> None:
        """One task `is_local`, so that a run on a single task starts no worker."""
        super().__init__(name, request.clock)
        self.traces, self.kind, self.seed, self.is_local = request.tasks[name], kind, request.seed, is_local
        check_limits(name, self.traces)
        self.tariff, self.leniency = tariff_of(name, self.traces, request.leniency), request.leniency
        self.names = sorted({*propositions_of(self.traces), *request.fatal})
        self.around, self.start, self.too_large = brought(name, given, request.fatal, self.names)
        self.standing: Standing | None = None
        self.rates: tuple[Rates, ...] | None = None if kind == "label-noise" else ()
        self.rivals, self.rounds = Rivals(), 0

    @cached_property
    def detections(self) -> Detections:
        end = partial(step_of_the_ending, leniency=self.leniency, idle=(self.tariff or Tariff()).step)
        return detections_of(self.traces, self.names, self.kind == "probabilities", end, random.Random(self.seed))

    @property
    def has_steps(self) -> bool:
        return bool(self.names) and any(trace.labels for trace in self.traces)

    @property
    def is_searching(self) -> bool:
        return self.standing is not None and not self.standing.has_ended

    @property
    def bounds(self) -> tuple[int, int | None]:
        return 0, self.standing and size(self.around.fixed + self.standing.best)

    def take(self, standing: Standing) -> None:
        is_new = self.standing is None or standing.best != self.standing.best
        self.standing, self.improvements = standing, self.improvements + is_new
        self.found = self.bounds[1] if is_new else None

    def job(self, search: Callable[[], Any], merge: Callable[[Any], None]) -> Sequence[Job]:
        return [Job("belief", search, lambda result: None if result is None else merge(result), self.is_local)]


def _descend(task: SensedTask) -> Sequence[Job]:
    work = FIRST_ROUND_UNDER_A_BELIEF
    return task.job(
        partial(descended, task.detections, task.around, task.start, work, task.clock, task.seed), task.take
    )


def _search(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    work, task.rounds = FIRST_ROUND_UNDER_A_BELIEF * 2**task.rounds, task.rounds + 1
    return task.job(partial(searched, task.standing, work, task.clock, (task.seed, task.rounds)), task.take)


def _cut_habits(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    return task.job(partial(without_habits, task.standing, task.start, task.clock, task.seed), task.take)


def _estimate_rates(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    flat = task.around.flat(task.standing.best)
    estimate = partial(rates.estimated, task.detections, task.standing.labels, flat, task.names, task.clock)
    return task.job(estimate, partial(setattr, task, "rates"))


def _look_for_rivals(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    doubted = sum(1 << task.names.index(name) for name in rates.often_missed(task.rates or ()))
    look = partial(rivals_of, task.standing, doubted, task.clock.part(SHARE_FOR_THE_RIVALS), task.seed)
    return task.job(look, partial(setattr, task, "rivals"))


SEARCHING: Plan[SensedTask] = {
    Phase.ROUND: [
        Stage("denoising and a first descent", _descend, [lambda task: task.has_steps]),
        Stage("search", _search, [lambda task: task.is_searching], once_per=lambda task: task.rounds),
    ]
}
EXAMINING: Plan[SensedTask] = {
    Phase.ROUND: [
        Stage("habits", _cut_habits, [lambda task: task.standing]),
        Stage("rates", _estimate_rates, [lambda task: task.standing and task.rates is None]),
        Stage("rivals", _look_for_rivals, [lambda task: task.standing]),
    ]
}
"""It follows on a later clock, since a search that is cut off still needs all this."""
