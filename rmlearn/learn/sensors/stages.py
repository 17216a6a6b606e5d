"""The plans for unreliable labels. Every stage is a job, so several tasks are learned side by side."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.curriculum.given import Given
from rmlearn.learn.data.detections import Detections, check_limits, detections_of, propositions_of
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import Phase, Plan, Stage, Task
from rmlearn.learn.schedule.workers import Job
from rmlearn.learn.search.scores.belief.weighing import Scales
from rmlearn.learn.sensors.bringing import brought
from rmlearn.learn.sensors.habits import without_habits
from rmlearn.learn.sensors.rates import estimated, often_missed
from rmlearn.learn.sensors.rivals import Rivals, rivals_of
from rmlearn.learn.sensors.searching import Standing, descended, searched
from rmlearn.learn.sensors.tariffs import tariff_of
from rmlearn.model.machines import Tariff
from rmlearn.model.reward_logging import step_of_the_ending
from rmlearn.model.sensing import Rates, SensingKind


class SensedTask(Task):
    def __init__(self, name: str, request: Request, kind: SensingKind, given: Given, is_local: bool) -> None:
        """One task `is_local`, so that a run on a single task starts no worker."""
        super().__init__(name, request.clock)
        self.traces, self.kind, self.seed, self.is_local = request.tasks[name], kind, request.seed, is_local
        check_limits(name, self.traces)
        self.tariff, self.leniency = tariff_of(name, self.traces, request.leniency), request.leniency
        self.names = sorted({*propositions_of(self.traces), *request.fatal})
        self.has_steps = bool(self.names) and any(trace.labels for trace in self.traces)
        self.around, self.start, self.too_large = brought(name, given, request.fatal, self.names)
        self.standing: Standing | None = None
        self.chosen: Candidate | None = None
        """What is left of the search's best draft once the habits are cut, or else the start."""
        self.rates: tuple[Rates, ...] | None = None if kind == "label-noise" else ()
        self.rivals, self.rounds = Rivals(), 0

    @cached_property
    def detections(self) -> Detections:
        end = partial(step_of_the_ending, leniency=self.leniency, idle=(self.tariff or Tariff()).step)
        return detections_of(self.traces, self.names, self.kind == "probabilities", end, random.Random(self.seed))

    @property
    def has_ended(self) -> bool:
        """Whether the search has, or there is nothing to search."""
        return self.standing.has_ended if self.standing else not self.has_steps

    @property
    def best(self) -> Candidate:
        """A start gives way only to what has been weighed against it."""
        return (self.start or (self.standing.best if self.standing else ())) if self.chosen is None else self.chosen

    @property
    def price(self) -> float:
        return Scales(self.standing.evidence, self.around, Budget(self.clock)).price(self.best) if self.standing else 0

    @property
    def bounds(self) -> tuple[int, int | None]:
        return 0, size(self.around.fixed + self.best) if self.best else None

    def estimate(self, clock: Clock | None) -> Callable[[], tuple[Rates, ...]]:
        labels, flat = self.standing and self.standing.labels, self.around.flat(self.best)
        return partial(estimated, self.detections, labels, flat, self.names, clock)

    def known_rates(self) -> tuple[Rates, ...]:
        """A machine needs rates even if there was no time for them, so they are then rough."""
        if self.rates is None and self.has_steps:
            self.rates = self.estimate(None)()
        return self.rates or ()

    def job(self, search: Callable[[], Any], field: str) -> Sequence[Job]:
        """Its result becomes the task's `field`."""

        def merge(result: Any) -> None:
            if result is not None:
                before = self.best
                setattr(self, field, result)
                self.improvements += self.best != before
                self.found = self.bounds[1] if self.best != before else None

        return [Job("belief", search, merge, self.is_local)]


def _descend(task: SensedTask) -> Sequence[Job]:
    given = task.detections, task.around, task.start
    return task.job(partial(descended, *given, tuning.FIRST_ROUND_UNDER_A_BELIEF, task.clock, task.seed), "standing")


def _search(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    work, task.rounds = tuning.FIRST_ROUND_UNDER_A_BELIEF * 2**task.rounds, task.rounds + 1
    return task.job(partial(searched, task.standing, work, task.clock, (task.seed, task.rounds)), "standing")


def _cut_habits(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    return task.job(partial(without_habits, task.standing, task.start, task.clock, task.seed), "chosen")


def _estimate_rates(task: SensedTask) -> Sequence[Job]:
    return task.job(task.estimate(task.clock), "rates")


def _look_for_rivals(task: SensedTask) -> Sequence[Job]:
    assert task.standing is not None
    doubted = sum(1 << task.names.index(name) for name in often_missed(task.rates or ()))
    standing, clock = task.standing._replace(best=task.best), task.clock.part(tuning.SHARE_FOR_THE_RIVALS)
    return task.job(partial(rivals_of, standing, doubted, clock, task.seed), "rivals")


_has_begun = attrgetter("standing")
SEARCHING: Plan[SensedTask] = {
    Phase.ROUND: [
        Stage("denoising and a first descent", _descend, [lambda task: not task.has_ended]),
        Stage("search", _search, [_has_begun, lambda task: not task.has_ended], once_per=attrgetter("rounds")),
    ]
}
EXAMINING: Plan[SensedTask] = {
    Phase.ROUND: [
        Stage("habits", _cut_habits, [_has_begun]),
        Stage("rates", _estimate_rates, [_has_begun, lambda task: task.rates is None]),
        Stage("rivals", _look_for_rivals, [_has_begun]),
    ]
}
"""It follows on a later clock, since a search that is cut off still needs all this."""
