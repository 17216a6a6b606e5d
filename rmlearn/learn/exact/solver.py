"""The SAT solvers, metered.

Most formulas are solved many times over with a few clauses added, in milliseconds, and there MiniSat is the fastest.
On proofs that take seconds or more, CaDiCaL's inprocessing pays for itself several times over.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, count, islice

from pysat.card import ITotalizer
from pysat.solvers import Cadical153, MinisatGH

from rmlearn.learn.budget import SECOND, Budget

Clause = Sequence[int]
Clauses = Iterator[Clause]

MAX_CLAUSES = 20_000_000
"""Keeps a formula within about a gibibyte."""

_WORK_PER_CLAUSE = 6
_CLAUSES_THAT_DOUBLE_THE_COST = 200_000
"""A formula that outgrows the processor's caches propagates more slowly."""
_CLAUSES_BETWEEN_CLOCK_CHECKS = 20_000
_WORK_BETWEEN_CLOCK_CHECKS = SECOND // 10


class TooLarge(Exception):
    """The formula has outgrown MAX_CLAUSES, and is of no further use."""


class Solver:
    def __init__(self, budget: Budget, for_long_proof: bool = False) -> None:
        self.budget = budget
        self._sat = Cadical153() if for_long_proof else MinisatGH()
        self._numbers = count(1)
        self._clauses = 0
        self._propagations = 0
        self.true = self.variable()
        self.add([[self.true]])

    def variable(self) -> int:
        return next(self._numbers)

    def variables(self, how_many: int) -> list[int]:
        return list(islice(self._numbers, how_many))

    def add(self, clauses: Iterable[Clause]) -> None:
        adding = map(self._sat.add_clause, clauses)
        while added := len(list(islice(adding, _CLAUSES_BETWEEN_CLOCK_CHECKS))):
            self._clauses += added
            self.budget.charge(added * _WORK_PER_CLAUSE)
            if self._clauses > MAX_CLAUSES:
                raise TooLarge

    def counter(self, literals: Sequence[int], up_to: int) -> list[int]:
        """A totalizer: entry n of the result, for n from 0 to `up_to`, holds if more than n literals do."""
        more_than: list[int] = []
        if literals:
            top = self.variable()
            with ITotalizer(literals, ubound=up_to, top_id=top) as totalizer:
                self._numbers = count(max(top, totalizer.top_id) + 1)
                self.add(totalizer.cnf.clauses)
                more_than += totalizer.rhs
        return (more_than + [-self.true] * (up_to + 1))[: up_to + 1]

    def solve(self, assumptions: Sequence[int] = ()) -> list[int] | None:
        """A model, in which entry v is positive if variable v holds, or None if there is none."""
        while True:
            self.budget.check()
            cost = min(1 + self._clauses / _CLAUSES_THAT_DOUBLE_THE_COST, 4)
            self._limit_next_slice(int(min(self.budget.left, _WORK_BETWEEN_CLOCK_CHECKS) / cost) + 1)
            answer = self._sat.solve_limited(assumptions, expect_interrupt=True)  # MiniSat then releases the GIL.
            before, self._propagations = self._propagations, self._sat.accum_stats()["propagations"]
            self.budget.charge(int((self._propagations - before) * cost) + 1)
            if answer is not None:
                return [0, *self._sat.get_model()] if answer else None

    def _limit_next_slice(self, propagations: int) -> None:
        if isinstance(self._sat, MinisatGH):
            self._sat.prop_budget(propagations)
        else:  # CaDiCaL counts only conflicts.
            per_conflict = (self._propagations + self._clauses) / (self._sat.accum_stats()["conflicts"] + 100)
            self._sat.conf_budget(int(propagations / (per_conflict + 1)) + 20)


def at_most_one(literals: Iterable[int]) -> Clauses:
    return combinations([-literal for literal in literals], 2)


def exactly_one(literals: Iterable[int]) -> Clauses:
    options = list(literals)
    yield options
    yield from at_most_one(options)
