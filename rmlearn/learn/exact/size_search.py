"""Exact search: raise a bound on size until a machine fits, adding only the words that candidates get wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.counterexamples import Counterexamples
from rmlearn.learn.exact.cubes import WHOLE, Part
from rmlearn.learn.exact.rule_table import RuleTable
from rmlearn.learn.exact.solver import Solver
from rmlearn.learn.exact.syntax import machines_up_to
from rmlearn.learn.hypothesis.candidates import Candidate, negations, renumbered, size
from rmlearn.learn.hypothesis.problem import Problem

_WORK_BEFORE_CADICAL = 1 * SECOND
"""Each bound takes longer than all before it, so the next proof will be long enough for CaDiCaL to pay."""
_WORK_OF_A_CUBE_FOR_CADICAL = 3 * SECOND
"""A cube is given a little more work than it is expected to take."""
_LARGEST_FOR_CADICAL = 2_000_000
"""In steps times size squared. CaDiCaL cannot be interrupted, and on more its slices would overrun the clock."""


class Formula:
    """The machines of up to `size` that fit the counterexamples. It notes those that it finds among them."""

    def __init__(
        self, problem: Problem, size: int, counterexamples: Counterexamples, budget: Budget, is_hard: bool = False
    ) -> None:
        self.problem = problem
        is_short = sum(len(word.letters) for word in counterexamples.words) * size**2 < _LARGEST_FOR_CADICAL
        # On a rule table, MiniSat stays ahead.
        self._solver = Solver(budget, for_long_proof=is_hard and is_short and not RuleTable.suits(problem))
        self.syntax, self._runs, self.splitter = machines_up_to(size, problem, self._solver)
        self._counterexamples = counterexamples
        self._last_found: list[int] = []
        counterexamples.add_to(self._runs, self._runs.add)

    def find(self, size: int, assuming: Sequence[int] = ()) -> Candidate | None:
        """A candidate of up to that size that fits the whole sample, or None if there is none."""
        while model := self._solver.solve([-self.syntax.larger_than[size], *assuming]):
            candidate = self.syntax.read(model)
            words = self.problem.counterexamples(candidate, self._solver.budget)
            if not words:
                if self.problem.completes_its_calls(candidate, self._solver.budget):
                    self._last_found = model
                    return renumbered(candidate)
                self.syntax.exclude(model)
            self._counterexamples.note(words)
            for word in words:
                self._runs.add(word)
        return None

    def exclude_last_found(self) -> None:
        self.syntax.exclude(self._last_found, with_extensions=True)

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        """Fitting machines that are no larger, and have no more negative literals than any before."""
        more_negations_than = self._solver.counter(self.syntax.negative_literals, self.syntax.size)
        fewest = negations(champion)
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
        self.counterexamples = Counterexamples()
        self._formula: Formula | None = None

    def next_bound(self, limit: float) -> int:
        """Sizes are skipped that would need the same formula, or that cost less to solve than to build."""
        bound = max(5, self.lower_bound | 1) if self.problem.every_rule_has_a_literal else max(4, self.lower_bound)
        return int(min(bound, limit - 1))

    def find(self, bound: int, part: Part = WHOLE) -> Candidate | None:
        formula = self._formula_for(bound, bool(part.cube) and self.budget.left > _WORK_OF_A_CUBE_FOR_CADICAL)
        return formula.find(bound, formula.splitter.assumptions(part))

    def step(self, limit: float) -> Candidate | None:
        if (candidate := self.find(bound := self.next_bound(limit))) is None:
            self.lower_bound = bound + 1
        return candidate

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        # Listing adds clauses that rule out fitting machines, so the formula can prove nothing afterwards.
        formula, self._formula = self._formula_for(size(champion)), None
        return formula.rivals(champion)

    def release_solver(self) -> None:
        self._formula = None

    def _formula_for(self, bound: int, is_hard: bool = False) -> Formula:
        if self._formula is None or self._formula.syntax.size < bound:
            self.budget.check()
            is_hard |= self.budget.spent > _WORK_BEFORE_CADICAL
            self._formula = Formula(self.problem, bound, self.counterexamples, self.budget, is_hard)
        return self._formula
