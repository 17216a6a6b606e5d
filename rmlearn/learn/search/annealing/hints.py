"""Rules that the words ask for, and that random moves would take long to hit upon.

Two tables say, for each state and symbol, what a new rule would gain there: by leading to another target, judged by
how well the rest of each word would fit from it, or by setting wrong marks right. A guard is then grown over the
symbols that gain, a literal at a time, by information gain as in FOIL (Quinlan, 1990).
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn.compiling import compiled
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.rows import GUARD
from rmlearn.learn.search.annealing.running import Extent, Run, walk
from rmlearn.learn.tuning import (
    HINTS_GROWN,
    HINTS_TRIED,
    PRIOR_STEPS_FOR_HINTS,
    ROUGH_NATS_PER_ERROR,
    ROUGH_NATS_PER_LITERAL,
)

_MOST_WORK = 10_000_000
"""Steps times states, which keeps the compiled call short."""
_WORK_PER_CALL = 400_000


def hints(steps: Steps, run: Run, extent: Extent, columns: int, needs_a_literal: bool) -> tuple[Array, int]:
    """Rows for the annealer, best first, and the work done."""
    _, states, positions = extent
    uses, target = run.uses[:positions], run.target[:positions]
    # Where words run on, a mark does not say which step is at fault.
    is_wrong = (steps.mark != run.verdict[run.rule[:states]]) & (not steps.may_end_early)
    wrong_state, wrong_symbol = np.nonzero(is_wrong * uses[:states])
    source, mark = np.divmod(np.unique(wrong_state * steps.marks + steps.mark[wrong_symbol]), steps.marks)
    repairs = ROUGH_NATS_PER_ERROR * uses[source] * np.where(steps.mark == mark[:, None], is_wrong[source], -1)
    words = int(np.searchsorted(steps.bounds[:-1], _MOST_WORK // positions))
    detours = _detours(steps, words, uses, target)[:states, :, :states].transpose(0, 2, 1).reshape(states * states, -1)
    edges = np.vstack([np.column_stack([source, source]), np.column_stack(np.divmod(np.arange(states**2), states))])
    gains = np.vstack([repairs, detours])
    chosen = np.argsort(-np.maximum(gains, 0).sum(axis=1), kind="stable")[:HINTS_GROWN]
    guards, gain = _grow_guards(gains[chosen], steps, columns - GUARD, needs_a_literal)
    best = np.argsort(-gain, kind="stable")[: min(HINTS_TRIED, np.count_nonzero(gain))]
    work = steps.bounds[words] * (positions + 2) + 4 * gains.size + HINTS_GROWN * steps.holds.size + _WORK_PER_CALL
    return np.hstack([edges[chosen], np.zeros((len(chosen), 1), np.int64), guards])[best], int(work)


def _detours(steps: Steps, words: int, uses: Array, target: Array) -> Array:
    """By state, symbol and new target."""
    weights = uses + PRIOR_STEPS_FOR_HINTS * (uses.sum(axis=0) + 1) / (uses.sum() + uses.shape[1])
    fit = np.log(weights / weights.sum(axis=1, keepdims=True))
    path = np.zeros(len(steps.symbol), np.int64)
    walk(steps.bounds, steps.symbol, target, 0, words, path)
    gain = np.zeros((*uses.shape, len(uses)))
    _add_detours(steps, words, path, target.T.copy(), fit.T.copy(), np.zeros((2, len(uses))), gain)
    return gain


@compiled
def _add_detours(steps: Steps, last: int, path: Array, target: Array, fit: Array, value: Array, gain: Array) -> None:
    """Sum up, by state, symbol and new target, how much better the rest of each word would fit from that target.

    `target` and `fit`, a log probability, are by symbol and state. `value` is two rows of scratch, by state.
    """
    for word in range(last):
        for state in range(target.shape[1]):
            value[steps.bounds[word + 1] % 2, state] = 0
        for step in range(steps.bounds[word + 1] - 1, steps.bounds[word] - 1, -1):
            symbol, source, after, before = steps.symbol[step], path[step], value[1 - step % 2], value[step % 2]
            now = after[target[symbol, source]]
            for state in range(target.shape[1]):
                gain[source, symbol, state] += steps.copies[word] * (after[state] - now)
                before[state] = fit[symbol, state] + after[target[symbol, state]]


def _grow_guards(gains: Array, steps: Steps, most_literals: int, needs_a_literal: bool) -> tuple[Array, Array]:
    """For each row of gains by symbol, a guard and what it gains."""
    rows, holds = np.arange(len(gains)), steps.holds.T.astype(float)
    guards = np.zeros((len(gains), most_literals), np.int64)
    best, best_gain = guards.copy(), np.zeros(len(gains))
    for width in range(most_literals if steps.has_conjunctions else 1):
        good, bad = np.maximum(gains, 0) @ holds + 1e-9, np.maximum(-gains, 0) @ holds
        purity = np.log(good / (good + bad + 1))
        merit = good * (purity - purity[:, :1]) if steps.has_conjunctions else good - bad
        if not width and needs_a_literal:
            merit[:, ::2] = -np.inf  # Only odd literals are positive.
        # Rounding keeps ties from depending on how the linear algebra library adds up.
        guards[:, width] = literal = merit.round(6).argmax(axis=1)
        gains = gains * steps.holds[literal]
        gain = ((good - bad)[rows, literal] - ROUGH_NATS_PER_LITERAL * width).round(6)
        is_better = gain > best_gain
        best[is_better], best_gain[is_better] = guards[is_better], gain[is_better]
    return -np.sort(-best), best_gain
