"""An earlier machine as a candidate for today's traces."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rmlearn.learn.assembly import assemble
from rmlearn.learn.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, Line, renumbered
from rmlearn.learn.sample import Sample
from rmlearn.model.guards import Guard
from rmlearn.model.machines import Machine, Rule


def with_true_rules(machine: Machine, starts: Mapping[str, Guard]) -> Machine:
    """Without its record of rules if they no longer spell its edges, which alone define it and may have been edited."""
    rules = () if machine.fit is None else machine.fit.rules
    states = {state for rule in rules for state in (rule.source, rule.target) if state is not None}
    is_legible = all(re.fullmatch(r"u[0-9]{1,9}|accept|reject", state) for state in states) and all(
        rule.call is None or (rule.call in machine.callees and rule.source and rule.target) for rule in rules
    )
    return (
        machine if is_legible and assemble(rules, starts) == replace(machine, fit=None) else replace(machine, fit=None)
    )


def as_candidate(machine: Machine, sample: Sample) -> Candidate:
    """From its rules if it has them, since they are shorter than its edges."""
    from_edges = (
        Rule(edge.source, term, edge.target, edge.call) for edge in machine.edges for term in edge.guard.terms
    )
    return renumbered(tuple(_lines(machine.fit.rules if machine.fit else from_edges, machine, sample)))


def _lines(rules: Iterable[Rule], machine: Machine, sample: Sample) -> Iterator[Line]:
    """A proposition that no trace has is never present, so rules that need it go, and so do its negations."""
    bit = {name: 1 << index for index, name in enumerate(sample.propositions)}
    number = {state: index for index, state in enumerate(dict.fromkeys([machine.initial, *machine.states]))}
    number |= {
        state: final for state, final in ((machine.accepting, ACCEPT), (machine.rejecting, REJECT)) if state is not None
    }
    for rule in rules:
        if rule.when.present <= bit.keys():
            present, absent = (sum(bit.get(name, 0) for name in names) for names in rule.when)
            source = EVERYWHERE if rule.source is None else number[rule.source]
            yield Line(source, present, absent, rule.call, STAY if rule.target is None else number[rule.target])
