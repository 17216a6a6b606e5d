"""From rules to behaviour: what each state does on a letter. Derived once per letter, and shared by all words."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rmlearn.learn.exact.slots import Slots
from rmlearn.learn.exact.solver import Clauses, Solver, exactly_one
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.hypothesis.problem import Problem


class Action(NamedTuple):
    """One-hot variables for the options that are open. `call` has None for no call, or is empty if none is open."""

    target: dict[int, int]
    call: dict[str | None, int]
    payer: dict[Hashable, int]
    """The rules that could apply, and None for none. Only where rewards matter."""

    @classmethod
    def free(cls, solver: Solver, problem: Problem, targets: Iterable[int], letter: int) -> Action:
        """New variables for these targets, and for the callees that start on the letter."""
        starting = [callee.name for callee in problem.callees if callee.starts_on[letter]]
        return cls(
            {target: solver.variable() for target in targets},
            {name: solver.variable() for name in (None, *starting) if starting},
            {},
        )


class Actions:
    def __init__(self, slots: Slots) -> None:
        self._slots, self._solver = slots, slots.solver
        self._by_letter: dict[int, list[Action]] = {}
        self._governs: dict[int, list[int]] = {}

    def on(self, letter: int) -> list[Action]:
        """Each state's action."""
        if letter not in self._by_letter:
            self._by_letter[letter] = [self.of(state, letter) for state in self._slots.states]
        return self._by_letter[letter]

    def of(self, state: int, letter: int) -> Action:
        """New variables, defined as one state's action."""
        if state not in self._governs:
            self._governs[state] = self._solver.variables(len(self._slots.row))
            self._solver.add(self._define_governs(state))
        action = Action.free(self._solver, self._slots.problem, (*self._slots.states, *self._slots.finals), letter)
        self._solver.add(self._first_rule_wins(state, letter, action))
        return action

    def _define_governs(self, state: int) -> Clauses:
        """A slot governs a state if its source is that state or every state."""
        for slot, governs in zip(self._slots.row, self._governs[state], strict=True):
            yield -governs, slot.source[EVERYWHERE], slot.source[state]
            yield governs, -slot.source[EVERYWHERE]
            yield governs, -slot.source[state]

    def _first_rule_wins(self, state: int, letter: int, action: Action) -> Clauses:
        """The action is that of the first slot that governs the state and matches. With none, the machine stays."""
        winners: list[int] = []
        for slot, governs, match in zip(
            self._slots.row, self._governs[state], self._slots.matches(letter), strict=True
        ):
            wins = self._solver.variable()
            yield -wins, governs
            yield -wins, match
            yield wins, -governs, -match, *winners
            for earlier in winners:
                yield -wins, -earlier
            winners.append(wins)
            # Both directions, so that what the words demand of an action reaches the slot.
            for target, chosen in slot.target.items():
                yield -wins, -chosen, action.target[state if target == STAY else target]
            for target, taken in action.target.items():
                if target != state:
                    yield -wins, -taken, slot.target[target]
            for name, called in action.call.items():
                yield -wins, -slot.call[name], called
                yield -wins, -called, slot.call[name]
        yield action.target[state], *winners
        if self._slots.problem.sample.levels:
            action.payer.update(enumerate(winners))
            action.payer[None] = self._solver.variable()
            yield tuple(action.payer.values())
        yield from exactly_one(action.target.values())
        if action.call:
            yield action.call[None], *winners
            yield from exactly_one(action.call.values())
