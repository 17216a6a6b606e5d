"""Local search by simulated annealing, compiled with Numba."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate


def propose_by_annealing(request: Request, budget: Budget) -> Iterator[Candidate]:
    from rmlearn.learn.heuristic.annealing.search import search  # Only the process that runs it imports Numba.

    return search(request, budget)
