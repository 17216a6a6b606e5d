"""Cube and conquer: one bound as many smaller proofs, each of which any worker can take.

To refute every cube is to refute the bound:

1. A cube is only ever dropped because it is refuted, or replaced by its two halves. So every assignment lies in a
   cube that is open or refuted.
2. All cubes are solved on the same formula, apart from clauses that exclude only machines that do not fit. That needs
   care, since the formula numbers a machine's states as certain words visit them. If those words differed, each cube
   could leave the machine to another. So they are fixed at the split, and later counterexamples number no states.
3. If a machine within the bound fits, that formula has a model that fits. It lies in some cube, which nothing refutes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Stopped
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.counterexamples import Counterexamples
from rmlearn.learn.exact.cubes import WHOLE, Cube, Part
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.hypothesis.candidates import Candidate


@runtime_checkable
class Divisible(Protocol):
    """A bound search that can look at one cube at a time."""

    budget: Budget
    counterexamples: Counterexamples

    def next_bound(self, limit: float) -> int:
        """The value up to which its next step looks."""

    def find(self, bound: int, part: Part = WHOLE) -> Candidate | None:
        """A fitting candidate of up to that value in the part, or None if there is none."""

    def release_solver(self) -> None: ...


AnySearch = TypeVar("AnySearch", bound=Divisible)


class Progress(NamedTuple):
    """What came of one cube."""

    open_cubes: list[Cube]
    """The parts of it that are not refuted."""
    found: Candidate | None
    counterexamples: list[Word]
    work: int
    is_too_large: bool


class Split(NamedTuple):
    """A bound whose proof is under way."""

    bound: int
    open_cubes: list[Cube]
    """The largest first, so that the workers of a round end at about the same time."""
    work_per_cube: float

    @classmethod
    def of(cls, search: Divisible, bound: int, work: float) -> Split:
        """Each halving adds some work, so a proof that should take four times the work gets twice the cubes."""
        depth = 1 + round(math.log(max(1, work / tuning.WORK_FOR_TWO_CUBES), 4))
        # A state that stays leaves a rule to spend elsewhere, so those cubes are harder, and go first.
        cubes = list(product([True, False], repeat=min(depth, tuning.DEEPEST_FIRST_SPLIT)))
        search.counterexamples.numbering = len(search.counterexamples.words)
        return cls(bound, cubes, tuning.ROOM_FOR_A_CUBE * work / len(cubes))

    def searches(self, search: Divisible, work: float) -> dict[Cube, Callable[[], Progress]]:
        """Of as many open cubes as should take that work."""
        cubes = self.open_cubes[: math.ceil(work / self.work_per_cube)]
        return {
            cube: partial(_conquer, search, self.bound, cube, min(self.work_per_cube, work), work) for cube in cubes
        }

    def after(self, progress: Mapping[Cube, Progress]) -> Split:
        parts = (progress[cube].open_cubes if cube in progress else [cube] for cube in self.open_cubes)
        return self._replace(open_cubes=sorted(chain.from_iterable(parts), key=len))


def detached(search: AnySearch) -> AnySearch:
    """A copy with no solver, that has spent nothing, and that cannot change the original."""
    other = copy(search)
    other.release_solver()
    other.budget = Budget(search.budget.clock)
    other.counterexamples = replace(search.counterexamples, words=list(search.counterexamples.words))
    return other


def _conquer(search: Divisible, bound: int, cube: Cube, work: float, of_the_round: float) -> Progress:
    """A cube that takes more than that work is halved in the same solver, so that only one part is left unfinished.

    Rounds grow, so in the end a job gets past its first part even if building the formula takes longer than that.
    """
    search = detached(search)  # Jobs may share a process.
    left, found, is_too_large, budget = [cube], None, False, search.budget
    usual = work * tuning.MOST_PARTS_PER_JOB
    most_work = max(usual, of_the_round)
    try:
        with suppress(Stopped):
            while left and found is None and budget.spent < most_work:
                with budget.allowing(work):
                    if (found := search.find(bound, Part(left[-1], len(cube)))) is None:
                        left.pop()
                        most_work = min(most_work, max(usual, 2 * budget.spent))
                    continue
                left[-1:] = [(*left[-1], False), (*left[-1], True)]
    except TooLarge:
        is_too_large = True
    return Progress(left, found, search.counterexamples.words, budget.spent, is_too_large)
