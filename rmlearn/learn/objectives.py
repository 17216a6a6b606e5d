"""The two meanings of "minimal"."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rmlearn.learn.candidates import Candidate, size, state_count
from rmlearn.learn.effort import Meter
from rmlearn.learn.induction import Ladder
from rmlearn.learn.problem import Problem
from rmlearn.learn.sample import Sample
from rmlearn.learn.table.ladder import TableLadder
from rmlearn.model.machines import ObjectiveName


class Objective(NamedTuple):
    name: ObjectiveName
    value: Callable[[Candidate], int]
    floor: Callable[[Sample], int]
    """What any machine needs, whatever it calls. A dead end may come from a callee, and then needs no state."""
    ladder: Callable[[Problem, Meter], Ladder | TableLadder]

    def rank(self, candidate: Candidate) -> tuple[int, int]:
        """Lower is better. Among machines with as few states, smaller guards win."""
        return self.value(candidate), size(candidate)


def _has_a_rule(sample: Sample) -> int:
    return int(sample.has_endings)


def _has_a_start_and_a_goal(sample: Sample) -> int:
    return 1 + bool(sample.goals)


SIZE = Objective("size", size, _has_a_rule, Ladder)
STATES = Objective("states", state_count, _has_a_start_and_a_goal, TableLadder)
OBJECTIVES = {objective.name: objective for objective in (SIZE, STATES)}
