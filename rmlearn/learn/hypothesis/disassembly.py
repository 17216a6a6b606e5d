"""An earlier machine as a candidate for today's traces."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from rmlearn.learn.hypothesis.assembly import assemble, name_of, number_of
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, Candidate, NumberedRule, renumbered
from rmlearn.model.guards import TRUE, Guard, GuardTooLarge, Term
from rmlearn.model.library import start_of
from rmlearn.model.machines import Edge, Machine, Rule


def rules_of(machine: Machine, starts: Mapping[str, Guard]) -> tuple[Rule, ...]:
    """With states named as in learned machines. Recorded rules count only if the edges have not been edited since."""
    if machine.fit is not None and _spell(machine.fit.rules, machine, starts):
        return machine.fit.rules
    finals = {machine.accepting: ACCEPT, machine.rejecting: REJECT}
    inner = [state for state in dict.fromkeys([machine.initial, *machine.states]) if state not in finals]
    name = {state: name_of(number) for state, number in [*finals.items(), *zip(inner, count())]}
    ordered = (_in_order(machine.outgoing[state], starts) for state in inner)

    def rule(edge: Edge, term: Term) -> Rule:
        stays = edge.target == edge.source and edge.call is None
        return Rule(name[edge.source], term, None if stays else name[edge.target], edge.call, edge.reward)

    rows = [[rule(edge, term) for edge in edges for term in edge.guard.terms] for edges in ordered]
    everywhere: list[Rule] = []
    while len(rows) > 1 and all(rows) and len(heads := {replace(row[0], source=None) for row in rows}) == 1:
        if rows[0][0].call is not None:
            break
        everywhere += heads
        rows = [row[1:] for row in rows]
    return (*everywhere, *(rule for row in rows for rule in row))


def as_candidate(rules: Sequence[Rule], propositions: Sequence[str]) -> Candidate:
    """A proposition that no trace has is never present, so rules that need it go, and so do its negations."""
    bit = {name: 1 << index for index, name in enumerate(propositions)}

    def line(rule: Rule) -> NumberedRule:
        assert not isinstance(rule.call, tuple), "a candidate makes no parallel calls"
        present, absent = (sum(bit.get(name, 0) for name in names) for names in rule.when)
        return NumberedRule(number_of(rule.source), present, absent, rule.call, number_of(rule.target))

    return renumbered(tuple(line(rule) for rule in rules if rule.when.present <= bit.keys()))


def _spell(rules: Sequence[Rule], machine: Machine, starts: Mapping[str, Guard]) -> bool:
    for rule in rules:
        is_named_as_ours = re.fullmatch(r"u[0-9]{1,9}", rule.source or "u0") and re.fullmatch(
            r"u[0-9]{1,9}|accept|reject", rule.target or "u0"
        )
        if not is_named_as_ours or "" in (rule.source, rule.target):
            return False
        if rule.call is not None and not ({*rule.callees} <= {*machine.callees} and rule.source and rule.target):
            return False
    return assemble(rules, starts, machine.idle_reward) == replace(machine, fit=None, tariff=None, invented=False)


def _in_order(edges: Sequence[Edge], starts: Mapping[str, Guard]) -> Iterator[Edge]:
    """Those with the shortest guards first, and each without the literals that only keep it from those before."""
    left = TRUE
    for edge in sorted(edges, key=lambda edge: sum(len(term.literals) for term in edge.guard.terms)):
        start, guard = start_of(edge.call, starts), edge.guard
        with suppress(GuardTooLarge):
            guard = guard.simplified(left & start)
            left -= guard & start
        yield replace(edge, guard=guard)
