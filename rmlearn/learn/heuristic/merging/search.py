"""The search over merges: forget a part of the automaton, merge its words again, and keep the shorter description.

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


def improved(
    best: Automaton, merger: Merger, rng: np.random.Generator, patience: float = tuning.PASSES_WITHOUT_A_GAIN
) -> Automaton:
    """Until the work runs out, or so many passes for each state have brought nothing."""
    failures = 0
    while merger.budget.left > 0 and failures < patience * (len(best.targets) + tuning.STATES_FOR_LEAST_PATIENCE):
        forget = _a_few_states if rng.random() < tuning.SHARE_THAT_FORGETS_STATES else _rare_moves
        (kept,) = reachable(np.where(forget(best, rng), NONE, best.targets))
        most_states = int(len(best.targets) * tuning.GROWTH_IN_A_PASS) + tuning.FURTHER_STATES_IN_A_PASS
        wariness = rng.uniform(0, 2 * tuning.WARINESS_OF_MERGES)
        found = merger.completed(kept, most_states, wariness, rng.gumbel(size=_LUCKY_NUMBERS))
        failures = 0 if found and found.nats < best.nats - _GAIN_BY_ROUNDING else failures + 1
        best = found if found and found.nats < best.nats + _GAIN_BY_ROUNDING else best
    return best


def _rare_moves(automaton: Automaton, rng: np.random.Generator) -> np.ndarray:
    """The less traffic a move has, the less evidence it had."""
    traffic = automaton.traffic
    return np.asarray(traffic * rng.random(traffic.shape) < rng.choice(traffic[traffic > 0]) * rng.random())


def _a_few_states(automaton: Automaton, rng: np.random.Generator) -> np.ndarray:
    """One that stands for two can then be split, and two that are the same can be joined."""
    states = rng.integers(len(automaton.targets), size=rng.integers(tuning.MOST_STATES_FORGOTTEN) + 1)
    forgotten = np.isin(automaton.targets, states)
    forgotten[states] = True
    return forgotten
