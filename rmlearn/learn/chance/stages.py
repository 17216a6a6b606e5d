"""The plans for endings that may be left to chance. The searches are jobs, so tasks are learned side by side."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from rmlearn.learn import tuning
from rmlearn.learn.chance.relaxing import recipe_for
from rmlearn.learn.chance.rivals import Rivals, rivals_of
from rmlearn.learn.chance.searching import Standing, descended, described, likeliest, searched
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.description.length import machine_bits
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import Phase, Plan, Stage, Task
from rmlearn.learn.schedule.workers import Job

_THE_LEAST = 2, tuning.PRICE_OF_A_CHANCE
"""The size and the loss of any machine with a chance."""


class ChancyTask(Task):
    def __init__(self, name: str, data: TaskData, start: Candidate, request: Request, is_local: bool) -> None:
        """One task `is_local`, so that a run on a single task starts no worker."""
        super().__init__(name, request.clock)
        self.data, self.sample, self.start, self.seed, self.is_local = data, data.sample, start, request.seed, is_local
        self.request = request
        self.work = math.inf if request.uses_all_the_time else tuning.WORK_UNDER_CHANCE
        self.standing: Standing | None = None
        self.size_without_chance = math.inf
        """Of an ordinary machine that fits."""
        self.rivals = Rivals()

    @property
    def bounds(self) -> tuple[int, int | None]:
        return 0, self.standing and size(self.standing.best)

    @property
    def needs_chance(self) -> bool:
        """Enough rules fit any traces that do not clash, so the two accounts are compared by their lengths."""
        own_size, loss = (size(self.standing.best), self.standing.loss) if self.standing else _THE_LEAST
        without, own = (machine_bits(n, len(self.sample.propositions)) for n in (self.size_without_chance, own_size))
        return without == math.inf or (loss > 0 and (without - own) * math.log(2) > loss + tuning.PRICE_OF_ANY_CHANCE)

    def take(self, standing: Standing) -> None:
        is_new = self.standing is None or standing.best != self.standing.best
        self.standing, self.improvements = standing, self.improvements + is_new
        self.found = self.bounds[1] if is_new else None

    def job(self, search: Callable[[], Any], merge: Callable[[Any], None]) -> Sequence[Job]:
        return [Job("chance", search, lambda result: None if result is None else merge(result), self.is_local)]


def _descend(task: ChancyTask) -> Sequence[Job]:
    return task.job(partial(descended, task.sample, task.start, task.clock, task.seed), task.take)


def _describe(task: ChancyTask) -> Sequence[Job]:
    assert task.standing is not None
    return task.job(
        partial(described, task.sample, task.standing, task.start, task.work, task.clock, task.seed), task.take
    )


def _try_a_recipe(task: ChancyTask) -> None:
    assert task.standing is not None
    if recipe := recipe_for(task.name, task.sample, task.standing.best, replace(task.request, clock=task.clock)):
        task.take(likeliest(task.sample, task.standing, [recipe]))


def _search(task: ChancyTask) -> Sequence[Job]:
    assert task.standing is not None
    return task.job(partial(searched, task.sample, task.standing.best, task.work, task.clock, task.seed), task.take)


def _look_for_rivals(task: ChancyTask) -> Sequence[Job]:
    assert task.standing is not None
    return task.job(partial(rivals_of, task.sample, task.standing, task.clock), partial(setattr, task, "rivals"))


_is_wanted = attrgetter("standing"), attrgetter("needs_chance")

SEARCHING: Plan[ChancyTask] = {
    Phase.ROUND: [
        Stage("first descent", _descend, [lambda task: task.sample.has_endings]),
        Stage("description", _describe, [*_is_wanted, attrgetter("standing.has_stages")]),
        Stage("recipe", _try_a_recipe, [*_is_wanted, attrgetter("standing.has_stages")]),
        Stage("search", _search, [*_is_wanted, lambda task: not (task.standing and task.standing.is_described)]),
    ]
}
EXAMINING: Plan[ChancyTask] = {Phase.CLOSING: [Stage("rivals", _look_for_rivals, _is_wanted)]}
"""It follows on a later clock, since a search that is cut off still needs its verdict."""
