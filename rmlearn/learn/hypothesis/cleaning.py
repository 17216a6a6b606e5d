"""What every candidate is rid of before it is written, whichever search found it."""

from __future__ import annotations

from contextlib import suppress

from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import number_of
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.twins import first_alike


def cleaned(candidate: Candidate, data: TaskData, problem: Problem) -> Candidate:
    """It behaves as the candidate does on every label that was seen, and is no larger."""
    seen = [data.sample.masks[letter] for letter in data.sample.letters_seen]
    candidate = tuple(_without_planted_literals(rule, seen) for rule in candidate)
    starts = {callee.name: callee.start for callee in problem.callees}
    with suppress(GuardTooLarge):
        alike = first_alike(spelling_of(candidate, data).machine(starts), starts)
        if twins := {number_of(state): number_of(first) for state, first in alike.items() if state != first}:
            return renumbered(tuple(rule._replace(target=twins.get(rule.target, rule.target)) for rule in candidate))
    return candidate


def _without_planted_literals(rule: NumberedRule, seen: list[int]) -> NumberedRule:
    """A literal that holds wherever the rest of its guard does would only make it seem to ignore empty steps."""
    wider = rule._replace(present=0)
    return wider if all(rule.holds(mask) for mask in seen if wider.holds(mask)) else rule
