"""Setbacks by analogy. An agent avoids what is fatal or undoes its work, so traces show that in only some states.

The shortest description leaves the others out, since no trace needs their rules. This puts in the likely ones.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, REJECT, STAY, Candidate, NumberedRule, inner_states
from rmlearn.learn.hypothesis.description.agent import fitted_agent
from rmlearn.learn.hypothesis.description.length import Description, Replay

_FEW_USES = 10
"""A setback that more steps would have met shows in the traces by itself."""
_BITS_OF_DOUBT = 2
"""If the episodes get longer by more than this, they speak against the analogy."""
_LEAST_STATES_THAT_SET_BACK = 3
"""Fewer may lead to one state by chance. A dead end is no matter of chance, so there one state is enough."""
_MOST_TRIED, _MOST_RULES_DOUBTED = 20, 8
"""Of the rules that some step takes, since each needs a replay."""


def with_dangers_everywhere(rules: Candidate, description: Description) -> Candidate:
    """What is fatal in some state, and no episode survives, is fatal in all, before anything else."""
    replay, target = description.replay(rules), description.tabulate(rules)[1]
    assert replay is not None
    is_survived = (replay.choices.uses * (target != REJECT))[: inner_states(rules)].any(axis=0)
    dangers = dict.fromkeys(
        rule._replace(source=EVERYWHERE)
        for rule in rules
        if rule.target == REJECT and not is_survived[description.holds(rule)].any()
    )
    return (*dangers, *(rule for rule in rules if rule._replace(source=EVERYWHERE) not in dangers))


def with_likely_setbacks(rules: Candidate, description: Description) -> Candidate:
    """The machine must make no calls. It misjudges no more of the description's words than before.

    A rule that few steps take may only have stood in for such a setback, and then gives way to it.
    """
    best, misfits = _with_analogies(rules, description), description.misfits(rules)
    uses = description.marks(rules).sum(axis=1)
    by_use = sorted((rule for rule in rules if rule.target >= 0), key=lambda rule: uses[rules.index(rule)])
    for rule in by_use[:_MOST_RULES_DOUBTED]:
        other = _with_analogies(fewer := tuple(each for each in best if each != rule), description)
        if description.misfits(other) <= misfits:
            # The analogy wins a tie.
            best = other if description.bits(other) < description.bits(best) + (other != fewer) else best
    return best


def _with_analogies(rules: Candidate, description: Description) -> Candidate:
    replay, tried = description.replay(rules), 0
    assert replay is not None
    agent = fitted_agent(description.steps, replay.choices)
    is_telling = np.append(agent.skill, 0)[description.steps.context] > 0
    analogies = sorted(_analogies(rules, description, replay, is_telling), key=lambda each: each[1])
    bits, misfits = agent.bits, description.misfits(rules)
    for rule, uses in analogies:
        more = tuple(sorted([*rules, rule], key=lambda each: each.source))
        if not uses:
            rules = more
        elif (tried := tried + 1) <= _MOST_TRIED and description.misfits(more) <= misfits:
            rules = more if description.agent(more).bits <= bits + _BITS_OF_DOUBT else rules
    return rules


def _analogies(
    rules: Candidate, description: Description, replay: Replay, is_telling: Array
) -> Iterator[tuple[NumberedRule, int]]:
    """Each new rule, with how many steps would take it. Only symbols that `is_telling` show what the agent knows.

    Some states have setbacks to one place. A guard is theirs if none of them is seen to ignore it, as every key of a
    lock is either right or wrong. It then leads there too from each state that waits for such a guard.
    """
    own = [rule for rule in rules if rule.source != EVERYWHERE and rule.target != STAY]
    holds = {rule[1:3]: description.holds(rule) for rule in own}
    uses, is_idle, distance = replay.choices.uses * is_telling, replay.choices.is_idle, replay.distance
    setbacks = [r for r in own if r.target == REJECT or (r.target >= 0 and distance[r.target] > distance[r.source])]
    for target in sorted({rule.target for rule in setbacks}):
        states = sorted({rule.source for rule in setbacks if rule.target == target})
        if target != REJECT and len(states) < _LEAST_STATES_THAT_SET_BACK:
            continue
        shown = {rule[1:3] for rule in setbacks if rule.target == target}
        ends = [rule for rule in own if rule.target < 0 or target != REJECT]
        alike = sorted({rule.source for rule in ends if rule[1:3] in shown} - {target})
        guards = {rule[1:3] for rule in ends if rule.source in alike}
        guards = {guard for guard in guards if _ignored(holds[guard], uses[alike], is_idle[alike]).max() < _FEW_USES}
        for state in sorted({rule.source for rule in ends if rule[1:3] in guards} - {target}):
            if target != REJECT and distance[state] >= distance[target]:
                continue
            ignored = {g: int(_ignored(holds[g], uses[state], is_idle[state])) for g in sorted(guards)}
            for guard in ignored if max(ignored.values()) < _FEW_USES else ():
                if is_idle[state, holds[guard]].any():
                    count = _ignored(holds[guard], replay.choices.uses[state], is_idle[state])
                    yield NumberedRule(state, *guard, None, target), int(count)


def _ignored(holds: Array, uses: Array, is_idle: Array) -> Array:
    return np.asarray((uses * is_idle * holds).sum(axis=-1))
