"""From a list of rules, where the first that applies wins, to a machine whose edges exclude each other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, NumberedRule
from rmlearn.model.guards import FALSE, TRUE, Guard, Term
from rmlearn.model.machines import Edge, Machine, Rule

_ACCEPT, _REJECT = "accept", "reject"

_Action = tuple[str, str | None, float | None]
"""A target, a callee and a reward."""


def named_rules(candidate: Candidate, propositions: Sequence[str], rewards: Sequence[float] = ()) -> tuple[Rule, ...]:
    def names(mask: int) -> frozenset[str]:
        return frozenset(name for bit, name in enumerate(propositions) if mask >> bit & 1)

    def rule(line: NumberedRule, reward: float | None) -> Rule:
        source = None if line.source == EVERYWHERE else f"u{line.source}"
        target = {STAY: None, ACCEPT: _ACCEPT, REJECT: _REJECT}.get(line.target, f"u{line.target}")
        return Rule(source, Term(names(line.present), names(line.absent)), target, line.call, reward)

    return tuple(map(rule, candidate, rewards or repeat(None)))


def assemble(rules: Sequence[Rule], starts: Mapping[str, Guard], idle_reward: float = 0) -> Machine:
    """`starts` has, for each callee, the labels on which it starts."""
    mentioned = {"u0"} | {state for rule in rules for state in (rule.source, rule.target) if state is not None}
    inner = sorted(mentioned - {_ACCEPT, _REJECT}, key=lambda state: int(state[1:]))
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
            start = TRUE if rule.call is None else starts[rule.call]
            trigger = guard & start
            if action not in ((state, None, None), (state, None, idle_reward)):
                for other_action, taken in earlier:
                    if other_action != action:
                        guard -= Guard(tuple(term for term in taken.terms if Guard((term,)) & trigger))
                guards[action] = guards.get(action, FALSE) | guard
            earlier.append((action, trigger))
    for (target, call, reward), guard in guards.items():
        if simple := guard.simplified(None if call is None else starts[call]):
            yield Edge(state, target, simple, call, reward)
