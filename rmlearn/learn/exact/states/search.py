"""Exact search for the fewest states: allow one more at a time until a machine fits.

Two complete methods take turns on each bound, and either one settles it. Merging is far faster where words are dense,
as in the benchmarks of DFA learning. SAT is where they are long and sparse, as episodes are, and it can make calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.exact.states.merging import Merging
from rmlearn.learn.exact.states.solving import Solving
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.trimming import trimmed

_TURN = SECOND // 10
"""Short, because it is not known which method will settle a bound."""
_FAVOUR = 6
"""The method that settled the last bound gets this many times the work of the other."""
_WORK_FOR_SHORTER_RULES = SECOND // 10


class StatesSearch:
    """The bound search for states, final ones included."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.lower_bound = 1
        self._methods: list[Merging | Solving] = []
        """The favoured one first."""
        self._states = 0
        """Those of the current bound, less the final ones that every machine needs."""
        self._lead = 0
        """How far the favoured method has run ahead of its share."""

    def step(self, limit: float) -> Candidate | None:
        if self.lower_bound >= limit:
            return None
        finals, self._methods = len(self.problem.counted_finals), self._methods or self._new_methods()
        if self.lower_bound <= finals:
            self.lower_bound = finals + 1
            return None
        if self._states != self.lower_bound - finals:
            self._states, self._lead = self.lower_bound - finals, 0
            for method in self._methods:
                method.allow(self._states)
        if (candidate := self._take_turns()) is None:
            self.lower_bound += 1
            return None
        return self._shortened(candidate)

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        return iter(())

    def release_solver(self) -> None:
        for method in self._methods:
            method.release_solver()

    def _new_methods(self) -> list[Merging | Solving]:
        self.budget.check()
        solving = Solving(self.problem, self.budget)
        # The tree knows only outcomes at last steps, and a prefix that ends within a call needs no state of its own.
        can_merge = not self.problem.callees and self.problem.sample.demands_only_endings
        return [Merging(self.problem, self.budget), solving] if can_merge else [solving]

    def _take_turns(self) -> Candidate | None:
        while True:
            self.budget.check()
            method, before = self._methods[-1 if self._lead > 0 else 0], self.budget.spent
            try:
                with self.budget.allowing(_TURN):
                    candidate = method.find(self.budget)
                    self._methods.sort(key=lambda other: other is not method)
                    return candidate
            except TooLarge:
                self.release_solver()
                if len(self._methods) == 1:
                    raise
                self._methods.remove(method)
            self._lead += (self.budget.spent - before) * (1 if method is self._methods[0] else -_FAVOUR)

    def _shortened(self, candidate: Candidate) -> Candidate:
        """This may overdraw the budget by a little, so that a machine in hand is never put down."""
        found, overdraft = [candidate], Budget(self.budget.clock)
        if self._methods[0].fills_every_gap:
            # Merging gives each letter whichever move has the most evidence, even where staying would do.
            with suppress(TooLarge), overdraft.allowing(_WORK_FOR_SHORTER_RULES):
                solving = Solving(self.problem, overdraft)
                solving.allow(self._states)
                found += filter(None, [solving.guess(overdraft)])
        for index, rules in enumerate(found):
            with overdraft.allowing(_WORK_FOR_SHORTER_RULES):
                found[index] = trimmed(rules, self.problem, overdraft)
        self.budget.charge(overdraft.spent)
        return min(found, key=size)
