"""Dead ends by analogy. An agent avoids what is fatal, so traces show only some of the states in which it is.

The shortest description leaves the others out, since no trace needs their rules. This puts in the likely ones.
"""

from __future__ import annotations

from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    Candidate,
    NumberedRule,
)
from rmlearn.learn.hypothesis.description.length import Description, literals


def with_likely_dead_ends(rules: Candidate, description: Description) -> Candidate:
    """A guard that a state never met is fatal there, if it always ended the episode in states with like dangers.

    States have like dangers if one guard is fatal in both. No trace takes a new rule, so the machine fits as before.
    """
    target, uses = description.table_and_uses(rules)
    goes_on = (target != ACCEPT) & (target != REJECT)
    fatal_in: dict[NumberedRule, set[int]] = {}
    for rule in rules:
        if rule.target == REJECT and rule.source != EVERYWHERE:
            fatal_in.setdefault(rule._replace(source=EVERYWHERE), set()).add(rule.source)
    added = []
    for state in sorted({state for states in fatal_in.values() for state in states}):
        alike = sorted({other for states in fatal_in.values() if state in states for other in states})
        for guard, states in fatal_in.items():
            holds = description.steps.holds[literals(guard)].all(axis=0)
            met = (uses > 0) & holds
            always_ends = not (met & goes_on)[alike].any()
            if always_ends and states.intersection(alike) and not met[state].any() and goes_on[state, holds].any():
                added.append(guard._replace(source=state))
    return tuple(sorted([*rules, *added], key=lambda rule: rule.source))
