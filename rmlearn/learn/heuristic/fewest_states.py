"""Where words are dense, the machine with the fewest states is by far the easier to find, and it bounds the size."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rmlearn.learn.budget import Budget
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import STATES


def propose_fewest_states(request: Request, budget: Budget) -> Iterator[Candidate]:
    if found := Prover(request.problem, STATES, budget.clock).run(math.inf, budget.left).found:
        yield found
