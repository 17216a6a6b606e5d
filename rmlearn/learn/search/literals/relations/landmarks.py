"""Definitions that every success passes, although chance would not have it so.

A skilled agent never tries the last step too soon, so no outcome calls for the earlier ones. The search for the
shortest description can still find them, if it is given their definitions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.literals.relations import prices
from rmlearn.learn.search.literals.relations.pool import Pool
from rmlearn.learn.search.literals.relations.timelines import BLOCK, Atoms, Timelines, bit_counts
from rmlearn.learn.search.vocabulary import Guard
from rmlearn.model.traces import Outcome

_MOST_LANDMARKS = 12
_STEPS_OF_A_STATE = 2
"""What holds for longer than this on average is a state of affairs. That it holds at the start is no event."""
_LEAST_GAIN = 5.0
"""In nats, for an atom that no outcome calls for. A wrong one would turn true successes away."""
_NATS_PER_UNIT = 0.75
"""Of a price. An atom is then a choice among twenty."""
_CANDIDATES_AT_ONCE = 1000


def shown_by_successes(
    timelines: Timelines, pool: Pool, tested: Guard, fits_with: Callable[[Mapping[Atoms, Atoms]], bool], noise: float
) -> dict[Atoms, Atoms]:
    """The draft's definitions and the landmarks, each as narrow as the successes allow while the draft still fits."""
    own = {pool.number_of(atoms): atoms for atoms, _ in tested}
    literals = [
        *_landmarks(timelines, pool, noise),
        *(2 * pool.number_of(atoms) + (not holds) for atoms, holds in tested),
    ]
    spelt: dict[Atoms, Atoms] = {}
    for candidate in dict.fromkeys(each >> 1 for each in literals):
        options = [pool.spellings[candidate][0]]
        if 2 * candidate + 1 not in literals:
            inside = [new for old, new in spelt.items() if not (timelines.of(old) & ~pool.holds[candidate]).any()]
            options = [*inside * (candidate in own), _narrowed(timelines, pool, options[0], noise), *options]
        old = own.get(candidate, options[-1])
        spelt[old] = next(atoms for atoms in options if atoms == options[-1] or fits_with(spelt | {old: atoms}))
    return spelt


def _landmarks(timelines: Timelines, pool: Pool, noise: float) -> list[int]:
    """Literals, the most surprising first. In every success, each begins to hold on a step that is its own."""
    is_goal = _are_goals(timelines)
    unclaimed, chosen = timelines.every_step * is_goal[timelines.episode_of], list[int]()
    literals = np.arange(2, 2 * len(pool) if is_goal.any() else 0)
    while len(literals) and len(chosen) < _MOST_LANDMARKS:
        parts = np.array_split(literals, 1 + len(literals) // _CANDIDATES_AT_ONCE)
        surprise = np.concatenate(
            [_surprise(timelines, _onsets(timelines, pool, p) & unclaimed, is_goal, noise) for p in parts]
        )
        gains = surprise - _NATS_PER_UNIT * (pool.prices[literals >> 1] + prices.ATOM * (1 + (literals & 1)))
        literals = literals[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]]
        if len(literals):
            chosen.append(int(literals[0]))
            unclaimed &= ~_onsets(timelines, pool, literals[:1])[0]
    return chosen


def _narrowed(timelines: Timelines, pool: Pool, atoms: Atoms, noise: float) -> Atoms:
    """With the lasting atoms that hold of its objects in every success, though often not of the same objects elsewhere.

    An agent that only ever loads cold parcels shows what is asked, as long as there are warm ones that it passes by.
    """
    is_goal, rows = _are_goals(timelines), timelines.bindings(atoms)
    elsewhere = timelines.in_other_episodes(rows)
    chances = _counts(timelines, timelines.timeline_of(rows)[None])[0, is_goal]
    steps_elsewhere, best = bit_counts(timelines.timeline_of(elsewhere)).sum(), (_LEAST_GAIN, atoms)
    groups = zip(pool.with_each_atom(atoms, rows), pool.with_each_atom(atoms, elsewhere), strict=True)
    for (added, holds), (_, holds_elsewhere) in groups:
        timelines.budget.charge(len(added) * timelines.blocks // 4)
        for each in np.flatnonzero((_counts(timelines, holds)[:, is_goal] == 0).mean(axis=1) <= noise):
            # An atom that never holds elsewhere says only that the objects have other names there.
            rate = bit_counts(holds_elsewhere[each]).sum() / steps_elsewhere
            if (
                rate
                and added[each] not in atoms
                and timelines.fleetingness[added[each].relation] < 1 / _STEPS_OF_A_STATE
            ):
                surprise = -np.log1p(-((1 - rate) ** chances[chances > 0])).sum()
                best = max(best, (surprise - _NATS_PER_UNIT * prices.price_of_atom(added[each]), (*atoms, added[each])))
    return atoms if best[1] == atoms else _narrowed(timelines, pool, best[1], noise)


def _are_goals(timelines: Timelines) -> Array:
    return np.array([episode.word.outcome is Outcome.GOAL for episode in timelines.episodes])


def _counts(timelines: Timelines, steps: Array) -> Array:
    """Of each row's steps in each episode."""
    return np.add.reduceat(bit_counts(steps), timelines.bounds[:-1], axis=1)


def _onsets(timelines: Timelines, pool: Pool, literals: Array) -> Array:
    timelines.budget.charge(len(literals) * timelines.blocks // 2)
    holds, starts = pool.holds[literals >> 1], timelines.bounds[:-1]
    steps_held, is_negated = bit_counts(holds).sum(axis=1), literals & 1 == 1
    holds[is_negated] ^= timelines.every_step
    carried = np.roll(holds, 1, axis=1) >> np.uint64(BLOCK - 1)
    carried[:, starts] = 0
    onsets: Array = holds & ~(holds << np.uint64(1) | carried)
    is_state = steps_held > _STEPS_OF_A_STATE * bit_counts(onsets).sum(axis=1)
    onsets[np.ix_(is_state | is_negated, starts)] &= ~np.uint64(1)
    onsets[is_negated & ~is_state] = 0  # That an event is over is no event.
    return onsets


def _surprise(timelines: Timelines, onsets: Array, is_goal: Array, noise: float) -> Array:
    """In nats, that each occurs in every success if it falls on random steps. 0 if it is missing from too many."""
    counts, lengths = _counts(timelines, onsets)[:, is_goal], _counts(timelines, timelines.every_step[None])[0, is_goal]
    is_everywhere = (counts == 0).mean(axis=1) <= noise
    rates, surprise = counts[is_everywhere].sum(axis=1) / lengths.sum(), np.zeros(len(onsets))
    surprise[is_everywhere] = -np.log1p(-((1 - rates[:, None]) ** lengths)).sum(axis=1)
    return surprise
