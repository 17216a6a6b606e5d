"""The lowest options: ways to make a label, or a guard, come true. They belong to no task."""

from __future__ import annotations

import random
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from rmlearn.model.errors import InputError
from rmlearn.model.guards import Guard
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.rl.agents.tabular import Learning, Values, choose
from rmlearn.rl.episodes import Episode

MAX_STATES = 500_000
"""Observations that never repeat would otherwise fill the memory."""
_STEPS_REMEMBERED = 50_000
"""A new Q-function goes over all of these once, so more of them would delay it."""
_WORTH_AFTER_A_STRAY_EVENT = 0.3
"""Any other event might move some machine, so an option goes round it if the way is not much longer."""
_UNSEEN = 0
"""This column stands for every label that has not been seen yet."""

Avoid = tuple[Callable[[Label], bool], ...]
"""Tests of labels, any of which rules a label out."""


class _Detour(NamedTuple):
    """A way to one of the labels `wanted` that meets none of those `avoided`."""

    wanted: frozenset[Label]
    avoided: frozenset[Label]


class _Step(NamedTuple):
    state: Hashable
    action: int
    label: Label
    discount: float
    after: Hashable


class Options:
    """One Q-function per label seen, all taught by every step. A guard's option is the best of its labels'.

    So a guard that a refit brings has a policy at once. One more Q-function, which is never paid, stands for all labels
    not seen yet. A new label starts from it, as if it had been learned from the first step on.

    An aim with labels to avoid has a Q-function of its own, which starts by going once over the steps remembered.
    """

    def __init__(self, n_actions: int, learning: Learning, rng: random.Random) -> None:
        self.labels: dict[Label, int] = {}
        """Those seen, in order, each with its column."""
        self._n_actions, self._learning, self._rng = n_actions, learning, rng
        self._values: dict[Hashable, Values] = {}
        self._detours: dict[_Detour, int] = {}
        self._memory: deque[_Step] = deque(maxlen=_STEPS_REMEMBERED)
        self._columns: dict[tuple[Guard | Label, Avoid], list[int]] = {}
        self._payments: dict[Label, tuple[Values, Values]] = {}

    def can_satisfy(self, guard: Guard) -> bool:
        return bool(self._columns_of(guard, ()))

    def merits(self, state: Hashable, aim: Guard | Label, avoid: Avoid = ()) -> list[float]:
        """For each action. The best is the higher the nearer the aim is."""
        columns = self._columns_of(aim, avoid)
        values = self._at(state)
        merits = values[:, columns].max(axis=1) if len(columns) > 1 else values[:, columns[0] if columns else _UNSEEN]
        return list(merits.tolist())

    def step_towards(self, episode: Episode, aim: Guard | Label, learn: bool, avoid: Avoid = ()) -> Label:
        """Take one step, on a way where no other label meets `avoid`. If no label seen so far meets `aim`, explore."""
        state = episode.state
        action = choose(self.merits(state, aim, avoid), self._learning.epsilon if learn else 0, self._rng)
        label = episode.step(action)
        if learn:
            self._learn(state, action, episode)
        return label

    def _learn(self, state: Hashable, action: int, episode: Episode) -> None:
        label = episode.labels[-1]
        if label not in self.labels:
            self.labels[label] = self._add_column()
            self._columns.clear()
        discount = 0 if episode.outcome is Outcome.DEAD_END else self._learning.discount
        if label and episode.labels[-2:-1] != [label]:
            discount *= _WORTH_AFTER_A_STRAY_EVENT
        self._memory.append(_Step(state, action, label, discount, episode.state))
        paid, goes_on = self._payment(label)
        targets = paid + goes_on * discount * self._at(episode.state).max(axis=0)
        values = self._values[state][action]
        values += self._learning.rate * (targets - values)

    def _payment(self, label: Label) -> tuple[Values, Values]:
        """For each column, 1 if the label is what it wants, and 1 if the label does not end it."""
        if label not in self._payments:
            paid, ended = np.zeros((2, self._width))
            paid[self.labels[label]] = 1
            for detour, column in self._detours.items():
                paid[column], ended[column] = label in detour.wanted, label in detour.avoided
            self._payments[label] = paid, 1 - paid - ended
        return self._payments[label]

    def _columns_of(self, aim: Guard | Label, avoid: Avoid) -> list[int]:
        if (columns := self._columns.get((aim, avoid))) is None:
            wanted = frozenset(filter(aim.holds, self.labels) if isinstance(aim, Guard) else self.labels.keys() & {aim})
            avoided = frozenset(label for label in self.labels if any(test(label) for test in avoid)) - wanted
            if wanted and avoided:
                columns = [self._column_of(_Detour(wanted, avoided))]
            else:
                columns = [self.labels[label] for label in wanted]
            self._columns[aim, avoid] = columns
        return columns

    def _column_of(self, detour: _Detour) -> int:
        if detour not in self._detours:
            column = self._detours[detour] = self._add_column()
            initial = [float(self._learning.initial_value)] * self._n_actions
            learned: defaultdict[Hashable, list[float]] = defaultdict(initial.copy)
            for state, action, label, discount, after in self._memory:
                onward = 0 if label in detour.avoided else discount * max(learned[after])
                target = 1 if label in detour.wanted else onward
                learned[state][action] += self._learning.rate * (target - learned[state][action])
            for state, values in learned.items():
                self._values[state][:, column] = values
        return self._detours[detour]

    @property
    def _width(self) -> int:
        return 1 + len(self.labels) + len(self._detours)

    def _add_column(self) -> int:
        self._values = {state: np.column_stack([old, old[:, _UNSEEN]]) for state, old in self._values.items()}
        self._payments.clear()
        return self._width

    def _at(self, state: Hashable) -> Values:
        if state not in self._values:
            if len(self._values) >= MAX_STATES:
                raise InputError(f"over {MAX_STATES:,} different observations are too many for a table: coarsen them")
            self._values[state] = np.full((self._n_actions, self._width), float(self._learning.initial_value))
        return self._values[state]
