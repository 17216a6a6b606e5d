"""An earlier machine as a candidate for today's traces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rmlearn.learn.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, Line, renumbered
from rmlearn.learn.sample import Sample
from rmlearn.model.machines import Machine, Rule


def spellings(machine: Machine, sample: Sample) -> list[Candidate]:
    """Its rules, if it was learned and they still name its states, and its edges, which someone may have edited."""
    rule_lists = [[Rule(e.source, term, e.target, e.call) for e in machine.edges for term in e.guard.terms]]
    if machine.fit is not None and all(_is_at_home(rule, machine) for rule in machine.fit.rules):
        rule_lists.insert(0, list(machine.fit.rules))
    return [renumbered(tuple(_lines(rules, machine, sample))) for rules in rule_lists]


def _is_at_home(rule: Rule, machine: Machine) -> bool:
    if rule.call is not None and (rule.call not in machine.callees or None in (rule.source, rule.target)):
        return False
    return {rule.source, rule.target} <= {None, *machine.states}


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
