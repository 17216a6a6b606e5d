"""What the changes to an economy are made with."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count

from rmlearn.learn.search.literals.counters.economies import (
    Change,
    Economy,
    Effect,
    Test,
    economy,
)

ROUGH_COUNTS = 2, 3, 5, 8, 12, 18, 27, 40
"""One of these is near enough to a price or a duration to show a gain. Tuning then finds the very number."""

Edited = tuple[Sequence[Effect], dict[int, int]]


class Editor:
    """Lists changes to one economy. An edit is tidied into an economy only once it is wanted, which few are."""

    def __init__(self, feature: Economy) -> None:
        self._feature, self._effects, self._maxima = feature, feature.effects, dict(feature.maxima)
        self._new = next(number for number in count() if number not in self._maxima)

    def _listed(self, *edits: Edited) -> list[Economy]:
        found = dict.fromkeys(economy(*each) for each in edits)
        return [each for each in found if each and each != self._feature]

    def _with(self, index: int, *instead: Effect, most: int | None = None) -> Edited:
        """With `most`, there is a new counter."""
        maxima = self._maxima if most is None else {**self._maxima, self._new: most}
        return (*self._effects[:index], *instead, *self._effects[index + 1 :]), maxima

    def _numbers(self, counter: int) -> set[int]:
        """With which it is compared."""
        return {1, *(least for each in self._effects for its, least, _ in each.needs if its == counter)}


def needing(effect: Effect, need: Test, least: int) -> Effect:
    """With another number in that test or cost, if it has it."""
    if need in effect.tests:
        return effect.testing(need._replace(least=least))
    return effect.changing(need.counter, -least) if need in effect.costs else effect


def with_changes(effect: Effect, changes: Iterable[Change]) -> Effect:
    return reduce(lambda so_far, change: so_far.changing(*change), changes, effect)


def scaled(effect: Effect, counter: int, factor: float) -> Effect:
    def new(its: int, number: int) -> int:
        return int(math.copysign(max(1, round(abs(number) * factor)), number)) if its == counter and number else number

    tests = tuple(each._replace(least=new(*each[:2])) for each in effect.tests)
    return effect._replace(tests=tests, changes=tuple(each._replace(amount=new(*each)) for each in effect.changes))
