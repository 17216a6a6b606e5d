"""Exact search with SAT. The formula holds the words that candidates have misjudged, and more if it proves hard.

Propositions that do not matter hide the tables that fit among many that nearly do. So each bound starts with guesses
that all but the likeliest few are ignored, which also makes for short rules. Only the last step, with no guess, proves.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.runs import short_goals_first
from rmlearn.learn.exact.solver import MAX_CLAUSES
from rmlearn.learn.exact.states.formula import Formula
from rmlearn.learn.exact.states.relevance import views
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import RuleWriter
from rmlearn.model.traces import Outcome

_WORK_PER_CLAUSE_OF_ENDINGS = 16
_MOST_CLAUSES_OF_ENDINGS = MAX_CLAUSES // 10
_WORK_BETWEEN_ENDINGS = SECOND // 10
_LEAST_WORK_PER_GUESS = SECOND // 2


class Solving:
    """The machines with up to so many states, beside the final ones that all need."""

    fills_every_gap = False

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem = problem
        self._views = views(problem.sample, budget)
        self._counterexamples: list[Word] = []
        self._formula: Formula | None = None
        self._spent = 0
        """On the current formula."""
        self.allow(1)

    def allow(self, states: int) -> None:
        self._work_per_guess = max(_LEAST_WORK_PER_GUESS, self._spent // 2)
        self._states = states
        self._guesses = deque(self._views)
        self._spent_on_guess = 0
        self.release_solver()

    def release_solver(self) -> None:
        self._formula = None
        self._waiting: deque[Word] = deque()
        self._words_passed = self._steps_of_endings = self._spent = 0

    def guess(self, budget: Budget) -> Candidate | None:
        """A candidate that heeds only some propositions, if one is quickly found."""
        formula = self._formula or self._new_formula(budget)
        while self._guesses:
            budget.check()
            before = budget.spent
            with self._allowing(budget, self._work_per_guess - self._spent_on_guess):
                if (candidate := self._refine(formula, self._guesses[0])) is not None:
                    return candidate
                self._guesses.popleft()
                self._spent_on_guess = 0
                continue
            self._spent_on_guess += budget.spent - before
            if self._spent_on_guess >= self._work_per_guess:
                self._guesses.clear()  # Wider ones would take longer still.
        return None

    def find(self, budget: Budget) -> Candidate | None:
        formula = self._formula or self._new_formula(budget)
        if (candidate := self.guess(budget)) is not None:
            return candidate
        while True:
            budget.check()
            self._queue_more_endings()
            with self._allowing(budget, _WORK_BETWEEN_ENDINGS):
                return self._refine(formula, None)

    @contextmanager
    def _allowing(self, budget: Budget, work: float) -> Iterator[None]:
        before = budget.spent
        with budget.allowing(work):
            yield
        self._spent += budget.spent - before

    def _new_formula(self, budget: Budget) -> Formula:
        self._waiting += short_goals_first(self._counterexamples)
        self._formula = Formula(self._problem, self._states, budget, self._problem.counted_finals)
        return self._formula

    def _queue_more_endings(self) -> None:
        """Counterexamples alone leave a formula barely unsatisfiable, which is when it is hardest.

        So a share of the work goes into adding the words that end, shortest first, which say the most per step.
        """
        clauses = min(self._spent // _WORK_PER_CLAUSE_OF_ENDINGS, _MOST_CLAUSES_OF_ENDINGS)
        words = self._problem.sample.words
        while self._words_passed < len(words):
            if (word := words[self._words_passed]).outcome is not Outcome.INCOMPLETE:
                if (self._steps_of_endings + len(word.letters)) * (self._states + 2) ** 2 > clauses:
                    return
                self._steps_of_endings += len(word.letters)
                self._waiting.append(word)
            self._words_passed += 1

    def _refine(self, formula: Formula, view: int | None) -> Candidate | None:
        writer = RuleWriter(self._problem, formula.budget)
        while True:
            while self._waiting:
                formula.budget.check()
                formula.add(self._waiting.popleft())
            if (table := formula.solve(view)) is None:
                return None
            candidate = writer.rules(table, formula.words)
            if not (words := self._problem.counterexamples(candidate, formula.budget)):
                if self._problem.completes_its_calls(candidate, formula.budget):
                    return candidate
                formula.exclude()
            self._counterexamples += words
            self._waiting += words
