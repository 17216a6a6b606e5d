from hypothesis import given
from hypothesis import strategies as st
from strategies import PROPOSITIONS, guards, hierarchies, rule_lists
from support import all_labels

from rmlearn import Guard, Library
from rmlearn.learn.hypothesis.assembly import assemble

LABELS = all_labels(PROPOSITIONS)


def meaning(guard):
    return {label for label in LABELS if guard.holds(label)}


@given(guards, guards)
def test_operators_are_those_of_sets_of_labels(a, b):
    assert meaning(a | b) == meaning(a) | meaning(b)
    assert meaning(a & b) == meaning(a) & meaning(b)
    assert meaning(a - b) == meaning(a) - meaning(b)
    assert a.implies(b) == (meaning(a) <= meaning(b))
    assert bool(a - b) == bool(meaning(a - b))


@given(guards, guards)
def test_simplifying_keeps_the_meaning_where_it_matters(guard, within):
    assert meaning(guard.simplified()) == meaning(guard)
    assert meaning(guard.simplified(within) & within) == meaning(guard & within)
    assert len(guard.simplified().terms) <= len(guard.terms)


@given(hierarchies(depth=2), st.data())
def test_edges_do_what_the_first_applicable_rule_does(callees, data):
    rules = data.draw(rule_lists(list(callees.machines)))
    machine = assemble(rules, callees.starts)
    world = Library({**callees.machines, "caller": machine})
    for state in set(machine.states) - {"accept", "reject"}:
        for label in LABELS:
            applicable = (
                (rule.target or state, rule.call)
                for rule in rules
                if rule.source in (None, state)
                and rule.when.holds(label)
                and (rule.call is None or world.starts[rule.call].holds(label))
            )
            expected = next(applicable, (state, None))
            taken = [(edge.target, edge.call) for edge in machine.outgoing[state] if world.trigger(edge).holds(label)]
            assert taken == ([] if expected == (state, None) else [expected])


def test_a_term_for_each_subset_of_events_makes_a_short_union():
    names = "abcdefghijk"
    subsets = Guard.of(*({name: name in label for name in names} for label in all_labels(names) if label))
    union = Guard() | subsets
    assert len(union.terms) == len(names) and all(union.holds(label) == bool(label) for label in all_labels(names))
