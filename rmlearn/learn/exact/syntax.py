"""The seam between the two ways to spell rules as SAT variables, and the choice between them."""

from __future__ import annotations

from itertools import chain
from typing import Protocol

from rmlearn.learn.exact.actions import Actions
from rmlearn.learn.exact.cubes import Splitter, stays
from rmlearn.learn.exact.pruning import prune
from rmlearn.learn.exact.rule_table import RuleTable
from rmlearn.learn.exact.runs import Runs
from rmlearn.learn.exact.slots import Slots
from rmlearn.learn.exact.solver import Solver
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.problem import Problem


class Syntax(Protocol):
    size: int
    states: range
    larger_than: list[int]
    """For each size up to its own, a variable that holds if the machine is larger."""
    negative_literals: list[int]

    def read(self, model: list[int]) -> Candidate: ...

    def exclude(self, model: list[int], with_extensions: bool = False) -> None: ...


def machines_up_to(size: int, problem: Problem, solver: Solver) -> tuple[Syntax, Runs, Splitter]:
    """With no word added yet. If any machine of up to that size fits, a smallest one is among them."""
    if RuleTable.suits(problem):
        table = RuleTable(solver, problem, size)
        runs = Runs(solver, problem, table.states, table.actions_on)
        return table, runs, Splitter(solver, stays(problem, runs))
    slots = Slots(solver, problem, size)
    prune(slots)
    runs = Runs(solver, problem, slots.states, Actions(slots).on)
    return slots, runs, Splitter(solver, chain(slots.splitting_variables, stays(problem, runs)))
