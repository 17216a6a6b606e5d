"""Exact search: raise a bound on size until a machine fits, adding only the words that candidates get wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.actions import Actions
from rmlearn.learn.exact.pruning import prune
from rmlearn.learn.exact.runs import Runs, short_goals_first
from rmlearn.learn.exact.slots import Slots
from rmlearn.learn.exact.solver import Solver
from rmlearn.learn.hypothesis.candidates import Candidate, negations, renumbered, size
from rmlearn.learn.hypothesis.problem import Problem

_WORK_BEFORE_CADICAL = 1 * SECOND
"""Each bound takes longer than all before it, so the next proof will be long enough for CaDiCaL to pay."""
_LARGEST_FOR_CADICAL = 2_000_000
"""In steps times size squared. CaDiCaL cannot be interrupted, and on more its slices would overrun the clock."""


class Formula:
    """The machines of up to `size` that fit the counterexamples. It appends those it finds to the list it was given."""

    def __init__(self, problem: Problem, size: int, counterexamples: list[Word], budget: Budget) -> None:
        self.problem = problem
        is_short = sum(len(word.letters) for word in counterexamples) * size**2 < _LARGEST_FOR_CADICAL
        self._solver = Solver(budget, for_long_proof=budget.spent > _WORK_BEFORE_CADICAL and is_short)
        self.slots = Slots(self._solver, problem, size)
        prune(self.slots)
        self._runs = Runs(self._solver, problem, self.slots.states, Actions(self.slots).on)
        self._counterexamples = counterexamples
        self._last_found: list[int] = []
        for word in short_goals_first(counterexamples):
            self._runs.add(word)

    def find(self, size: int, assuming: Sequence[int] = ()) -> Candidate | None:
        """A candidate of up to that size that fits the whole sample, or None if there is none."""
        while model := self._solver.solve([-self.slots.larger_than[size], *assuming]):
            candidate = self.slots.read(model)
            words = self.problem.counterexamples(candidate, self._solver.budget)
            if not words:
                if self.problem.completes_its_calls(candidate, self._solver.budget):
                    self._last_found = model
                    return renumbered(candidate)
                self.slots.exclude(model)
            self._counterexamples += words
            for word in words:
                self._runs.add(word)
        return None

    def exclude_last_found(self) -> None:
        self.slots.exclude(self._last_found, with_extensions=True)

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        """Fitting machines that are no larger, and have no more negative literals than any before."""
        negative = [absent for slot in self.slots.row for absent in slot.absent]
        more_negations_than, fewest = self._solver.counter(negative, self.slots.size), negations(champion)
        while fewest and (rival := self.find(size(champion), [-more_negations_than[fewest - 1]])):
            fewest = negations(rival)
            yield rival
        while (rival := self.find(size(champion), [-more_negations_than[fewest]])) is not None:
            self.exclude_last_found()
            yield rival


class SizeSearch:
    """The bound search for size, with one formula for each bound."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.lower_bound = 1
        self._counterexamples: list[Word] = []
        self._formula: Formula | None = None

    def step(self, limit: float) -> Candidate | None:
        # Sizes are skipped that would need the same formula, or that cost less to solve than to build.
        bound = max(5, self.lower_bound | 1) if self.problem.every_rule_has_a_literal else max(4, self.lower_bound)
        bound = int(min(bound, limit - 1))
        if (candidate := self._formula_for(bound).find(bound)) is None:
            self.lower_bound = bound + 1
        return candidate

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        # Listing adds clauses that rule out fitting machines, so the formula can prove nothing afterwards.
        formula, self._formula = self._formula_for(size(champion)), None
        return formula.rivals(champion)

    def release_solver(self) -> None:
        self._formula = None

    def _formula_for(self, bound: int) -> Formula:
        if self._formula is None or self._formula.slots.size < bound:
            self.budget.check()
            self._formula = Formula(self.problem, bound, self._counterexamples, self.budget)
        return self._formula
