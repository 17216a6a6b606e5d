"""States that no labels of the words tell apart. The search keeps such a twin only to give a habit room."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from rmlearn.learn.data.arrays import OUTCOMES
from rmlearn.learn.hypothesis.candidates import STAY, Candidate, renumbered
from rmlearn.learn.hypothesis.description.length import Description
from rmlearn.model.minimising import Behaviour, representatives


def without_twins(rules: Candidate, description: Description) -> Candidate:
    """The machine must make no calls."""
    if (first := _first_alike(rules, description)) == list(range(len(first))):
        return rules
    moved = (rule._replace(target=first[rule.target]) if rule.target >= 0 else rule for rule in rules)
    rules = renumbered(tuple(rule._replace(target=STAY) if rule.target == rule.source else rule for rule in moved))
    table, misfits = description.tabulate(rules)[1], description.misfits(rules)
    for stay in [rule for rule in rules if rule.target == STAY]:
        fewer = tuple(rule for rule in rules if rule != stay)
        if np.array_equal(description.tabulate(fewer)[1], table) and description.misfits(fewer) <= misfits:
            rules = fewer
    return rules


def _first_alike(rules: Candidate, description: Description) -> list[int]:
    """By state, the first that pays and ends as it does, whatever follows."""
    (rule_at, target), marks, steps = description.tabulate(rules), description.marks(rules), description.steps
    usual = np.bincount(steps.mark[steps.symbol] // OUTCOMES).argmax()
    paid = np.append(np.where(marks.any(axis=1), marks.argmax(axis=1) // OUTCOMES, usual), usual)[rule_at]
    shown, onward = np.hstack([paid, np.minimum(target, STAY)]), dict(enumerate(description.onward(target).tolist()))

    def behaviour(block: Mapping[int, int], state: int) -> Behaviour:
        return (shown[state].tobytes(), *map(block.__getitem__, onward[state])), {}

    return list(representatives(onward, (), behaviour).values())
