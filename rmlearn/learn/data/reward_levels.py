"""Rewards as small numbers. Those that agree and disagree with the very same others share a level.

Rewards add nothing to a machine's size, so the search never names one. It only sees to it that all the steps of a rule
could be paid alike.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rmlearn.model.leniency import Leniency

Span = tuple[int, int]
"""The lowest and the highest of some levels."""


@dataclass(frozen=True)
class RewardLevels:
    """False if there are none, because the rewards say nothing that the outcomes do not."""

    _highest_alike: tuple[int, ...] = ()
    """For each level, the highest that one reward can pay along with it."""

    def __len__(self) -> int:
        return len(self._highest_alike)

    def are_alike(self, levels: Iterable[int]) -> bool:
        """Whether one reward can pay them all."""
        distinct = set(levels)
        return not distinct or max(distinct) <= self._highest_alike[min(distinct)]

    def grouped(self, spans: Iterable[Span]) -> dict[Span, int]:
        """As few groups as there can be, each of which one reward can pay, and each named by its highest level."""
        groups: dict[Span, int] = {}
        anchor = -1
        for low, high in sorted(set(spans), key=lambda span: (self._highest_alike[span[0]], span)):
            anchor = groups[low, high] = anchor if high <= anchor else self._highest_alike[low]
        return groups

    def group_of_each(self) -> list[int]:
        groups = self.grouped((level, level) for level in range(len(self)))
        return [groups[level, level] for level in range(len(self))]

    def commonest(self, weights: Mapping[Span, int]) -> Span:
        """The levels of the one reward that pays the greatest weight of these spans."""
        options = [(low, self._highest_alike[low]) for low in sorted({low for low, _ in weights})]
        return max(options, key=lambda span: sum(n for (a, b), n in weights.items() if span[0] <= a and b <= span[1]))


def number_rewards(rewards: Iterable[float], leniency: Leniency) -> tuple[dict[float, int], RewardLevels]:
    """Each reward's level, and how the levels relate.

    >>> number_rewards([0.3, 0.1 + 0.2, 1], Leniency())[0]
    {0.3: 0, 0.30000000000000004: 0, 1: 1}
    >>> levels = number_rewards([0, 0.5, 1], Leniency(reward_tolerance=0.3))[1]
    >>> levels.are_alike([0, 1]), levels.are_alike([1, 2]), levels.are_alike([0, 2])
    (True, True, False)
    """
    values = sorted(set(rewards))
    lows = [value - leniency.margin(value) for value in values]
    highs = [value + leniency.margin(value) for value in values]
    partners: dict[Span, int] = {}
    levels = [
        partners.setdefault((bisect_left(highs, low), bisect_right(lows, high) - 1), len(partners))
        for low, high in zip(lows, highs, strict=True)
    ]
    return dict(zip(values, levels, strict=True)), RewardLevels(tuple(levels[last] for _, last in partners))
