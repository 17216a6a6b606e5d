"""Whether a search for counters is worth its time. It takes a few milliseconds to tell, and no compiled code.

Two logistic regressions predict the endings and rewards that a step's label leaves open. One knows what a few states
would: which events there were, and which came last. The other knows how often each came, and how long ago.
"""

from __future__ import annotations

from collections import Counter
from enum import IntEnum
from itertools import chain

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import Array, presence
from rmlearn.learn.data.sample import Sample
from rmlearn.model.traces import Outcome

_STEPS, _STEPS_OF_EACH_KIND = 20_000, 600
_MOST_AMOUNTS = 6
_NEWTON_STEPS, _HALVINGS = 6, 5


class Sign(IntEnum):
    NONE = 0
    FAINT = 1
    CLEAR = 2


def events_of(sample: Sample) -> list[int]:
    """The propositions that may change a counter. Of very many, the commonest that do not hold most of the time."""
    shares = Counter[str]()
    for label, share in zip(sample.alphabet, sample.frequencies, strict=True):
        shares.update(dict.fromkeys(label, share))
    ranked = sorted(sample.propositions, key=lambda name: (shares[name] > 1 / 2, -shares[name]))
    return sorted(map(sample.propositions.index, ranked[: tuning.MOST_EVENTS_FOR_COUNTERS]))


def counts_matter(sample: Sample, head_start: float = tuning.HEAD_START_OF_COUNTS) -> Sign:
    steps = _Steps(sample)
    at_stake, by_states, by_counts = sum(map(steps.losses, steps.marks), np.zeros(3))
    states, counts = 1 - np.array([by_states, by_counts]) / max(at_stake, 1)
    is_level = counts > max(states - head_start, tuning.SHARE_THAT_SUGGESTS_COUNTS)
    if at_stake <= tuning.LEAST_NATS_FOR_COUNTERS:
        return Sign.NONE
    return Sign.CLEAR if counts > states + tuning.CLEAR_LEAD_OF_COUNTS else Sign.FAINT if is_level else Sign.NONE


class _Steps:
    def __init__(self, sample: Sample) -> None:
        words = [word for word in sample.words if word.letters]
        words = words[:: sum(len(word.letters) for word in words) // _STEPS + 1]
        self._letters = np.fromiter(chain.from_iterable(word.letters for word in words), int)
        lengths, steps = np.array([len(word.letters) for word in words], int), np.arange(len(self._letters))
        self._starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        is_last = steps == self._starts + np.repeat(lengths, lengths) - 1
        levels = np.fromiter(chain.from_iterable(word.rewards or [0] * len(word.letters) for word in words), int)
        amounts = np.array(sample.levels.group_of_each() or [0])[levels]
        usual, *others = np.argsort(-np.bincount(amounts, minlength=1), kind="stable")[:_MOST_AMOUNTS]
        is_paid = amounts > usual
        endings = (
            np.repeat([word.outcome is end for word in words], lengths) for end in (Outcome.GOAL, Outcome.DEAD_END)
        )
        self.marks = [*(amounts == each for each in others), *(each & is_last for each in endings)]
        by_letter = presence(sample)[events_of(sample)].T
        self._holds = holds = np.column_stack([by_letter[self._letters], is_paid])
        self._so_far = np.cumsum(holds, axis=0) - holds
        after = np.maximum.accumulate(np.roll(holds, 1, axis=0) * steps[:, None], axis=0)
        self._after = np.maximum(after, self._starts[:, None])
        """By step and event, the step after its latest. A reward counts as the last event."""

    def losses(self, marked: Array) -> Array:
        """In nats: by the label alone, by states, and by counts."""
        shares = np.bincount(self._letters, marked) / np.maximum(np.bincount(self._letters), 1)
        is_open = (shares % 1 > 0)[self._letters]
        kinds = [np.flatnonzero(is_open & kind) for kind in (marked, ~marked)]
        if not len(steps := np.concatenate([each[:: len(each) // _STEPS_OF_EACH_KIND + 1] for each in kinds])):
            return np.zeros(3)
        holds, after, so_far = self._holds[steps, :-1], self._after[steps], self._so_far
        counts, lately = (so_far[steps] - so_far[since] for since in (self._starts[steps], after[:, -1]))
        events: Array = np.cumsum(self._letters > 0) - (self._letters > 0)
        events_since: Array = events[steps, None] - events[after]
        is_new = (holds & (counts[:, :-1] == 0)).any(axis=1)
        times = np.log1p(steps[:, None] - np.column_stack([after, self._starts[steps]]))
        by_states = [counts > 0, lately > 0, lately > 1, events_since == 0, events_since == 1]
        inputs: list[list[Array]] = [[], by_states, [counts, lately, times, is_new]]
        return np.array([_regression_loss(np.column_stack([holds, *each]), marked[steps]) for each in inputs])


def _regression_loss(inputs: Array, marked: Array) -> float:
    """With half a nat for each weight."""
    inputs = inputs[:, inputs.std(axis=0) > 0]
    inputs = np.column_stack([(inputs - inputs.mean(axis=0)) / inputs.std(axis=0), np.ones(len(inputs))])

    def loss(weights: Array) -> float:
        odds = inputs @ weights
        return float((np.logaddexp(0, odds) - marked * odds).sum() + weights @ weights / 2)

    weights = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(inputs @ weights / 2)) / 2
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + np.eye(len(weights))
        step = np.linalg.solve(curvature, inputs.T @ (marked - chance) - weights)
        weights = min((weights + step / 2**halvings for halvings in range(_HALVINGS)), key=loss)
    return loss(weights) + len(weights) / 2
