"""Rewards as small numbers. Those that agree and disagree with the very same others share a level."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rmlearn.model.leniency import Leniency

Span = tuple[int, int]
"""The lowest and the highest of some levels."""

Reach = tuple[int, ...]
"""For each level, the highest that one reward can pay along with it."""


class Levels(NamedTuple):
    of_reward: dict[float, int]
    reach: Reach

    @classmethod
    def of(cls, rewards: Iterable[float], leniency: Leniency) -> Levels:
        """
        >>> Levels.of([0.3, 0.1 + 0.2, 1], Leniency())
        Levels(of_reward={0.3: 0, 0.30000000000000004: 0, 1: 1}, reach=(0, 1))
        >>> Levels.of([0, 0.5, 1], Leniency(reward_tolerance=0.3)).reach
        (1, 2, 2)
        """
        values = sorted(set(rewards))
        lows = [value - leniency.margin(value) for value in values]
        highs = [value + leniency.margin(value) for value in values]
        partners: dict[Span, int] = {}
        levels = [
            partners.setdefault((bisect_left(highs, low), bisect_right(lows, high) - 1), len(partners))
            for low, high in zip(lows, highs, strict=True)
        ]
        return cls(dict(zip(values, levels, strict=True)), tuple(levels[last] for _, last in partners))


def are_alike(levels: Iterable[int], reach: Reach) -> bool:
    """Whether one reward can pay them all."""
    distinct = set(levels)
    return not distinct or max(distinct) <= reach[min(distinct)]


def grouped(spans: Iterable[Span], reach: Reach) -> dict[Span, int]:
    """As few groups as there can be, each of which one reward can pay. A group is named by the highest level it has."""
    groups: dict[Span, int] = {}
    anchor = -1
    for low, high in sorted(set(spans), key=lambda span: (reach[span[0]], span)):
        anchor = anchor if high <= anchor else reach[low]
        groups[low, high] = anchor
    return groups


def group_of_each_level(reach: Reach) -> list[int]:
    groups = grouped(((level, level) for level in range(len(reach))), reach)
    return [groups[level, level] for level in range(len(reach))]


def commonest(weights: Mapping[Span, int], reach: Reach) -> Span:
    """The levels of the one reward that pays the greatest weight of these spans."""
    lows: Sequence[int] = sorted({low for low, _ in weights})
    best = max(lows, key=lambda low: sum(n for (a, b), n in weights.items() if low <= a and b <= reach[low]))
    return best, reach[best]
