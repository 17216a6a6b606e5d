"""State merging, for machines that are more a table than a few rules: those of languages, protocols and test suites."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate


def propose_by_merging(request: Request, budget: Budget) -> Iterator[Candidate]:
    # Only the process that runs the search imports numpy and Numba.
    from rmlearn.learn.heuristic.merging.proposing import proposals

    return proposals(request, budget)
