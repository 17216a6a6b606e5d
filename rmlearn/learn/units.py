"""Picklable pieces of work. What one returns depends on its fields alone, and not on where or when it runs."""

from __future__ import annotations

from dataclasses import dataclass

from rmlearn.learn.candidates import Candidate
from rmlearn.learn.climbs import Climb
from rmlearn.learn.effort import Clock, Meter
from rmlearn.learn.objectives import Objective
from rmlearn.learn.problem import Problem


@dataclass(frozen=True)
class ClimbUnit:
    """A stretch of exact search. The solver cannot travel, so the current rung starts afresh."""

    climb: Climb
    limit: float
    allowance: float

    def __call__(self) -> Climb:
        self.climb.run(self.limit, self.allowance)
        self.climb.ladder.detach()
        return self.climb


@dataclass(frozen=True)
class SearchUnit:
    """One start of local search, from `draft` or from nothing."""

    problem: Problem
    objective: Objective
    draft: Candidate
    seed: int
    number: int
    allowance: float
    clock: Clock

    def __call__(self) -> Candidate | None:
        from rmlearn.learn.local.search import search  # Numba is imported only in the process that needs it.

        meter = Meter(self.clock)
        return search(self.problem, self.objective, self.draft, self.seed, self.number, self.allowance, meter)
