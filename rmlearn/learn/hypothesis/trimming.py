"""A table is one of many that fit, and some of its moves are there by chance. This drops those that no word needs."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import Candidate, members, renumbered
from rmlearn.learn.hypothesis.problem import Problem


def trimmed(candidate: Candidate, problem: Problem, budget: Budget) -> Candidate:
    """Drop rules and literals while there is work left and the candidate still fits."""
    index, since_last_cut = 0, 0
    while since_last_cut < len(candidate):
        index = (index - 1) % len(candidate)
        since_last_cut += 1
        for shorter in _cuts(candidate, index, problem):
            if budget.left <= 0:
                return renumbered(candidate)
            if problem.fits(shorter, budget):
                candidate, since_last_cut = shorter, 0
                break
    return renumbered(candidate)


def _cuts(candidate: Candidate, index: int, problem: Problem) -> Iterator[Candidate]:
    before, rule, after = candidate[:index], candidate[index], candidate[index + 1 :]
    yield before + after
    for bit in (1 << position for position in members(rule.present | rule.absent)):
        shorter = rule._replace(present=rule.present & ~bit, absent=rule.absent & ~bit)
        if shorter.present or not problem.needs_positive_literal(rule.call):
            yield (*before, shorter, *after)
