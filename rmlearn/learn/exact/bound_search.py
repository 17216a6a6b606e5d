"""The seam for searches that prove lower bounds, and the loop that drives one for a stretch of work."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Protocol

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.exact.cubes import Cube
from rmlearn.learn.exact.noisy_search import NoisySearch, machines_of_size, machines_with_states
from rmlearn.learn.exact.size_search import SizeSearch
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.exact.splits import Divisible, Progress, Split, detached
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
        self._milestones: list[tuple[int, int]] = []
        """Each lower bound that it has proved, with the work spent by then."""
        self._split: Split | None = None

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

    @property
    def can_split(self) -> bool:
        return isinstance(self.search, Divisible)

    def forecast(self, lower_bound: float) -> float:
        """The work from its last bound to that one, if the work keeps growing as it has. Infinite if it cannot tell."""
        last, spent = self._milestones[-1] if self._milestones else (0, 0)
        # The last step alone can mislead, as where only every other value has room for a further rule.
        earlier = [(bound, work) for bound, work in self._milestones[-3:] if bound < last and work]
        if not earlier or lower_bound - last > tuning.FURTHEST_FORECAST:
            return math.inf
        growth = max(math.pow(spent / work, 1 / (last - bound)) for bound, work in earlier)
        return spent * (math.pow(max(growth, tuning.LEAST_GROWTH_OF_A_PROOF), lower_bound - last) - 1)

    def run(self, limit: float, work: float, reserve: float = 0, keeps_solver: bool = True) -> Prover:
        """Look for a machine below the limit, and start on no new bound with less than `reserve` left.

        If the run is stopped it keeps what it has and returns, so check the clock afterwards.
        """
        search = self.search
        try:
            with suppress(Stopped), search.budget.allowing(work):
                while search.lower_bound < limit and search.budget.left > reserve:
                    if (candidate := search.step(limit)) is None:
                        self._note_bound()
                    else:
                        limit = self._note_machine(candidate, search.budget)
        except TooLarge:
            self.is_too_large = True
        if self.is_too_large or not keeps_solver:
            search.release_solver()
        return self

    def cubes(self, limit: float, work: float, skips_ahead: bool = False) -> dict[Cube, Callable[[], Progress]]:
        """Searches of open cubes that take about that work in all, or none if the bound is not worth splitting.

        With `skips_ahead`, a new split is of the last bound below the limit, which settles those before it too.
        """
        search = self.search
        if not isinstance(search, Divisible):
            return {}
        if self._split is None or not search.lower_bound <= self._split.bound < limit:
            bound = int(limit - 1) if skips_ahead else search.next_bound(limit)
            forecast = self.forecast(bound + 1)
            # A bound that has outlasted its forecast is taken to be half done.
            ahead = max(self.idle, forecast - self.idle if forecast < math.inf else 0)
            if ahead < tuning.WORK_WORTH_SPLITTING:
                return {}
            self._split = Split.of(search, bound, ahead)
        search.release_solver()
        return self._split.searches(search, work)

    def after(self, progress: Mapping[Cube, Progress]) -> Prover:
        """A copy that has taken in what came of these cubes."""
        assert self._split is not None
        assert isinstance(self.search, Divisible)
        prover, search, split = copy(self), detached(self.search), self._split.after(progress)
        prover.search, prover._split = search, split
        search.budget.spent = self.spent + sum(each.work for each in progress.values())
        for each in progress.values():
            search.counterexamples.note(each.counterexamples)
            prover.is_too_large |= each.is_too_large
            if each.found is not None:
                prover._note_machine(each.found, Budget(Clock()))
        if not split.open_cubes:
            search.lower_bound = max(search.lower_bound, split.bound + 1)
            prover._note_bound()
        return prover

    def _note_bound(self) -> None:
        self._moved_at = self.spent
        self._milestones = [*self._milestones, (self.search.lower_bound, self.spent)]

    def _note_machine(self, candidate: Candidate, budget: Budget) -> float:
        """Returns its value."""
        self.found, value = candidate, self._objective.rank(candidate, self.search.problem, budget).value
        if value < self._lowest_found:
            self._lowest_found, self._moved_at = value, self.spent
        return value
