"""The compiled annealer seen from Python: rules in and out, and short slices that are charged to a budget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import OUTCOMES, Array
from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    STAY,
    Candidate,
    NumberedRule,
    inner_states,
    renumbered,
)
from rmlearn.learn.hypothesis.description.length import FINAL_TARGET, literals
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import flat_table
from rmlearn.learn.search.annealing.hints import hints
from rmlearn.learn.search.annealing.loop import Workspace, anneal
from rmlearn.learn.search.annealing.moves import mix_for
from rmlearn.learn.search.annealing.rows import CALL, GUARD
from rmlearn.learn.search.annealing.running import FIRST_RULE, Callees, Run
from rmlearn.learn.search.annealing.scoring import Prices, Tallies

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
    per_state: float = 0.0
    is_exploring: bool = False
    """See `Prices`."""
    is_forward: bool = False
    """Make no cycles."""
    patience: int = 100
    """It ends after so many moves per rule without a gain."""


class Annealed(NamedTuple):
    rules: Candidate
    wiring: Candidate
    """The same before any rule was made to accept or reject. Further annealing goes on from this."""


class Annealer:
    """It calls those of the problem's callees that are small enough to unfold."""

    def __init__(self, problem: Problem, steps: Steps, rng: np.random.Generator, budget: Budget) -> None:
        self._rng, self._budget = rng, budget
        tables = {name: flat_table((NumberedRule(0, 0, 0, name, ACCEPT),), problem) for name in problem.callee}
        self.calls = [None, *(name for name, table in tables.items() if table)]
        rows = [row for table in tables.values() for row in table or ()]
        self._callees = Callees(
            bounds=np.cumsum([0, 0, *(len(table) for table in tables.values() if table)]),
            onward=np.array(rows, np.int64).reshape(-1, len(problem.sample.alphabet)).take(steps.letter, axis=1),
            needs_a_literal=np.array([problem.needs_positive_literal(call) for call in self.calls]),
        )

    def run(self, steps: Steps, start: Candidate, prices: Prices, phase: Phase) -> Annealed:
        rows = self._rows(_with_final_states(start) if steps.may_end_early else start)
        count, states = len(rows), 1 + int(rows[:, :CALL].max(initial=0))
        mix = mix_for(steps, self._callees, phase.is_forward, phase.is_exploring)
        hinted, work_on_hints = rows[:0], 0
        temperature, best, idle = phase.temperature * prices.per_size, math.inf, 0
        while True:
            space = self._workspace(steps, rows, states)
            seed = int(self._rng.integers(2**31))
            work = min(_LONGEST_SLICE, max(_SHORTEST_SLICE + 200 * len(steps.symbol), 4 * work_on_hints))
            work = int(min(work, self._budget.left * _WORK_PER_UNIT))
            extent, total, made, work = anneal(
                steps, self._callees, prices, mix, space, count, states, hinted, temperature, seed, work
            )
            count, states, rows = extent.rules, extent.states, space.rules[: extent.rules]
            self._budget.charge(1 + (work + work_on_hints) // _WORK_PER_UNIT)
            best, idle = (total, 0) if total < best - prices.per_size else (best, idle + made)
            # Even a machine with no rules has the moves of a few to try.
            if idle >= phase.patience * (count + 10) or self._budget.left <= 0:
                return self._annealed(rows.tolist(), space.endings.tolist())
            if not phase.is_forward:
                needs_a_literal = self._callees.needs_a_literal[0]
                hinted, work_on_hints = hints(steps, space.kept, extent, rows.shape[1], needs_a_literal)

    def _rows(self, rules: Candidate) -> Array:
        guards = [literals(rule) for rule in rules]
        rows = _zeros(len(rules), GUARD + max([_FEWEST_LITERALS, *(len(guard) + 1 for guard in guards)]))
        for row, rule, guard in zip(rows, rules, guards, strict=True):
            target = rule.source if rule.target < 0 else rule.target
            row[: GUARD + len(guard)] = rule.source, target, self.calls.index(rule.call), *guard
        return rows

    def _annealed(self, rows: list[list[int]], endings: list[int]) -> Annealed:
        wiring = []
        for source, target, call, *guard in rows:
            present, absent = (sum(1 << (x - 1) // 2 for x in guard if x and x % 2 == sign) for sign in (1, 0))
            stays = target == source and not call
            wiring.append(NumberedRule(source, present, absent, self.calls[call], STAY if stays else target))
        ended = (rule._replace(target=FINAL_TARGET.get(endings[n], rule.target)) for n, rule in enumerate(wiring))
        return Annealed(renumbered(tuple(ended)), tuple(wiring))

    def _workspace(self, steps: Steps, rows: Array, states: int) -> Workspace:
        """With room to grow."""
        rules = np.vstack([rows, _zeros(4 * (len(rows) + states) + 64, rows.shape[1])])
        in_calls = np.diff(self._callees.bounds)
        table = int(6 * states + 32 + 2 * (in_calls[rows[:, CALL]].sum() + in_calls.max())), len(steps.mark)
        longest = max(*table, FIRST_RULE + len(rules)) + OUTCOMES
        kept, run = (Run(_zeros(*table), _zeros(*table), _zeros(*table), _zeros(longest)) for _ in range(2))
        return Workspace(
            rules=rules,
            endings=_zeros(len(rules)),
            kept=kept,
            draft=_zeros(*rules.shape),
            run=run,
            costs=np.zeros((2, tuning.STAGES_OF_A_MOVE)),
            path=_zeros(len(steps.symbol) + 1),
            wrong=_zeros(len(steps.copies), 2),
            numbers=_zeros(2, longest),
            tallies=Tallies(
                marks=_zeros(longest, steps.marks),
                is_progress=np.zeros(table, bool),
                numbers=_zeros(4, max(math.prod(table), longest) + 1),
                rates=np.zeros((2, longest)),
            ),
        )


def _with_final_states(rules: Candidate) -> Candidate:
    """As two more states, which have no rules. So each other state gets its own copy of any rule for every state."""
    states = inner_states(rules)
    final = {target: number for number, target in enumerate(FINAL_TARGET.values(), states)}
    return tuple(
        rule._replace(source=source, target=final.get(rule.target, rule.target))
        for rule in rules
        for source in (range(states) if rule.source == EVERYWHERE else [rule.source])
    )


def _zeros(*shape: int) -> Array:
    return np.zeros(shape, np.int64)
