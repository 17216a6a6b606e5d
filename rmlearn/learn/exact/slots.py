"""The syntax of a machine as SAT variables: a row of slots, each holding one rule or none."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.exact.solver import Clauses, Solver, at_most_one, exactly_one
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate, NumberedRule
from rmlearn.learn.hypothesis.problem import Problem


class Window(NamedTuple):
    """The states whose rules are sought, in a machine of that many inner states."""

    sources: set[int]
    states: int


def states_for(problem: Problem, rules: int) -> range:
    """Each state but the first needs a rule that enters it."""
    return range(max(1, 1 + rules - len(problem.needed_finals)))


class Slot:
    """One-hot source, target and callee, and two bits per proposition. An unused slot has none of them set."""

    def __init__(
        self, solver: Solver, problem: Problem, sources: dict[int, bool], targets: list[int], size: int
    ) -> None:
        self.used = solver.variable()
        self.source = {state: solver.variable() if is_open else -solver.true for state, is_open in sources.items()}
        self.target = {state: solver.variable() for state in targets}
        self.call = {name: solver.variable() for name in (None, *problem.callee)}
        self.present = solver.variables(len(problem.sample.propositions))
        self.absent = solver.variables(len(problem.sample.propositions))
        self.more_literals_than = solver.counter(self.present + self.absent, size - 1)

    @property
    def plain(self) -> int:
        """The rule makes no call."""
        return self.call[None]


class Slots:
    """Room for any machine of up to `size`, or for that much in a window of one."""

    def __init__(self, solver: Solver, problem: Problem, size: int, window: Window | None = None) -> None:
        self.solver, self.problem, self.size = solver, problem, size
        self.finals = problem.finals
        rules = size // 2 if problem.every_rule_has_a_literal else size
        self.states = range(window.states) if window else states_for(problem, rules)
        sources = {state: window is None or state in window.sources for state in (EVERYWHERE, *self.states)}
        targets = [STAY, *self.finals, *self.states]
        self.row = [Slot(solver, problem, sources, targets, size) for _ in range(rules)]
        self.negative_literals = [absent for slot in self.row for absent in slot.absent]
        self._matches: dict[int, list[int]] = {}
        solver.add(self._rules_are_well_formed())
        if problem.ignores(EMPTY):
            solver.add(self._no_rule_takes_an_empty_step())
        units = [unit for slot in self.row for unit in (slot.used, *slot.more_literals_than) if unit != -solver.true]
        self.larger_than = solver.counter(units, size)
        solver.add([[-self.larger_than[size]], *([-slot.more_literals_than[size - 1]] for slot in self.row)])

    @property
    def splitting_variables(self) -> list[int]:
        """Whether the first slot is for every state, the second for state 0, the third for state 1, and so on.

        What the solver learns about a slot is of little use with another source, so these cubes repeat hardly any work.
        """
        return [slot.source[state] for slot, state in zip(self.row, (EVERYWHERE, *self.states), strict=False)]

    def matches(self, letter: int) -> list[int]:
        """For each slot: its guard holds on the letter, and its callee, if any, starts there."""
        if letter not in self._matches:
            self._matches[letter] = self.solver.variables(len(self.row))
            self.solver.add(self._define_matches(letter))
        return self._matches[letter]

    def read(self, model: list[int]) -> Candidate:
        return tuple(
            NumberedRule(
                source=next(state for state, variable in slot.source.items() if variable > 0 and model[variable] > 0),
                present=sum(1 << bit for bit, variable in enumerate(slot.present) if model[variable] > 0),
                absent=sum(1 << bit for bit, variable in enumerate(slot.absent) if model[variable] > 0),
                call=next(name for name, variable in slot.call.items() if model[variable] > 0),
                target=next(state for state, variable in slot.target.items() if model[variable] > 0),
            )
            for slot in self.row
            if model[slot.used] > 0
        )

    def exclude(self, model: list[int], with_extensions: bool = False) -> None:
        """Rule out this very list of rules, and if so asked every list that only adds literals or rules to it."""
        choices = (
            (slot.used, *slot.source.values(), *slot.target.values(), *slot.call.values(), *slot.present, *slot.absent)
            for slot in self.row
        )
        values = [model[variable] for variable in chain(*choices) if variable > 0]
        self.solver.add([[-value for value in values if value > 0 or not with_extensions]])

    def _rules_are_well_formed(self) -> Clauses:
        """A used slot has one source, target and callee. Rules for every state, and rules that stay, make no call."""
        for slot in self.row:
            for choice in (slot.source, slot.target, slot.call):
                yield from exactly_one([-slot.used, *choice.values()])
            for present, absent in zip(slot.present, slot.absent, strict=True):
                yield from at_most_one([-slot.used, present, absent])
            yield -slot.source[EVERYWHERE], slot.plain
            yield -slot.target[STAY], slot.plain

    def _no_rule_takes_an_empty_step(self) -> Clauses:
        for slot, match in zip(self.row, self.matches(EMPTY), strict=True):
            yield (-match,)
            yield -slot.plain, slot.more_literals_than[0]  # Implied, but it lets the size bound propagate.

    def _define_matches(self, letter: int) -> Clauses:
        mask = self.problem.sample.masks[letter]
        idle_callees = [callee.name for callee in self.problem.callees if not callee.starts_on[letter]]
        for slot, match in zip(self.row, self._matches[letter], strict=True):
            failing = [slot.absent[bit] if mask >> bit & 1 else slot.present[bit] for bit in range(len(slot.present))]
            obstacles = [-slot.used, *failing, *(slot.call[name] for name in idle_callees)]
            yield match, *obstacles
            for obstacle in obstacles:
                yield -match, -obstacle
