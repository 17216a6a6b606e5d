"""The two meanings of "minimal"."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from rmlearn.learn.candidates import Candidate, size, state_count
from rmlearn.learn.effort import Meter
from rmlearn.learn.induction import Ladder
from rmlearn.learn.problem import Problem
from rmlearn.learn.table.ladder import TableLadder

ObjectiveName = Literal["size", "states"]


class Objective(NamedTuple):
    name: ObjectiveName
    value: Callable[[Candidate], int]
    ladder: Callable[[Problem, Meter], Ladder | TableLadder]

    def rank(self, candidate: Candidate) -> tuple[int, int]:
        """Lower is better. Among machines with as few states, smaller guards win."""
        return self.value(candidate), size(candidate)


SIZE = Objective("size", size, Ladder)
STATES = Objective("states", state_count, TableLadder)
OBJECTIVES = {objective.name: objective for objective in (SIZE, STATES)}
