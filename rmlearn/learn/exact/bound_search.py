"""A ladder's progress in one scope, in a form that can be advanced here or in another process."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import Objective
from rmlearn.learn.hypothesis.problem import Problem


class Climb:
    def __init__(self, problem: Problem, objective: Objective, clock: Clock) -> None:
        self._objective = objective
        self.ladder = objective.ladder(problem, Budget(clock))
        self.found: Candidate | None = None
        self.is_too_large = False
        self.has_had_its_look = False
        self._moved_at = 0
        self._lowest_found = math.inf

    @property
    def spent(self) -> int:
        return self.ladder.budget.spent

    @property
    def idle(self) -> int:
        """The work since a bound last moved."""
        return self.spent - self._moved_at

    def has_reached(self, limit: float) -> bool:
        """Whether the lower bound has met the limit, or the machine that this climb found."""
        return self.ladder.lower_bound >= min(limit, self._lowest_found)

    def run(
        self, limit: float, allowance: float, reserve: float = 0, on_rung: Callable[[int], None] | None = None
    ) -> None:
        """Look for a machine below the limit. Start no rung with less than `reserve` left.

        Keeps what it has and returns if the run is stopped, so check the clock afterwards.
        """
        ladder = self.ladder
        try:
            with suppress(Stopped), ladder.budget.allowing(allowance):
                while ladder.lower_bound < limit and ladder.budget.left > reserve:
                    if (candidate := ladder.climb(limit)) is None:
                        self._moved_at = self.spent
                    else:
                        self.found = candidate
                        limit = self._objective.rank(candidate, ladder.problem, ladder.budget).value
                        if limit < self._lowest_found:
                            self._lowest_found, self._moved_at = limit, self.spent
                    if on_rung is not None:
                        on_rung(ladder.lower_bound)
        except TooLarge:
            self.is_too_large = True
            ladder.detach()
