"""The seam for searches that prove lower bounds, and the loop that drives one for a stretch of work."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.exact.noisy_search import NoisySearch, machines_of_size, machines_with_states
from rmlearn.learn.exact.size_search import SizeSearch
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.exact.states.search import StatesSearch
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import STATES, Objective
from rmlearn.learn.hypothesis.problem import Problem


class BoundSearch(Protocol):
    problem: Problem
    budget: Budget
    lower_bound: int
    """Always proved: no machine of the problem with a lower value fits. Others may raise it by proofs of their own."""

    def step(self, limit: float) -> Candidate | None:
        """Find a fitting candidate whose value is below the limit, or else raise the lower bound."""

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        """Other fitting machines that are as good, as far as this search can list them."""

    def release_solver(self) -> None:
        """Drop what cannot be pickled. It is built anew from the counterexamples when it is needed."""


def bound_search(problem: Problem, objective: Objective, budget: Budget) -> BoundSearch:
    if problem.sample.max_wrong_traces:
        encodings = machines_with_states if objective == STATES else machines_of_size
        return NoisySearch(problem, budget, objective.price, encodings)
    return StatesSearch(problem, budget) if objective == STATES else SizeSearch(problem, budget)


class Prover:
    """A bound search with its progress, in a form that can be advanced here or in another process."""

    def __init__(self, problem: Problem, objective: Objective, clock: Clock) -> None:
        self._objective = objective
        self.search = bound_search(problem, objective, Budget(clock))
        self.found: Candidate | None = None
        self.is_too_large = False
        self._moved_at = 0
        self._lowest_found = math.inf

    @property
    def spent(self) -> int:
        return self.search.budget.spent

    @property
    def idle(self) -> int:
        """The work since a bound last moved."""
        return self.spent - self._moved_at

    def has_reached(self, limit: float) -> bool:
        """Whether the lower bound has met the limit, or the machine that this search found."""
        return self.search.lower_bound >= min(limit, self._lowest_found)

    def run(self, limit: float, work: float, reserve: float = 0, keeps_solver: bool = True) -> Prover:
        """Look for a machine below the limit, and start on no new bound with less than `reserve` left.

        If the run is stopped it keeps what it has and returns, so check the clock afterwards.
        """
        search = self.search
        try:
            with suppress(Stopped), search.budget.allowing(work):
                while search.lower_bound < limit and search.budget.left > reserve:
                    if (candidate := search.step(limit)) is None:
                        self._moved_at = self.spent
                    else:
                        self.found, limit = (
                            candidate,
                            self._objective.rank(candidate, search.problem, search.budget).value,
                        )
                        if limit < self._lowest_found:
                            self._lowest_found, self._moved_at = limit, self.spent
        except TooLarge:
            self.is_too_large = True
        if self.is_too_large or not keeps_solver:
            search.release_solver()
        return self
