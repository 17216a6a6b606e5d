"""Exact search with SAT. The formula holds the words that candidates have misjudged, and more if it proves hard.

Propositions that do not matter hide the tables that fit among many that nearly do. So each rung starts with guesses
that all but the likeliest few are ignored, which also makes for short rules. Only the last step, with no guess, proves.
"""

from __future__ import annotations

from collections import deque

from rmlearn.learn.candidates import Candidate
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.problem import Problem
from rmlearn.learn.runs import short_goals_first
from rmlearn.learn.solver import MAX_CLAUSES
from rmlearn.learn.table.formula import Formula
from rmlearn.learn.table.relevance import views
from rmlearn.learn.table.rules import Speller
from rmlearn.learn.table.shares import Share
from rmlearn.learn.words import Word
from rmlearn.model.traces import Outcome

_WORK_PER_CLAUSE_OF_ENDINGS = 16
_MOST_CLAUSES_OF_ENDINGS = MAX_CLAUSES // 10
_WORK_BETWEEN_ENDINGS = SECOND // 10
_LEAST_WORK_PER_GUESS = SECOND // 2


class Solving:
    """The machines with up to so many states, beside the final ones that all need."""

    def __init__(self, problem: Problem, meter: Meter) -> None:
        self._problem = problem
        self._views = views(problem.sample, meter)
        self._counterexamples: list[Word] = []
        self._formula: Formula | None = None
        self.allow(1)

    def allow(self, states: int) -> None:
        self._work_per_guess = max(_LEAST_WORK_PER_GUESS, self._formula.meter.spent // 2 if self._formula else 0)
        self._states = states
        self._guesses = deque(self._views)
        self._spent_on_guess = 0
        self.detach()

    def detach(self) -> None:
        self._formula = None
        self._waiting: deque[Word] = deque()
        self._words_passed = self._steps_of_endings = 0

    def guess(self, meter: Meter) -> Candidate | None:
        """A candidate that heeds only some propositions, if one is quickly found."""
        formula = self._formula or self._new_formula(meter)
        while self._guesses:
            meter.check()
            before = formula.meter.spent
            with formula.meter.allowing(min(meter.left, self._work_per_guess - self._spent_on_guess)):
                if (candidate := self._refine(formula, self._guesses[0])) is not None:
                    return candidate
                self._guesses.popleft()
                self._spent_on_guess = 0
                continue
            self._spent_on_guess += formula.meter.spent - before
            if self._spent_on_guess >= self._work_per_guess:
                self._guesses.clear()  # Wider ones would take longer still.
        return None

    def find(self, meter: Meter) -> Candidate | None:
        formula = self._formula or self._new_formula(meter)
        if (candidate := self.guess(meter)) is not None:
            return candidate
        while True:
            meter.check()
            self._queue_more_endings(formula.meter.spent)
            with formula.meter.allowing(min(meter.left, _WORK_BETWEEN_ENDINGS)):
                return self._refine(formula, None)

    def _new_formula(self, meter: Meter) -> Formula:
        self._waiting += short_goals_first(self._counterexamples)
        self._formula = Formula(self._problem, self._states, Share(meter), self._problem.needed_finals)
        return self._formula

    def _queue_more_endings(self, spent: int) -> None:
        """Counterexamples alone leave a formula barely unsatisfiable, which is when it is hardest.

        So a share of the work goes into adding the words that end, shortest first, which say the most per step.
        """
        clauses = min(spent // _WORK_PER_CLAUSE_OF_ENDINGS, _MOST_CLAUSES_OF_ENDINGS)
        words = self._problem.sample.words
        while self._words_passed < len(words):
            if (word := words[self._words_passed]).outcome is not Outcome.INCOMPLETE:
                if (self._steps_of_endings + len(word.letters)) * (self._states + 2) ** 2 > clauses:
                    return
                self._steps_of_endings += len(word.letters)
                self._waiting.append(word)
            self._words_passed += 1

    def _refine(self, formula: Formula, view: int | None) -> Candidate | None:
        speller = Speller(self._problem, formula.meter)
        while True:
            while self._waiting:
                formula.meter.check()
                formula.add(self._waiting.popleft())
            if (table := formula.solve(view)) is None:
                return None
            candidate = speller.rules(table, formula.words)
            if not (words := self._problem.counterexamples(candidate, formula.meter)):
                if self._problem.completes_its_calls(candidate, formula.meter):
                    return candidate
                formula.exclude()
            self._counterexamples += words
            self._waiting += words
