"""An outline made into machines, and run on a task's words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.candidates import ACCEPT, Candidate, NumberedRule
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, Objective, Rank
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.model.counters import NO_COUNTERS, Counters
from rmlearn.model.library import Library


class Invention(NamedTuple):
    """A task's machine with the new parts that it needs, callees first. Its rank counts each part once."""

    spellings: Mapping[str, Spelling]
    rank: Rank
    counters: Counters = NO_COUNTERS
    """Those that it stands behind. No other task can call it then."""

    def with_errors(self, errors: int, price: int) -> Invention:
        value = self.rank.value + price * (errors - self.rank.errors)
        return self._replace(rank=self.rank._replace(value=value, errors=errors))


def parts_of(library: Library, task: str) -> list[str]:
    """The invented machines that it calls, directly or through others of them."""
    parts = [task]
    for name in parts:
        parts += (c for c in library.machines[name].callees if library.machines[c].invented and c not in parts)
    return parts[1:]


def size_of_parts(library: Library, task: str) -> int:
    rules = (rules_of(library.machines[name], library.starts) for name in parts_of(library, task))
    return sum(rule.size for own in rules for rule in own)


def as_a_call(library: Library, task: str, sample: Sample) -> tuple[Candidate, Problem]:
    """A candidate that only calls the task. Whatever judges candidates can then judge any hierarchy."""
    callee = Callee(library, task, sample.alphabet)
    return (NumberedRule(0, 0, 0, task, ACCEPT),), Problem(sample, (callee,), False)


def errors_of(candidate: Candidate, problem: Problem, clock: Clock) -> int:
    return Problem.of(problem.sample, problem.callees, True).errors(candidate, Budget(clock))


def rank_of(
    candidate: Candidate, problem: Problem, size: int, objective: Objective, bits_saved: float, clock: Clock
) -> Rank:
    """Of a hierarchy of that size, given as a call. `bits_saved` stands in where it is too large to unfold."""
    if (errors := errors_of(candidate, problem, clock)) > problem.sample.max_wrong_traces:
        return Rank(math.inf, errors, size)
    if objective != DESCRIPTION:
        return Rank(size + objective.price * errors, errors, size)
    from rmlearn.learn.hypothesis.description.length import description_of, machine_bits

    description = description_of(problem.sample)
    episodes = description.agent(candidate, problem).bits
    if episodes == description.agent(()).bits:
        episodes -= bits_saved
    return Rank(round(machine_bits(size, description.propositions) + episodes) + objective.price * errors, errors, size)
