"""The search over merges: forget a part of the automaton, merge its words again, and anneal on the description.

A single pass goes wrong where the evidence is thin, and builds on that. The second time, those words are merged into
states that have all the other words behind them.
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.heuristic.merging.kernel import NONE
from rmlearn.learn.heuristic.merging.merger import Automaton, Merger, reachable

_LUCKY_NUMBERS = 1021
_GAIN_BY_ROUNDING = 1e-3
_SECONDS_TO_WRITE_IT_DOWN = 1
"""The search ends so long before the time limit, or else the automaton in hand would be lost."""


def improved(
    best: Automaton, merger: Merger, rng: np.random.Generator, patience: float = tuning.PATIENCE_OF_MERGING
) -> Automaton:
    """Until the work runs out, or that since the last gain exceeds both the patience and all the work before it."""
    budget, current = merger.budget, best
    started = gained = budget.spent
    while budget.left > 0 and budget.spent - gained < max(patience, gained - started):
        if budget.clock.has_stopped(grace=-_SECONDS_TO_WRITE_IT_DOWN):
            break
        most_states = int(len(current.targets) * tuning.GROWTH_IN_A_PASS) + tuning.FURTHER_STATES_IN_A_PASS
        wariness, luck = rng.uniform(0, 2 * tuning.WARINESS_OF_MERGES), rng.gumbel(size=_LUCKY_NUMBERS)
        found = merger.completed(_without_rare_moves(current, rng), most_states, wariness, luck)
        if found and found.nats < current.nats + rng.exponential(tuning.TEMPERATURE_OF_MERGING):
            current = found
        if current.nats < best.nats - _GAIN_BY_ROUNDING:
            best, gained = current, budget.spent
    return best


def _without_rare_moves(automaton: Automaton, rng: np.random.Generator) -> np.ndarray:
    """The less traffic a move has, the less evidence it had, and the likelier it is to be forgotten."""
    traffic = automaton.traffic
    is_forgotten = traffic * rng.random(traffic.shape) < rng.choice(traffic[traffic > 0]) * rng.random()
    return reachable(np.where(is_forgotten, NONE, automaton.targets))[0]
