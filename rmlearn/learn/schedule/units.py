"""Picklable pieces of work. What one returns depends on its fields alone, and not on where or when it runs."""

from __future__ import annotations

from dataclasses import dataclass

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.exact.bound_search import Climb
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import Objective
from rmlearn.learn.hypothesis.problem import Problem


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
        from rmlearn.learn.heuristic.annealing.search import (
            search,  # Numba is imported only in the process that needs it.
        )

        budget = Budget(self.clock)
        return search(self.problem, self.objective, self.draft, self.seed, self.number, self.allowance, budget)
