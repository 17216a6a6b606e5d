"""The seam for searches that only propose machines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import Objective
from rmlearn.learn.hypothesis.problem import Problem


class Request(NamedTuple):
    problem: Problem
    objective: Objective
    limit: float
    """Only a candidate of a lower value is of use."""
    start: Candidate = ()
    """A machine to begin from, which need not fit."""
    seed: int = 0
    attempt: int = 0
    """How many attempts this proposer has had at the task, so that each can differ from those before."""


class Proposer(Protocol):
    def __call__(self, request: Request, budget: Budget) -> Iterator[Candidate]:
        """Yield ever better candidates that fit, charging the budget and checking it now and then.

        It must be a module's function, so that it can be pickled, and depend on nothing but the request.
        """


def best_proposal(proposer: Proposer, request: Request, work: float, clock: Clock) -> Candidate | None:
    """The last candidate that it yields before it ends, its work runs out, or the run is stopped."""
    best, budget = None, Budget(clock)
    with suppress(Stopped), budget.allowing(work):
        for candidate in proposer(request, budget):
            best = candidate
    return best
