"""What all successes have in common. A success is the steps that lead up to a prize, from the start or the last one."""

from __future__ import annotations

import math

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.description.length import Description, Replay

LEAST_SURPRISE = 5
"""In bits. A long episode holds most things by chance, and a handful of short ones shows this much."""
_LEAST_DEMONSTRATIONS, _SHARE_IN_COMMON = 3, 0.75
"""Flawless ones are no surprise, since they show no other event to measure chance by."""
_MOST_REPEATS = 4
"""That every success shows an event more often than this adds little to the surprise."""


class Successes:
    """Given a replay, only prizes that its machine pays count, so that a wrong outcome hides nothing."""

    def __init__(self, description: Description, replay: Replay | None = None) -> None:
        steps, self._labels = description.steps, description.labels
        wins = steps.is_prize[steps.mark][steps.symbol]
        if replay is not None:
            wins &= replay.is_prize[replay.path, steps.symbol]
        ends = wins.copy()
        ends[steps.bounds[1:] - 1] = True
        self._stretch, words = np.cumsum(ends) - ends, self._labels.word[ends]
        self._is_success, self._is_first = wins[ends], np.diff(words, prepend=-1) > 0
        # An answer shows what can be done without, but nothing of what the agent would choose.
        self._weight = self._labels.copies[words] * ~self._labels.is_asked[words]
        self._is_event = self._labels.begins() & self._is_success[self._stretch]
        self._all_events = np.count_nonzero(self._labels.begins())

    def shared(self, counts: Array, within: Array, least_surprise: float, only_first: bool = False) -> list[int]:
        """The propositions that begin, on a step that `counts`, in every success that has a step `within`."""
        is_among = self._is_success & (self._count(within) > 0) & (self._is_first | (not only_first))
        if not is_among.any():
            return []
        chosen = self._is_event & counts & within
        events = self._count(chosen)[is_among]
        briefest = np.flatnonzero(is_among)[events.argmin()]
        letters = self._labels.letter[chosen & (self._stretch == briefest)]
        found = []
        for proposition in np.flatnonzero(self._labels.present[:, letters].any(axis=1)).tolist():
            begins = self._labels.begins(proposition)
            if least := min(_MOST_REPEATS, int(self._count(chosen & begins)[is_among].min())):
                chance = _chance_of_at_least(least, events, np.count_nonzero(begins) / self._all_events)
                if -self._weight[is_among] @ np.log2(chance) >= least_surprise:
                    found.append(proposition)
        return found

    def passing(self, is_idle: Array, within: Array) -> tuple[int, int]:
        """How many successes have a step `within`, and how many of those have no event there that `is_idle`."""
        weight = self._weight * self._is_success * (self._count(within) > 0)
        return int(weight.sum()), int(weight @ (self._count(self._is_event & is_idle & within) == 0))

    def commonest(self, counts: Array) -> int:
        """How many successes show the proposition that most of them do, as it begins on a step that `counts`."""
        begins = map(self._labels.begins, range(len(self._labels.present)))
        return max(int(self._weight @ (self._count(self._is_event & counts & each) > 0)) for each in begins)

    def landmarks(self, least_surprise: float = LEAST_SURPRISE) -> list[int]:
        """The propositions that every episode showed before its first prize."""
        everywhere = np.ones(len(self._stretch), bool)
        least_surprise *= not self._are_demonstrations()
        return self.shared(everywhere, everywhere, least_surprise, only_first=True)

    def _are_demonstrations(self) -> bool:
        """The successes are nearly all that they have in common. Chance would have put other events in between."""
        weight = self._weight * self._is_success
        if weight.sum() < _LEAST_DEMONSTRATIONS:
            return False
        events = self._count(self._is_event)
        if events[weight > 0].min() < _SHARE_IN_COMMON * np.average(events, weights=weight):
            return False
        begins = map(self._labels.begins, range(len(self._labels.present)))
        counts = np.array([self._count(self._is_event & each)[weight > 0] for each in begins])
        usual = np.average(counts.sum(axis=0), weights=weight[weight > 0])
        return bool(counts.min(axis=1).sum() >= _SHARE_IN_COMMON * usual)

    def _count(self, steps: Array) -> Array:
        return np.bincount(self._stretch[steps], minlength=len(self._is_success))


def _chance_of_at_least(times: int, tries: Array, rate: float) -> Array:
    fewer, ways = np.zeros(len(tries)), np.ones(len(tries))
    for count in range(times):
        fewer += ways / math.factorial(count) * rate**count * (1 - rate) ** (tries - count)
        ways = ways * (tries - count)
    return np.asarray((1 - fewer).clip(1e-9, 1))
