"""The compiled annealer seen from Python: rules in and out, and short slices that are charged to a budget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.description import kernel
from rmlearn.learn.heuristic.description.hints import hints
from rmlearn.learn.heuristic.description.kernel import GUARD, Run, Score, Scratch
from rmlearn.learn.hypothesis.candidates import (
    STAY,
    Candidate,
    NumberedRule,
)
from rmlearn.learn.hypothesis.description.length import literals
from rmlearn.learn.hypothesis.description.steps import OUTCOMES, Array, Steps

_GROWING_MOVES = {kernel.ADD: 3, kernel.REMEMBER: 5, kernel.INSERT: 3, kernel.UNROLL: 1, kernel.COMMUTE: 1}
_MENDING_MOVES = {kernel.DELETE: 1, kernel.REGUARD: 1, kernel.RETARGET: 1, kernel.SKIP: 1}
_CYCLE_MOVES = {kernel.RETARGET: 2, kernel.SHARE: 1, kernel.SPREAD: 1, kernel.MERGE: 1, kernel.ZIP: 2}
"""Each move with how often it is drawn. The last kind can make a cycle."""
_CONJUNCTION_MOVES = {kernel.EDIT: 4, kernel.FORK: 2}
"""For labels with several propositions."""

_FEWEST_LITERALS = 6
"""A rule has room for so many, or for one more than the longest guard so far."""
_WORK_PER_UNIT = 70
"""Of the kernel's work, to a unit of the budget."""
_SHORTEST_SLICE, _LONGEST_SLICE = 2_000_000, 40_000_000
"""In the kernel's work: long enough to outweigh the call, and short enough to stop promptly."""


class Phase(NamedTuple):
    """One stretch of annealing. Prices and temperatures are relative to what the code charges for a unit of size."""

    price: float = 1.0
    temperature: float = 0.3
    per_error: float = 0.0
    """In nats."""
    is_exploring: bool = False
    """See `Score`."""
    is_forward: bool = False
    """Make no cycles."""
    patience: int = 100
    """It ends after so many moves per rule without a gain."""


class Annealer:
    def __init__(self, rng: np.random.Generator, budget: Budget) -> None:
        self._rng, self._budget = rng, budget
        self.spent = 0
        """In units of the budget."""

    def charge(self, work: int) -> None:
        self.spent += work // _WORK_PER_UNIT
        self._budget.charge(work // _WORK_PER_UNIT)

    def run(self, steps: Steps, rules: Candidate, score: Score, phase: Phase) -> Candidate:
        """In the result no rule accepts or rejects yet."""
        rows, moves = _rows(rules), _moves(steps, phase)
        count, states = len(rows), 1 + int(rows[:, :GUARD].max(initial=0))
        hinted, work_on_hints = rows[:0], 0
        temperature, best, idle = phase.temperature * score.per_size, math.inf, 0
        # Even a machine with no rules has the moves of a few to try.
        while idle < phase.patience * (count + 10) and self._budget.left > 0:
            rows = np.vstack([rows[:count], _zeros(4 * (count + states) + 64, rows.shape[1])])
            run, kept, scratch = _workspace(steps, rows, 6 * states + 32)
            seed = int(self._rng.integers(2**31))
            work = min(_LONGEST_SLICE, max(_SHORTEST_SLICE + 200 * len(steps.symbol), 4 * work_on_hints))
            count, states, total, made, work = kernel.anneal(
                steps, score, rows, count, states, hinted, moves, phase.is_forward, temperature, seed, work,
                run, kept, scratch,
            )  # fmt: skip
            if not phase.is_forward:
                hinted, work_on_hints = hints(steps, kept, states, rows.shape[1])
            self.charge(work + work_on_hints)
            best, idle = (total, 0) if total < best - score.per_size else (best, idle + made)
        return tuple(sorted(map(_rule, rows[:count].tolist()), key=lambda rule: rule.source))


def _moves(steps: Steps, phase: Phase) -> Array:
    weights = _GROWING_MOVES | _MENDING_MOVES | ({} if phase.is_forward else _CYCLE_MOVES)
    if phase.is_exploring:  # A rule for every state overrides all others, and so would stand in the way of growth.
        weights[kernel.SHARE] = 0
    weights |= _CONJUNCTION_MOVES if steps.has_conjunctions else {kernel.EDIT: int(not steps.ignores_empty_steps)}
    return np.repeat(list(weights), list(weights.values()))


def _rows(rules: Candidate) -> Array:
    guards = [literals(rule) for rule in rules]
    rows = _zeros(len(rules), GUARD + max([_FEWEST_LITERALS, *(len(guard) + 1 for guard in guards)]))
    for row, rule, guard in zip(rows, rules, guards, strict=True):
        row[: GUARD + len(guard)] = rule.source, rule.source if rule.target < 0 else rule.target, *guard
    return rows


def _rule(row: list[int]) -> NumberedRule:
    source, target, *guard = row
    present, absent = (sum(1 << (x - 1) // 2 for x in guard if x and x % 2 == sign) for sign in (1, 0))
    return NumberedRule(source, present, absent, None, STAY if target == source else target)


def _workspace(steps: Steps, rows: Array, states: int) -> tuple[Run, Run, Scratch]:
    table = states, len(steps.mark)

    def run() -> Run:
        marks, verdict = _zeros(len(rows), steps.marks), _zeros(len(rows))
        return Run(_zeros(*table), _zeros(*table), _zeros(*table), marks, verdict, np.zeros(kernel.STAGES))

    scratch = Scratch(
        draft=_zeros(*rows.shape),
        path=_zeros(len(steps.symbol)),
        wrong=_zeros(len(steps.copies), 2),
        is_progress=np.zeros(table, bool),
        numbers=_zeros(4, max(math.prod(table), len(rows), states + OUTCOMES) + 1),
        rates=np.zeros((2, len(rows))),
    )
    return run(), run(), scratch


def _zeros(*shape: int) -> Array:
    return np.zeros(shape, np.int64)
