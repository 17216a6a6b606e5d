"""The search for the shortest description, which also finds small machines of hundreds of states. It makes no calls."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate, renumbered
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import without_calls

_WORDS_ADDED_AT_ONCE = 200
"""Of a large sample, where a machine that fits the working words misjudges others."""


def propose_by_description(request: Request, budget: Budget) -> Iterator[Candidate]:
    # Only the process that runs the search imports Numba.
    from rmlearn.learn.heuristic.description import kernel
    from rmlearn.learn.heuristic.description.search import Search
    from rmlearn.learn.hypothesis.description.length import Description, spread

    problem = Problem(request.problem.sample, (), request.problem.ignores_empty_steps)
    sample, start = problem.sample, without_calls(request.start, request.problem, budget) or ()
    price = DESCRIPTION.price if sample.max_wrong_traces else math.inf
    words, new = [], spread(sample) if sample.propositions else []
    while new and budget.left > 0:
        words += [*new, *(word.with_removed_steps() for word in new if word.removed)]
        description, new = Description(words, sample, problem.ignores_empty_steps, kernel.walk), []
        search = Search(description, budget, request.seed + request.attempt, request.objective == DESCRIPTION, price)
        for candidate in search.machines(start):
            if problem.tolerates(start := renumbered(candidate), budget):
                yield start
            elif not sample.max_wrong_traces:
                misjudged = problem.misjudged(start, budget)
                if new := [
                    word for word in islice(misjudged, _WORDS_ADDED_AT_ONCE) if word.letters and word not in words
                ]:
                    break
