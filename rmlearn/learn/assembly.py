"""From a list of rules, where the first that applies wins, to a machine whose edges exclude each other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from rmlearn.learn.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, Line
from rmlearn.model.guards import FALSE, TRUE, Guard, Term
from rmlearn.model.machines import Edge, Machine, Rule

_ACCEPT, _REJECT = "accept", "reject"


def named_rules(candidate: Candidate, propositions: Sequence[str]) -> tuple[Rule, ...]:
    def names(mask: int) -> frozenset[str]:
        return frozenset(name for bit, name in enumerate(propositions) if mask >> bit & 1)

    def rule(line: Line) -> Rule:
        source = None if line.source == EVERYWHERE else f"u{line.source}"
        target = {STAY: None, ACCEPT: _ACCEPT, REJECT: _REJECT}.get(line.target, f"u{line.target}")
        return Rule(source, Term(names(line.present), names(line.absent)), target, line.call)

    return tuple(map(rule, candidate))


def assemble(rules: Sequence[Rule], starts: Mapping[str, Guard]) -> Machine:
    """`starts` has, for each callee, the labels on which it starts."""
    mentioned = {"u0"} | {state for rule in rules for state in (rule.source, rule.target) if state is not None}
    inner = sorted(mentioned - {_ACCEPT, _REJECT}, key=lambda state: int(state[1:]))
    accepting, rejecting = (state if state in mentioned else None for state in (_ACCEPT, _REJECT))
    edges = tuple(edge for state in inner for edge in _edges(state, rules, starts))
    return Machine((*inner, *filter(None, (accepting, rejecting))), "u0", accepting, rejecting, edges)


def _edges(state: str, rules: Sequence[Rule], starts: Mapping[str, Guard]) -> Iterator[Edge]:
    """One edge per target and callee. Staying gets none: a self-loop on an initial state would start a call."""
    guards: dict[tuple[str, str | None], Guard] = {}
    earlier: list[tuple[tuple[str, str | None], Guard]] = []
    for rule in rules:
        if rule.source in (None, state):
            action = (rule.target or state, rule.call)
            guard = Guard((rule.when,))
            start = TRUE if rule.call is None else starts[rule.call]
            trigger = guard & start
            if action != (state, None):
                for other_action, taken in earlier:
                    if other_action != action:
                        guard -= Guard(tuple(term for term in taken.terms if Guard((term,)) & trigger))
                guards[action] = guards.get(action, FALSE) | guard
            earlier.append((action, trigger))
    for (target, call), guard in guards.items():
        if simple := guard.simplified(None if call is None else starts[call]):
            yield Edge(state, target, simple, call)
