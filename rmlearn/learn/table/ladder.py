"""Exact search for the fewest states: allow one more at a time until a machine fits.

Two complete methods take turns on each rung, and either one settles it. Merging is far faster where words are dense,
as in the benchmarks of DFA learning. SAT is where they are long and sparse, as episodes are, and it can make calls.
"""

from __future__ import annotations

from rmlearn.learn.candidates import Candidate, renumbered
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.problem import Problem
from rmlearn.learn.sample import Word
from rmlearn.learn.table.clique import clique
from rmlearn.learn.table.formula import Formula, needed_finals
from rmlearn.learn.table.merging import Merging
from rmlearn.learn.table.rules import Speller
from rmlearn.learn.table.tree import Tree
from rmlearn.model.traces import Outcome

_TURN = SECOND // 10
_FAVOUR = 6
"""The method that settled the last rung gets this many times the work of the other."""


class _Share(Meter):
    """One method's part of the work."""

    def __init__(self, whole: Meter) -> None:
        super().__init__(whole.clock)
        self._whole = whole

    def charge(self, work: int) -> None:
        self.spent += work
        self._whole.charge(work)


class TableLadder:
    """`lower_bound` is always proved: no machine of the problem with fewer states fits, final ones included."""

    def __init__(self, problem: Problem, meter: Meter) -> None:
        self.problem, self.meter = problem, meter
        self.lower_bound = 1
        self._counterexamples: list[Word] = []
        self._states = 0
        """Those of the current rung, less the final ones that every machine needs."""
        self._merging: Merging | None = None
        self._formula: Formula | None = None
        self._favours_merging = True
        self._credit_of_merging = 0

    def climb(self, limit: float) -> Candidate | None:
        """Find a fitting candidate with fewer states than the limit, or else raise the lower bound."""
        if self.lower_bound >= limit:
            return None
        finals = len(needed_finals(self.problem))
        if (floor := finals + self._evident_states()) > self.lower_bound:
            self.lower_bound = floor
            return None
        self._step_onto(self.lower_bound - finals)
        if (candidate := self._take_turns()) is None:
            self.lower_bound += 1
        return candidate

    def detach(self) -> None:
        """Drop the solver, which cannot be pickled. It is built anew from the counterexamples when it is needed."""
        self._formula = None

    def _evident_states(self) -> int:
        # With callees a prefix may end within a call, and so need no state of this machine.
        if self.problem.callees or self._merging is not None:
            return 1
        self.meter.check()
        tree = Tree(self.problem, self.meter)
        self._merging = Merging(tree)
        return len(clique(tree, self.meter))

    def _step_onto(self, states: int) -> None:
        if states != self._states:
            self._states, self._formula, self._credit_of_merging = states, None, 0
            if self._merging is not None:
                self._merging.allow(states)

    def _take_turns(self) -> Candidate | None:
        while True:
            self.meter.check()
            merging = self._merging if self._credit_of_merging + self._favours_merging > 0 else None
            merges, before = merging is not None, self.meter.spent
            share = _Share(self.meter) if merging else self._formula_of_this_rung().meter
            with share.allowing(min(self.meter.left, _TURN)):
                candidate = self._merge(merging, share) if merging else self._solve(self._formula_of_this_rung())
                self._favours_merging = merges
                return candidate
            cost = (self.meter.spent - before) * (1 if merges == self._favours_merging else _FAVOUR)
            self._credit_of_merging += -cost if merges else cost

    def _merge(self, merging: Merging, meter: Meter) -> Candidate | None:
        while (table := merging.solve(meter)) is not None:
            candidate = Speller(self.problem, meter).rules(table)
            if (word := self.problem.counterexample(candidate, meter)) is None:
                return renumbered(candidate)
            merging.add(word)
        return None

    def _formula_of_this_rung(self) -> Formula:
        if self._formula is None:
            # Short goals come first, because they pin down the numbering of the states soonest.
            self._counterexamples.sort(key=lambda word: (word.outcome is not Outcome.GOAL, len(word.letters)))
            self._formula = Formula(self.problem, self._states, _Share(self.meter))
        return self._formula

    def _solve(self, formula: Formula) -> Candidate | None:
        speller = Speller(self.problem, formula.meter)
        while True:
            for word in self._counterexamples[len(formula.words) :]:
                formula.meter.check()
                formula.add(word)
            if (table := formula.solve()) is None:
                return None
            candidate = speller.rules(table)
            if (missed := self.problem.counterexample(candidate, formula.meter)) is None:
                return renumbered(candidate)
            self._counterexamples.append(missed)
