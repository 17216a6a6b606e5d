"""Machines that remember a cue, and act on it later.

Local search adds a state only if that alone gains. The state for one cue of many gains nothing until it has its own
endings too, each with a guard of several literals. So here the memory is a register, which holds the whole label of
the step that set it, and a decision tree tells each ending from the registers and the step's own label.
"""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate


def propose_cues(request: Request, budget: Budget) -> Iterator[Candidate]:
    # Only a task that gets this far imports numpy.
    from rmlearn.learn.heuristic.cues.decisions import Decisions
    from rmlearn.learn.heuristic.cues.search import Search
    from rmlearn.learn.heuristic.cues.unrolling import unrolled

    problem = request.problem
    decisions = Decisions(problem.sample, budget)
    for reading in Search(decisions).readings():
        candidate = unrolled(reading, decisions, problem)
        if candidate is not None and problem.tolerates(candidate, budget):
            yield candidate
