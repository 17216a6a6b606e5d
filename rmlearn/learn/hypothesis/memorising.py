"""Whether a machine that fits has learned anything, or merely lists the traces."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate, islice, pairwise
from operator import getitem
from statistics import median

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Node

HARDLY_ANY = 2
"""Of the words that need a rule, or of the steps that take it."""


def memorises(candidate: Candidate, problem: Problem) -> bool:
    """It is large for its sample, its edges each serve few words, and it takes more bits to state than it saves."""
    words = problem.sample.words
    if size(candidate) <= tuning.LARGEST_SIZE_BEYOND_SUSPICION or len(candidate) * tuning.TRACES_PER_RULE <= len(words):
        return False
    if typical_support(candidate, problem) >= max(tuning.TRACES_PER_RULE, len(words) / tuning.TRACES_PER_RULE):
        return False
    from rmlearn.learn.hypothesis.description.length import description_of

    description = description_of(problem.sample)
    return description.bits(candidate, problem) >= description.bits_without_a_machine()


def first_misjudged(candidate: Candidate, problem: Problem, budget: Budget) -> list[Word]:
    """Just enough of them to tell whether there are hardly any."""
    return list(islice(problem.misjudged(candidate, budget), HARDLY_ANY + 1))


def typical_support(candidate: Candidate, problem: Problem) -> float:
    """How many words take the median edge."""
    initial, support = problem.unfold(candidate)[0], Counter[tuple[Node, Node]]()
    for word in problem.sample.words:
        support.update(set(pairwise(accumulate(word.letters, getitem, initial=initial))))
    return median([count for (source, target), count in support.items() if source is not target] or [0])
