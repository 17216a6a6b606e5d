"""The smallest spelling of a machine's behaviour, with calls where they help.

A machine that was chosen for its description asks for more than the outcomes do. So the bound search is given near
misses too, as the machine judges them, and can then no longer leave its steps out.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from operator import getitem

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Letters, Word, in_order
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.objectives import SIZE
from rmlearn.learn.hypothesis.unfolding import OUTCOME_AT, Node
from rmlearn.model.traces import Outcome

_GOALS = 60
"""Enough to take most ways through a machine that is small enough for the bound search."""


def propose_respelt(request: Request, budget: Budget) -> Iterator[Candidate]:
    problem = request.problem.fitted_by(request.start, budget)
    initial, sample = problem.unfold(request.start)[0], problem.sample
    near_misses = {_judged(initial, near) for goal in sample.goals[:_GOALS] for near in _near_misses(initial, goal)}
    problem = replace(problem, sample=replace(sample, words=in_order([*sample.words, *near_misses])))
    if found := Prover(problem, SIZE, budget.clock).run(size(request.start), budget.left).found:
        yield found


def _near_misses(initial: Node, goal: Letters) -> Iterator[Letters]:
    """Of the steps that move the machine, each is left out, swapped with the next, and put in the next one's place."""
    nodes = list(accumulate(goal, getitem, initial=initial))
    steps = [letter for letter, before, after in zip(goal, nodes, nodes[1:], strict=False) if before is not after]
    for index in range(len(steps)):
        head, (step, *following), tail = steps[:index], steps[index : index + 2], steps[index + 2 :]
        yield from (type(goal)([*head, *middle, *tail]) for middle in (following, [*following, step], [step, step]))


def _judged(node: Node, letters: Letters) -> Word:
    for steps, letter in enumerate(letters, 1):
        if outcome := OUTCOME_AT.get(node := node[letter]):
            return Word(letters[:steps], outcome)
    return Word(letters, Outcome.INCOMPLETE)
