"""Exact search where traces may be set aside: raise a bound on the machine's measure plus their price.

A sum is ruled out by ruling out each way of splitting it between the two. Every counterexample enters the formula
with a variable that can switch it off, and a counter bounds the traces that are switched off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.counterexamples import Counterexamples
from rmlearn.learn.exact.cubes import WHOLE, Part, Splitter, stays
from rmlearn.learn.exact.runs import Runs
from rmlearn.learn.exact.solver import Solver, TooLarge
from rmlearn.learn.exact.states.formula import Formula as TableFormula
from rmlearn.learn.exact.syntax import machines_up_to
from rmlearn.learn.hypothesis.candidates import ACCEPT, Candidate, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import RuleWriter

_MOST_TRACES_COUNTED = 48
"""No proof gets anywhere near so many traces set aside, and the counter grows with each."""


class Encoding(NamedTuple):
    """Some machines. `read` gives the one in a model, which fits the words that it is given."""

    solver: Solver
    runs: Runs
    splitter: Splitter
    read: Callable[[list[int], Sequence[Word]], Candidate]
    exclude: Callable[[list[int]], None]


Encodings = Callable[[Problem, int, Budget], Iterator[Encoding]]
"""All the machines of up to some measure."""


def machines_of_size(problem: Problem, size: int, budget: Budget) -> Iterator[Encoding]:
    solver = Solver(budget)
    syntax, runs, splitter = machines_up_to(max(size, 1), problem, solver)
    solver.add([[-syntax.larger_than[size]]])
    yield Encoding(solver, runs, splitter, lambda model, _: renumbered(syntax.read(model)), syntax.exclude)


def machines_with_states(problem: Problem, states: int, budget: Budget) -> Iterator[Encoding]:
    """Where all goals could be set aside, those with an accepting state and those without."""
    writer, needed = RuleWriter(problem, budget), problem.counted_finals

    def encoding(formula: TableFormula) -> Encoding:
        def read(model: list[int], words: Sequence[Word]) -> Candidate:
            return writer.rules(formula.read(model, words), words)

        splitter = Splitter(formula.solver, stays(problem, formula.runs))
        return Encoding(formula.solver, formula.runs, splitter, read, formula.exclude)

    for finals in [needed, *([[ACCEPT, *needed]] if ACCEPT in problem.finals and ACCEPT not in needed else [])]:
        if states > len(finals):
            yield encoding(TableFormula(problem, states - len(finals), budget, finals))


class NoisySearch:
    """The bound search for the measure plus the price of the traces that are set aside."""

    def __init__(self, problem: Problem, budget: Budget, price: int, encodings: Encodings) -> None:
        self.problem, self.budget, self._price, self._encodings = problem, budget, price, encodings
        self.lower_bound = 1
        self.counterexamples = Counterexamples()
        self._formulas: dict[int, list[_Formula]] = {}

    def next_bound(self, limit: float) -> int:
        return int(min(max(self.lower_bound, self._price * self.problem.sample.forced_errors), limit - 1))

    def find(self, bound: int, part: Part = WHOLE) -> Candidate | None:
        sample, price = self.problem.sample, self._price
        for errors in range(sample.forced_errors, min(sample.max_wrong_traces, bound // price) + 1):
            for formula in self._formulas_for(bound - price * errors):
                if (candidate := formula.find(errors, part)) is not None:
                    return candidate
        return None

    def step(self, limit: float) -> Candidate | None:
        if (candidate := self.find(bound := self.next_bound(limit))) is None:
            self.lower_bound = bound + 1
        return candidate

    def rivals(self, champion: Candidate) -> Iterator[Candidate]:
        return iter(())

    def release_solver(self) -> None:
        self._formulas = {}

    def _formulas_for(self, measure: int) -> list[_Formula]:
        if measure not in self._formulas:
            self.budget.check()
            encodings = self._encodings(self.problem, measure, self.budget)
            self._formulas[measure] = [_Formula(self.problem, each, self.counterexamples) for each in encodings]
        return self._formulas[measure]


class _Formula:
    def __init__(self, problem: Problem, encoding: Encoding, counterexamples: Counterexamples) -> None:
        self._problem, self._encoding, self._counterexamples = problem, encoding, counterexamples
        self._solver = encoding.solver
        self._kept: dict[Word, int] = {}
        counted = min(problem.sample.max_wrong_traces - problem.sample.already_set_aside, _MOST_TRACES_COUNTED)
        self._more_off_than = [-self._solver.true] * (counted + 1)
        counterexamples.add_to(encoding.runs, self._add)

    def find(self, errors: int, part: Part) -> Candidate | None:
        """A candidate in the part that misjudges no more than so many traces."""
        spare = errors - self._problem.sample.already_set_aside
        if spare >= len(self._more_off_than):
            raise TooLarge
        assumptions = self._encoding.splitter.assumptions(part)
        while model := self._solver.solve([-self._more_off_than[spare], *assumptions]):
            candidate = self._encoding.read(model, [word for word, kept in self._kept.items() if model[kept] > 0])
            misjudged, left = [], spare
            for word in self._problem.misjudged(candidate, self._solver.budget):
                misjudged.append(word)
                if (left := left - word.copies) < 0:
                    break
            if left >= 0:
                if self._problem.completes_its_calls(candidate, self._solver.budget):
                    return candidate
                self._encoding.exclude(model)
                continue
            # With rewards, a majority can outvote words that the formula has paid.
            unknown = (word for word in chain(misjudged, self._problem.sample.words) if word not in self._kept)
            if (new := next(unknown, None)) is None:
                raise TooLarge
            self._counterexamples.note([new])
            self._add(new)
        return None

    def _add(self, word: Word) -> None:
        kept = self._kept[word] = self._solver.variable()
        self._encoding.runs.add(word, kept)
        before, self._more_off_than = self._more_off_than, self._solver.variables(len(self._more_off_than))
        for count, more in enumerate(self._more_off_than):
            with_it = (kept, more) if count < word.copies else (kept, -before[count - word.copies], more)
            self._solver.add([(-before[count], more), with_it])
