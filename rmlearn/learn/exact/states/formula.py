"""A transition table as SAT variables: for each state and letter, a one-hot target and a one-hot call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.actions import Action
from rmlearn.learn.exact.runs import Runs
from rmlearn.learn.exact.solver import Clauses, Solver, exactly_one
from rmlearn.learn.hypothesis.candidates import REJECT
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, Table
from rmlearn.learn.hypothesis.unfolding import GOAL
from rmlearn.model.traces import Outcome


@dataclass
class _View:
    holds: int
    letters: int = 0
    """How many columns it has been tied to."""
    first_column: dict[int, list[Action]] = field(default_factory=dict)
    """By what is left of the label."""


class Formula:
    """The tables that fit the words added, with up to so many states beside these final ones."""

    def __init__(self, problem: Problem, states: int, budget: Budget, finals: Sequence[int]) -> None:
        self._problem, self.budget, self.solver = problem, budget, Solver(budget)
        self._states = range(states)
        self._targets = [*self._states, *finals]
        self._has_own_rejecting_state: int | None = None
        if Outcome.DEAD_END in problem.sample.outcomes and REJECT not in self._targets and states > 1:
            self._has_own_rejecting_state = self.solver.variable()
            self._targets.append(REJECT)
        self._columns: dict[int, list[Action]] = {}
        self._views: dict[int, _View] = {}
        self.runs = Runs(self.solver, problem, self._states, self._column)
        self.words: list[Word] = []
        self._reads_all_words = False
        self._model: list[int] = []

    def add(self, word: Word) -> None:
        self.runs.add(word)
        self.words.append(word)

    def solve(self, view: int | None) -> Table | None:
        """A view is a mask of propositions, and rules out the tables that move without one or heed any other."""
        self._model = self.solver.solve([] if view is None else [self._heeds_only(view)]) or []
        return self.read(self._model, self.words) if self._model else None

    def exclude(self, model: list[int] | None = None) -> None:
        """Rule out the tables that do on every word of the sample what this one does, by default the last found.

        The first time, the table has not said what it does on all of them. From then on it has to.
        """
        if self._reads_all_words:
            used = [
                (self._columns[letter][state], entry)
                for state, row in enumerate(self.read(model or self._model, ()))
                for letter, entry in row.items()
            ]
            targets = [-action.target[entry.target] for action, entry in used]
            self.solver.add([targets + [-action.call[entry.call] for action, entry in used if action.call]])
        self._reads_all_words = True
        for letter in range(len(self._problem.sample.alphabet)):
            self._column(letter)

    def _heeds_only(self, view: int) -> int:
        if view not in self._views:
            self._views[view] = _View(self.solver.variable())
        self.solver.add(self._letters_that_look_alike_act_alike(view))
        return self._views[view].holds

    def read(self, model: list[int], words: Sequence[Word]) -> Table:
        """The entries that these words use. The others are arbitrary, and would mislead."""
        table: list[dict[int, Entry]] = [{} for _ in self._states]
        for word in self._problem.sample.words if self._reads_all_words else words:
            self.budget.charge(3 * len(word.letters))
            state, in_call = 0, None
            for letter in word.with_removed_steps().letters if word.removed else word.letters:
                if in_call is None:
                    if state < 0:
                        break
                    if letter not in table[state]:
                        table[state][letter] = _read(self._columns[letter][state], model)
                    call, state, _ = table[state][letter]
                    in_call = None if call is None else self._problem.callee[call].initial
                if in_call is not None and (in_call := in_call[letter]) is GOAL:
                    in_call = None
        return table

    def _column(self, letter: int) -> list[Action]:
        """Each state's action on the letter."""
        if letter not in self._columns:
            column = [Action.free(self.solver, self._problem, self._targets, letter) for _ in self._states]
            self._columns[letter] = column
            is_idle = self._problem.ignores(letter)
            for state, action in enumerate(column):
                action.payer[None if is_idle else (state, letter)] = self.solver.true
            self.solver.add(self._each_entry_has_one_action(column))
            self.solver.add(self._a_rejecting_state_replaces_the_last_one(column))
            if is_idle:
                self.solver.add(self._every_state_stays(column))
        return self._columns[letter]

    def _each_entry_has_one_action(self, column: list[Action]) -> Clauses:
        for action in column:
            yield from exactly_one(action.target.values())
            if action.call:
                yield from exactly_one(action.call.values())

    def _a_rejecting_state_replaces_the_last_one(self, column: list[Action]) -> Clauses:
        """Where callees could reject in its stead, it has to be paid for."""
        if self._has_own_rejecting_state is not None:
            for action in column[:-1]:
                yield -action.target[REJECT], self._has_own_rejecting_state
                yield -action.target[self._states[-1]], -self._has_own_rejecting_state
            yield (-column[-1].target[REJECT],)

    def _every_state_stays(self, column: list[Action]) -> Clauses:
        for state, action in enumerate(column):
            yield (action.target[state],)
            if action.call:
                yield (action.call[None],)

    def _letters_that_look_alike_act_alike(self, mask: int) -> Clauses:
        """For the letters that are new since the view was last used."""
        view = self._views[mask]
        for letter, column in list(self._columns.items())[view.letters :]:
            look = self._problem.sample.masks[letter] & mask
            if not look:
                yield from ((-view.holds, *clause) for clause in self._every_state_stays(column))
            elif (first := view.first_column.setdefault(look, column)) is not column:
                for action, same in zip(column, first, strict=True):
                    yield from ((-view.holds, -same.target[to], action.target[to]) for to in self._targets)
        view.letters = len(self._columns)


def _read(action: Action, model: list[int]) -> Entry:
    return Entry(
        call=next((name for name, variable in action.call.items() if model[variable] > 0), None),
        target=next(target for target, variable in action.target.items() if model[variable] > 0),
    )
