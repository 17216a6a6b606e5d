"""Definitions that every success passes, although chance would not have it so.

A skilled agent never tries the last step too soon, so no outcome calls for the earlier ones. The search for the
shortest description can still find them, if it is given their definitions.
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn.labelling.relations import prices
from rmlearn.learn.labelling.relations.episodes import BLOCK
from rmlearn.learn.labelling.relations.pool import Pool
from rmlearn.learn.labelling.relations.timelines import Array, Timelines, bit_counts
from rmlearn.model.traces import Outcome

_MOST_LANDMARKS = 12
_STEPS_OF_A_STATE = 2
"""What holds for longer than this on average is a state of affairs. That it holds at the start is no event."""
_CANDIDATES_AT_ONCE = 1000


def landmarks(timelines: Timelines, pool: Pool) -> list[int]:
    """The most surprising first. Each must begin to hold, in every success, on a step on which no earlier one does."""
    is_goal = np.array([episode.outcome is Outcome.GOAL for episode in timelines.episodes])
    unclaimed, chosen = timelines.every_step * is_goal[timelines.episode_of], list[int]()
    literals = np.arange(2, 2 * len(pool) if is_goal.any() else 0)
    while len(literals) and len(chosen) < _MOST_LANDMARKS:
        parts = np.array_split(literals, 1 + len(literals) // _CANDIDATES_AT_ONCE)
        surprise = np.concatenate(
            [_surprise(timelines, _onsets(timelines, pool, p) & unclaimed, is_goal) for p in parts]
        )
        gains = surprise - prices.NATS * (pool.prices[literals >> 1] + prices.RULE + prices.LITERAL * (literals & 1))
        literals = literals[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]]
        if len(literals):
            chosen.append(int(literals[0]) >> 1)
            unclaimed &= ~_onsets(timelines, pool, literals[:1])[0]
    return chosen


def _onsets(timelines: Timelines, pool: Pool, literals: Array) -> Array:
    timelines.budget.charge(len(literals) * timelines.blocks // 2)
    holds, starts = pool.holds[literals >> 1], timelines.bounds[:-1]
    holds[literals & 1 == 1] ^= timelines.every_step
    carried = np.roll(holds, 1, axis=1) >> np.uint64(BLOCK - 1)
    carried[:, starts] = 0
    onsets = holds & ~(holds << np.uint64(1) | carried)
    is_state = bit_counts(holds).sum(axis=1) > _STEPS_OF_A_STATE * bit_counts(onsets).sum(axis=1)
    onsets[np.ix_(is_state, starts)] &= ~np.uint64(1)
    return onsets


def _surprise(timelines: Timelines, onsets: Array, is_goal: Array) -> Array:
    """In nats, that each occurs in every success if it falls on random steps. 0 if it is missing from too many."""
    starts = timelines.bounds[:-1]
    counts = np.add.reduceat(bit_counts(onsets), starts, axis=1)[:, is_goal]
    lengths = np.add.reduceat(bit_counts(timelines.every_step), starts)[is_goal]
    is_everywhere = (counts == 0).mean(axis=1) <= timelines.task.noise
    rates, surprise = counts[is_everywhere].sum(axis=1) / lengths.sum(), np.zeros(len(onsets))
    surprise[is_everywhere] = -np.log1p(-((1 - rates[:, None]) ** lengths)).sum(axis=1)
    return surprise
