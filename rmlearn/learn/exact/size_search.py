"""Exact search: raise a bound on size until a machine fits, adding only the words that candidates get wrong."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.actions import Actions
from rmlearn.learn.exact.pruning import prune
from rmlearn.learn.exact.runs import Runs, short_goals_first
from rmlearn.learn.exact.slots import Slots
from rmlearn.learn.exact.solver import Solver
from rmlearn.learn.hypothesis.candidates import Candidate, renumbered
from rmlearn.learn.hypothesis.problem import Problem

_WORK_BEFORE_CADICAL = 1 * SECOND
_LARGEST_FOR_CADICAL = 2_000_000


class Formula:
    """The machines of up to `size` that fit the counterexamples. It appends those it finds to the list it was given."""

    def __init__(self, problem: Problem, size: int, counterexamples: list[Word], budget: Budget) -> None:
        self.problem = problem
        # Each rung takes longer than all before it. CaDiCaL's slices could overrun the clock on very long words.
        is_short = sum(len(word.letters) for word in counterexamples) * size**2 < _LARGEST_FOR_CADICAL
        self._solver = Solver(budget, for_long_proof=budget.spent > _WORK_BEFORE_CADICAL and is_short)
        self.slots = Slots(self._solver, problem, size)
        prune(self.slots)
        self._runs = Runs(self._solver, problem, self.slots.states, Actions(self.slots).on)
        self._counterexamples = counterexamples
        self._last_found: Candidate = ()
        for word in short_goals_first(counterexamples):
            self._runs.add(word)

    def find(self, size: int, assuming: Sequence[int] = ()) -> Candidate | None:
        """A candidate of up to that size that fits the whole sample, or None if there is none."""
        while model := self._solver.solve([-self.slots.larger_than[size], *assuming]):
            candidate = self.slots.read(model)
            words = self.problem.counterexamples(candidate, self._solver.budget)
            if not words:
                if self.problem.completes_its_calls(candidate, self._solver.budget):
                    self._last_found = candidate
                    return renumbered(candidate)
                self.slots.exclude(model)
            self._counterexamples += words
            for word in words:
                self._runs.add(word)
        return None

    def negations_counter(self) -> list[int]:
        """Entry n holds if the rules have more than n negative literals."""
        return self._solver.counter([absent for slot in self.slots.row for absent in slot.absent], self.slots.size)

    def exclude_last_found(self) -> None:
        self._solver.add([[-variable for variable in self.slots.spelling(self._last_found)]])


class SizeSearch:
    """One formula per rung. `lower_bound` is always proved: no machine of the problem that is smaller fits."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.lower_bound = 1
        self._counterexamples: list[Word] = []
        self._formula: Formula | None = None

    def climb(self, limit: float) -> Candidate | None:
        """Find a fitting candidate that is smaller than the limit, or else raise the lower bound by a rung."""
        size = int(min(self._next_rung(), limit - 1))
        candidate = self._formula_for(size).find(size)
        if candidate is None:
            self.lower_bound = size + 1
        return candidate

    def detach(self) -> None:
        """Drop the solver, which cannot be pickled. It is built anew from the counterexamples when it is needed."""
        self._formula = None

    def take_formula(self, size: int) -> Formula:
        """A formula with room for that size. It is the caller's to change, so the ladder proves no more with it."""
        formula, self._formula = self._formula_for(size), None
        return formula

    def _formula_for(self, size: int) -> Formula:
        if self._formula is None or self._formula.slots.size < size:
            self.budget.check()
            self._formula = Formula(self.problem, size, self._counterexamples, self.budget)
        return self._formula

    def _next_rung(self) -> int:
        """Skip sizes that would need the same formula, or that cost less to solve than to build."""
        if self.problem.ignores_empty_steps and not self.problem.callees:
            return max(5, self.lower_bound | 1)
        return max(4, self.lower_bound)
