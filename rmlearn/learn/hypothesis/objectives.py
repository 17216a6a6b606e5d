"""What a run can minimise, and what a trace that is set aside adds to each."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import weight
from rmlearn.learn.hypothesis.candidates import REJECT, Candidate, size, state_count
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.traces import Outcome


class Rank(NamedTuple):
    """Lower is better. Where values tie, keeping traces wins, and then smaller guards."""

    value: float
    """Infinite if more traces are misjudged than may be set aside, or if it has a call that none completes."""
    errors: int
    size: int


NO_MACHINE = Rank(math.inf, 0, 0)
"""Still better than a machine that misjudges too many."""


class Objective(NamedTuple):
    name: ObjectiveName
    measure: Callable[[Candidate, Problem], int]
    price: int
    """Of a trace that is set aside: that of the least part that could have explained it."""
    least_measure: Callable[[Sample], int]

    @property
    def provable(self) -> Objective:
        """What the bound searches minimise. No bound on a description is proved, but small machines are candidates."""
        return SIZE if self.name == DESCRIPTION.name else self

    def floor(self, sample: Sample) -> int:
        """What any machine needs, whatever it calls."""
        return self.least_measure(sample) + self.price * sample.forced_errors

    def rank(self, candidate: Candidate, problem: Problem, budget: Budget) -> Rank:
        """Where nothing may be set aside, the candidate is taken to fit."""
        errors = problem.errors(candidate, budget) if problem.sample.max_wrong_traces else 0
        is_valid = errors <= problem.sample.max_wrong_traces and problem.completes_its_calls(candidate, budget)
        value = self.measure(candidate, problem) + self.price * errors if is_valid else math.inf
        return Rank(value, errors, size(candidate))


def _has_a_rule(sample: Sample) -> int:
    """Or else it sets aside all that ends, which then costs more."""
    ended = weight(word for word in sample.words if word.outcome is not Outcome.INCOMPLETE)
    return int(sample.already_set_aside + ended > sample.forced_errors)


def _has_a_start_and_a_goal(sample: Sample) -> int:
    """A dead end may come from a callee, and then needs no state."""
    return 1 + (Outcome.GOAL in sample.needed_outcomes)


def _size(candidate: Candidate, _: Problem) -> int:
    return size(candidate)


def _states(candidate: Candidate, problem: Problem) -> int:
    """See `Problem.counted_finals`."""
    return state_count(candidate) + (problem.sample.has_doomed_words and all(r.target != REJECT for r in candidate))


def _bits(candidate: Candidate, problem: Problem) -> int:
    from rmlearn.learn.hypothesis.description.length import description_of

    has_steps = any(word.letters for word in problem.sample.words)
    return round(description_of(problem.sample).bits(candidate, problem)) if has_steps else 1


SIZE = Objective("size", _size, 2, _has_a_rule)
STATES = Objective("states", _states, 1, _has_a_start_and_a_goal)
DESCRIPTION = Objective("description", _bits, 8, _has_a_rule)
"""In bits. A trace that is set aside costs those that say that it is wrong, at odds of 1 in 128, and how."""
OBJECTIVES = {objective.name: objective for objective in (SIZE, STATES, DESCRIPTION)}
