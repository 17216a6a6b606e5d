"""Cubes: parts of a formula that together are all of it. `splits.py` solves them.

A formula has a row of splitting variables, and a cube gives a value to the first few. Any variables would do for a
proof. Good ones leave two halves that are about as hard, and in which the solver has to learn little twice.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.exact.runs import Runs
from rmlearn.learn.exact.solver import Solver
from rmlearn.learn.hypothesis.problem import Problem

Cube = tuple[bool, ...]


class Part(NamedTuple):
    """A cube, within the one that a job was given."""

    cube: Cube = ()
    fixed: int = 0
    """So many of its first values are the job's, and so hold in every part that the formula will be asked about."""


WHOLE = Part()


class Splitter:
    """Confines a solver to a part. The variables are asked for only when needed, since they may bring clauses."""

    def __init__(self, solver: Solver, variables: Iterable[int]) -> None:
        self._solver, self._further = solver, iter(variables)
        self._variables: list[int] = []

    def assumptions(self, part: Part) -> list[int]:
        """Past the last variable, one half of a cube is all of it, and the other is empty."""
        self._variables += islice(self._further, max(0, len(part.cube) - len(self._variables)))
        variables = chain(self._variables, repeat(self._solver.true))
        literals = [variable if holds else -variable for variable, holds in zip(variables, part.cube, strict=False)]
        self._solver.add([literal] for literal in literals[: part.fixed])  # Unlike assumptions, they simplify.
        return literals[part.fixed :]


def stays(problem: Problem, runs: Runs) -> Iterator[int]:
    """Splitting variables for any formula: whether the early states stay on the letters that short goals hold most."""
    words = problem.sample.goals_first[: tuning.WORDS_THAT_RANK_LETTERS]
    counts = Counter(letter for word in words for letter in word.letters if not problem.ignores(letter))
    for state in runs.states:
        for letter, _ in counts.most_common(tuning.LETTERS_TO_SPLIT_ON):
            yield runs.actions_on(letter)[state].target[state]
