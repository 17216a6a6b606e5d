"""The safe side. A machine is to pay for no way that lacks something which every recorded success had.

An agent that is trained on it would find that way, and no trace says that it works.
"""

from __future__ import annotations

from functools import reduce
from operator import or_

import numpy as np

from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    STAY,
    Candidate,
    NumberedRule,
    inner_states,
    renumbered,
)
from rmlearn.learn.hypothesis.description.length import Description, Replay
from rmlearn.learn.hypothesis.description.successes import Successes
from rmlearn.learn.hypothesis.description.twins import without_twins

_MOST_RULES_ADDED = 400
"""Each landmark can triple the rules. A machine that lacks so many is no match for one that was found with them."""


def with_narrow_guards(rules: Candidate, description: Description) -> Candidate:
    """A rule that leads on at nearly anything waits instead for what every success showed there, if that fits too."""
    if not (wide := [n for n, rule in enumerate(rules) if not rule.present and rule.target not in (STAY, REJECT)]):
        return rules
    steps, misfits = description.steps, description.misfits(rules)
    is_in_a_success = np.logical_or.reduceat(steps.is_prize[steps.mark][steps.symbol], steps.bounds[:-1])
    for index in wide:
        taken = is_in_a_success[description.labels.word] & (description.rules_taken(rules) == index)
        shared = description.labels.present[:, description.labels.letter[taken]].all(axis=1) & taken.any()
        for proposition in np.flatnonzero(shared).tolist():
            narrow = (*rules[:index], rules[index]._replace(present=1 << proposition, absent=0), *rules[index + 1 :])
            if description.misfits(narrow) <= misfits:
                rules = narrow
                break
    return rules


def without_bypasses(rules: Candidate, description: Description) -> Candidate:
    """The machine must make no calls. It judges the description's words as before."""
    steps = reduce(or_, (rule.present for rule in rules if rule.target not in (STAY, REJECT)), 0)
    safer, required = rules, set[int]()
    while replay := description.replay(safer):
        if not (bypassed := set(bypassed_landmarks(description, replay, steps)) - required):
            break
        required.add(min(bypassed))
        if len(safer := _requiring(min(bypassed), safer, description)) > len(rules) + _MOST_RULES_ADDED:
            return rules
    return safer


SAFEGUARDS = without_twins, with_narrow_guards, without_bypasses
"""What every description goes through, in this order, before it is ranked."""


def bypassed_landmarks(description: Description, replay: Replay, known_steps: int = 0) -> list[int]:
    """It takes a surprise to tell a landmark from chance, except for the propositions in the mask `known_steps`."""
    successes = Successes(description, replay)
    if not (skipped := [each for each in successes.landmarks(0) if _has_a_way_without(each, description, replay)]):
        return []
    surprising = successes.landmarks()
    return [each for each in skipped if each in surprising or known_steps >> each & 1]


def _has_a_way_without(proposition: int, description: Description, replay: Replay) -> bool:
    lacks, states = ~description.labels.present[proposition, description.steps.letter], [0]
    for state in states:
        states += sorted(set(replay.target[state, lacks].tolist()).difference(states))
    return bool(replay.is_prize[np.ix_(states, lacks)].any())


def _requiring(proposition: int, rules: Candidate, description: Description) -> Candidate:
    """It starts in a copy of itself that pays no prize, and leaves that once the proposition has held."""
    bit, states, prizes = 1 << proposition, inner_states(rules), description.prizes(rules)
    new = []
    for state in range(states):
        listed = [(rule, wins) for rule, wins in zip(rules, prizes, strict=True) if rule.source in (EVERYWHERE, state)]
        # The copies take the first numbers, since state 0 is the initial one.
        moved = [rule._replace(source=state, target=_after(rule, state, states)) for rule, _ in listed]
        new += [rule._replace(present=rule.present | bit) for rule in moved if not rule.absent & bit]
        new.append(NumberedRule(state, bit, 0, None, state + states))
        new += [rule._replace(source=state) for rule, wins in listed if not wins and rule.target != ACCEPT]
        new += [rule._replace(source=state + states) for rule in moved]
    looped = (rule._replace(target=STAY) if rule.target == rule.source else rule for rule in new)
    return renumbered(description.applying(tuple(sorted(looped, key=lambda rule: rule.source))))


def _after(rule: NumberedRule, state: int, states: int) -> int:
    return rule.target if rule.target < STAY else states + (state if rule.target == STAY else rule.target)
