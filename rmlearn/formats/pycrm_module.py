"""A Python module with a reward machine for pycrm, which is the package pyrewardmachines.

That package rewrites each formula with regular expressions and executes it. So formulas hold only identifiers that we
make, and names appear only as string literals. Its formulas test a counter only for zero, so with counters the
module's own `transition` applies the effects and comparisons.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.counters_code import COUNTERS_CLASS, counters_expression
from rmlearn.formats.legends import CountingLegend
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine

_RESERVED = {"AND", "OR", "NOT", "Z", "NZ"}
"""Its connectives, and its tests of a counter."""

_MODULE = '''\
"""A reward machine for pycrm (pip install pyrewardmachines), exported by rmlearn.

Give Machine() to a CrossProduct, with a labelling function that returns members of Event.
Event("a proposition") is the member for that name.
"""

from enum import Enum

from pycrm.automaton import {base}

LEGEND = {legend!r}


class Event(Enum):
{events}


# pycrm has one terminal state.
GOAL = DEAD_END = -1

# State: [(formula, next state, reward)]. The first formula that holds wins, and the empty one always holds.
RULES = {{
{rules}
}}


{machine}'''

_MACHINE = """\
class Machine(RewardMachine):
    def __init__(self):
        super().__init__(env_prop_enum=Event)

    @property
    def u_0(self):
        return {initial}

    def _get_state_transition_function(self):
        return {{state: {{formula: target for formula, target, _ in rules}} for state, rules in RULES.items()}}

    def _get_reward_transition_function(self):
        return {{state: {{formula: reward for formula, _, reward in rules}} for state, rules in RULES.items()}}
"""

_COUNTING_MACHINE = '''\
{counters_class}

COUNTERS = {counters}


class Machine(CountingRewardMachine):
    """The counters are pycrm's own, in the order of COUNTERS.maxima.

    Its formulas test them only for zero, and add only constants. So `transition` applies the effects, and gives the
    formulas each comparison that holds as one more Event. Your labelling function need not return those.
    """

    u_0, c_0 = {initial}, (0,) * len(COUNTERS.maxima)
    CONFIGURATIONS_TO_SAMPLE = 64

    def __init__(self):
        super().__init__(env_prop_enum=Event)
        self.met = {{self.c_0: None}}

    def transition(self, u, c, props):
        c = tuple(map(int, c))
        self.met.pop(c, None)
        self.met[c] = None
        if len(self.met) > self.CONFIGURATIONS_TO_SAMPLE:
            del self.met[next(iter(self.met))]
        label, values = COUNTERS.step(dict(zip(COUNTERS.maxima, c)), {{event.value for event in props}})
        state, _, reward = super().transition(u, c, set(map(Event, label)))
        return state, tuple(values.values()), reward

    def sample_counter_configurations(self):
        """For counterfactual experience: those that were met last, the present one among them."""
        return list(self.met)

    def _table(self, entry):
        return {{state: {{rule[0] + " / (-)": entry(*rule[1:]) for rule in rules}} for state, rules in RULES.items()}}

    def _get_state_transition_function(self):
        return self._table(lambda target, reward: target)

    def _get_counter_transition_function(self):
        return self._table(lambda target, reward: self.c_0)

    def _get_reward_transition_function(self):
        return self._table(lambda target, reward: reward)
'''


class _Legend(CountingLegend):
    states: tuple[str, ...] = ()


def to_pycrm(flat: Library) -> str:
    machine, members = flat.machines[flat.task()], members_for([*flat.propositions, *flat.counters.comparisons])
    inner = tuple(state for state in machine.states if state not in (machine.accepting, machine.rejecting))
    text = _MODULE.format(
        base="CountingRewardMachine" if flat.counters else "RewardMachine",
        legend=_Legend.of(flat, states=inner).document(),
        events="\n".join(f"    {member} = {str(name)!r}" for name, member in members.items()) or "    pass",
        rules="\n".join(_rules(machine, inner, members)),
        machine=(_COUNTING_MACHINE if flat.counters else _MACHINE).format(
            initial=inner.index(machine.initial),
            counters_class=COUNTERS_CLASS,
            counters="\n".join(counters_expression(flat.counters)),
        ),
    )
    limits.check_export(len(text))
    return text


def members_for(names: Sequence[str]) -> dict[str, str]:
    """
    >>> list(members_for(["key", "Key", "on(a,b)", "or", "2", "?"]).values())
    ['KEY', 'KEY_2', 'ON_A_B', 'P_OR', 'P_2', 'P_']
    """
    taken: dict[str, str] = {}
    copies: dict[str, int] = {}
    for name in names:
        stem = "_".join(re.findall("[A-Z0-9]+", name.upper()))
        member = stem = stem if stem[:1].isalpha() and stem not in _RESERVED else f"P_{stem}"
        while member in taken:
            copies[stem] = copies.get(stem, 1) + 1
            member = f"{stem}_{copies[stem]}"
        taken[member] = name
    return {name: member for member, name in taken.items()}


def _rules(machine: Machine, inner: Sequence[str], members: Mapping[str, str]) -> Iterator[str]:
    targets = {machine.accepting: "GOAL", machine.rejecting: "DEAD_END"} | {s: str(n) for n, s in enumerate(inner)}
    for state in inner:
        edges = (edge for edge in machine.outgoing[state] if edge.guard)
        rules = {_formula(edge.guard, members): (edge.target, machine.reward_of(edge)) for edge in edges}
        rules.setdefault("", (state, float(machine.idle_reward)))  # Where no rule applies, pycrm raises an error.
        yield f"    {targets[state]}: ["
        yield from (f"        ({text!r}, {targets[target]}, {reward!r})," for text, (target, reward) in rules.items())
        yield "    ],"


def _formula(guard: Guard, members: Mapping[str, str]) -> str:
    terms = [
        " and ".join(("" if value else "not ") + members[name] for name, value in term.literals.items())
        for term in guard.terms
    ]
    return " or ".join(terms) if all(terms) else ""
