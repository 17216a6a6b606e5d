"""Choosing among machines of one size that all fit: the traces cannot tell them apart, so a prior has to."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, REJECT, Candidate, negations, size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import DEAD_END, GOAL, Node


def ranked(candidates: Sequence[Candidate], problem: Problem, budget: Budget, seed: int) -> list[Candidate]:
    """Best first. The seed decides among those that nothing else separates."""
    distinct = sorted(set(candidates), key=repr)
    random.Random(seed).shuffle(distinct)
    if len(distinct) == 1:
        return distinct
    return sorted(
        distinct,
        key=lambda candidate: (
            size(candidate),
            negations(candidate),
            _chance_of_goal(problem, candidate, budget),
            sum(rule.call is not None for rule in candidate),
            # What is fatal tends to be fatal everywhere and whatever else holds. Progress belongs to a state.
            sum((rule.source == EVERYWHERE) != (rule.target == REJECT) for rule in candidate),
            sum(index for index, rule in enumerate(candidate) if rule.target == REJECT),
        ),
    )


def _chance_of_goal(problem: Problem, candidate: Candidate, budget: Budget) -> float:
    """On labels drawn at their observed frequencies, within the steps that a typical goal took.

    The harder a machine is to satisfy by luck, the less of a coincidence it is that the goals in the traces did.
    """
    goals = problem.sample.goals
    horizon = min(len(goals[len(goals) // 2]), tuning.LONGEST_HORIZON_FOR_TIES) if goals else 0
    frequencies = [(letter, share) for letter, share in enumerate(problem.sample.frequencies) if share]
    moves: dict[Node, dict[Node, float]] = {GOAL: {GOAL: 1}, DEAD_END: {}}
    chances = {problem.unfold(candidate)[0]: 1.0}
    for _ in range(horizon):
        budget.charge(len(chances) * 5)
        after: dict[Node, float] = defaultdict(float)
        for node, chance in chances.items():
            if node not in moves:
                budget.charge(len(frequencies) * 10)
                moves[node] = {}
                for letter, share in frequencies:
                    moves[node][node[letter]] = moves[node].get(node[letter], 0) + share
            for successor, share in moves[node].items():
                after[successor] += chance * share
        chances = after
    # Rounded, so that equivalent machines tie whatever the order of the sums.
    return float(f"{chances.get(GOAL, 0):.7e}")
