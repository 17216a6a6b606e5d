"""From a list of rules, where the first that applies wins, to a machine whose edges exclude each other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, Candidate, members
from rmlearn.model.guards import FALSE, Guard, Term
from rmlearn.model.library import start_of
from rmlearn.model.machines import Call, Edge, Fit, Machine, Rule, Tariff

_ACCEPT, _REJECT = "accept", "reject"
_NAMES = {STAY: None, ACCEPT: _ACCEPT, REJECT: _REJECT}
_NUMBERS = {name: number for number, name in _NAMES.items()}

_Action = tuple[str, Call, float | None]
"""A target, a call and a reward."""


class Spelling(NamedTuple):
    """All of a machine but its edges. Those exclude its callees' first steps, and so change whenever the callees do."""

    rules: tuple[Rule, ...]
    idle_reward: float = 0
    tariff: Tariff | None = None
    invented: bool = False

    @property
    def size(self) -> int:
        return sum(rule.size for rule in self.rules)

    def machine(self, starts: Mapping[str, Guard]) -> Machine:
        """An invented one records its rules, so that the size of its tasks can be counted again."""
        fit = Fit("size", self.size, 0, "all", (), self.rules) if self.invented else None
        machine = assemble(self.rules, starts, self.idle_reward)
        return replace(machine, fit=fit, tariff=self.tariff, invented=self.invented)


def start_of_machine(machine: Machine, starts: Mapping[str, Guard]) -> Guard:
    """The labels on which a call to it would start, before it is in a library."""
    triggers = (edge.guard & start_of(edge.call, starts) for edge in machine.outgoing[machine.initial])
    return FALSE | Guard(tuple(term for trigger in triggers for term in trigger.terms))


def name_of(state: int) -> str | None:
    """As in learned machines. None is every state as a source, and staying as a target."""
    return _NAMES.get(state, f"u{state}")


def number_of(state: str | None) -> int:
    return _NUMBERS[state] if state is None or state in _NUMBERS else int(state[1:])


def named_rules(candidate: Candidate, propositions: Sequence[str], rewards: Sequence[float] = ()) -> tuple[Rule, ...]:
    def names(mask: int) -> frozenset[str]:
        return frozenset(propositions[place] for place in members(mask))

    return tuple(
        Rule(name_of(rule.source), Term(names(rule.present), names(rule.absent)), name_of(rule.target), rule.call, pay)
        for rule, pay in zip(candidate, rewards or repeat(None), strict=False)
    )


def assemble(rules: Sequence[Rule], starts: Mapping[str, Guard], idle_reward: float = 0) -> Machine:
    """`starts` has, for each callee, the labels on which it starts."""
    mentioned = {"u0"} | {state for rule in rules for state in (rule.source, rule.target) if state is not None}
    inner = sorted(mentioned - {_ACCEPT, _REJECT}, key=number_of)
    accepting, rejecting = (state if state in mentioned else None for state in (_ACCEPT, _REJECT))
    edges = tuple(edge for state in inner for edge in _edges(state, rules, starts, idle_reward))
    return Machine((*inner, *filter(None, (accepting, rejecting))), "u0", accepting, rejecting, edges, idle_reward)


def _edges(state: str, rules: Sequence[Rule], starts: Mapping[str, Guard], idle_reward: float) -> Iterator[Edge]:
    """One edge per action. Staying gets one only if it pays: a self-loop on an initial state would start a call."""
    guards: dict[_Action, Guard] = {}
    earlier: list[tuple[_Action, Guard]] = []
    for rule in rules:
        if rule.source in (None, state):
            action = (rule.target or state, rule.call, rule.reward)
            guard = Guard((rule.when,))
            start = start_of(rule.call, starts)
            trigger = guard & start
            if action not in ((state, None, None), (state, None, idle_reward)):
                for other_action, taken in earlier:
                    if other_action != action and taken.meets(guard):
                        guard -= Guard(tuple(term for term in taken.terms if Guard((term,)) & trigger))
                guards[action] = guards.get(action, FALSE) | guard
            earlier.append((action, trigger))
    for (target, call, reward), guard in guards.items():
        if simple := guard.simplified(None if call is None else start_of(call, starts)):
            yield Edge(state, target, simple, call, reward)
