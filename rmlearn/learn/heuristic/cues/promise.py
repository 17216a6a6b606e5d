"""How much a register promises to explain of what a tree has left, at a small part of the cost of a new tree."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.heuristic.cues.decisions import ALWAYS, Decisions
from rmlearn.learn.heuristic.cues.registers import Memory, Register
from rmlearn.learn.heuristic.cues.trees import PRODUCTS_PER_UNIT_OF_WORK, commonest

_MOST_ROWS = 2500
"""Enough to show each of dozens of cues."""
_GRAIN = 64
"""Chances are rounded to so many steps, so that their sums are exact in whatever order they are made."""
_ENTRIES_PER_UNIT_OF_WORK = 40


class Promise:
    """A score test. For each feature of a decision, the remembered feature that best predicts the tree's errors there.

    `chances` are by decision and mark.
    """

    def __init__(self, decisions: Decisions, memory: Memory, chances: Array) -> None:
        self._decisions, self._memory = decisions, memory
        unsure = np.flatnonzero(chances.max(axis=1) < 1)
        self._rows = rows = unsure[:: len(unsure) // _MOST_ROWS + 1]
        own = decisions.holds[np.ix_(decisions.letter[decisions.step[rows]], np.append(ALWAYS, decisions.pairable))]
        own = own[:, (own.sum(axis=0) > 1) | (np.arange(own.shape[1]) == 0)]
        # One mark's errors follow from the others'.
        marks = np.flatnonzero(chances[rows].any(axis=0))[1:]
        expected = chances[np.ix_(rows, marks)]
        errors, variances = (decisions.mark[rows, None] == marks) - expected, expected * (1 - expected)
        both = (np.stack([errors, variances], axis=1) * _GRAIN).round() / _GRAIN
        self._shape = 2, len(marks), own.shape[1]
        self._weights = (
            (both[..., None] * own[:, None, None, :]).reshape(len(rows), math.prod(self._shape)).astype(np.float32)
        )
        self._everywhere = self._weights.sum(axis=0, dtype=float).reshape(self._shape)
        self._price = 1 + math.log(decisions.plain * own.shape[1] + 1)

    def of(self, register: Register, features: Sequence[int] | None = None) -> tuple[float, list[int]]:
        """With the features that earn it, of those given. By default they are those that it holds often enough."""
        held, holds = self._memory.held(register, self._rows), self._decisions.holds
        rows = np.flatnonzero(held >= 0)
        remembered = (
            holds[held[rows], : self._decisions.plain] if features is None else holds[held[rows, None], features]
        )
        columns = commonest(np.flatnonzero((uses := remembered.sum(axis=0)) > 2), uses[uses > 2])
        self._decisions.budget.charge(remembered.size // _ENTRIES_PER_UNIT_OF_WORK)
        gains = self._gains(remembered[:, columns], self._weights[rows])
        if not gains.size:
            return 0, []
        best = columns[gains.argmax(axis=0)[gains.max(axis=0) > 0]]
        return float(gains.max(axis=0).sum()), sorted(
            {each if features is None else features[each] for each in best.tolist()}
        )

    def telling_features(self) -> list[int]:
        """Those of which it matters whether, or when, they were shown. The most telling come first."""
        gains = self._gains(self._memory.showings(self._rows), self._weights).max(axis=1)
        best = (column for column in np.argsort(-gains, kind="stable").tolist() if gains[column] > 0)
        return list(dict.fromkeys(map(self._memory.feature_of, best)))

    def _gains(self, remembered: Array, weights: Array) -> Array:
        """By remembered feature and feature of the decision, in nats, less the price of the pair."""
        work = weights.size * remembered.shape[1] // PRODUCTS_PER_UNIT_OF_WORK + weights.size // 100
        self._decisions.budget.charge(work)
        self._decisions.budget.check()
        sums = (remembered.T.astype(np.float32) @ weights).astype(float).reshape(remembered.shape[1], *self._shape)
        everywhere = self._everywhere
        share = sums[:, 1] / np.maximum(everywhere[1], 1 / _GRAIN)
        # The 1 keeps a rare mark that came once from counting as a certainty.
        gains = (sums[:, 0] - share * everywhere[0]) ** 2 / (sums[:, 1] * (1 - share) + 1) / 2
        return np.asarray(np.maximum(gains.sum(axis=1) - self._price, 0).round(6))
