"""The economies that have other numbers than a given one, or fewer parts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from itertools import combinations, permutations, product

from rmlearn.learn.search.literals.counters.economies import (
    EVERY_STEP,
    NO_MAXIMUM,
    RESET,
    Change,
    Economy,
    Effect,
    Test,
)
from rmlearn.learn.search.literals.counters.edits import ROUGH_COUNTS, Edited, Editor, needing, scaled, with_changes


class Relatives(Editor):
    def all(self) -> list[Economy]:
        return self._listed(
            *self._smaller(),
            *self._renumbered(),
            *self._rescaled(),
            *self._capped(),
            *self._merged(),
            *self._split(),
            *self._reordered(),
        )

    def smaller(self) -> list[Economy]:
        return self._listed(*self._smaller())

    def _smaller(self) -> Iterator[Edited]:
        for index, effect in enumerate(self._effects):
            if index:
                yield self._with(index)
            for test in effect.tests:
                yield self._with(index, effect.without(test))
            for counter, _ in effect.changes:
                yield self._with(index, effect.changing(counter, None))
            for rest in combinations(effect.setting, len(effect.setting) - 1) if effect.setting else ():
                yield self._with(index, effect._replace(setting=rest))
        first = self._effects[0]
        yield self._with(0, Effect(EVERY_STEP, tuple(sorted(first.needs))))
        for counter, effects in ((each, self._effects) for each in self._maxima):
            yield [_ignoring(each, counter) for each in effects], self._maxima
            for source in self._feature.sources(counter):
                yield [_bypassing(each, counter, source) for each in effects], self._maxima

    def _merged(self) -> Iterator[Edited]:
        """Two counters become one, or two effects of one event do."""
        for kept, gone in permutations(self._maxima, 2):
            new = {counter: kept if counter == gone else counter for counter in self._maxima}
            yield [each.renumbered(new) for each in self._effects], self._maxima
        for (index, one), (place, other) in permutations(enumerate(self._effects), 2):
            if one.event == other.event and place:
                effects, maxima = self._with(index, with_changes(one, other.changes))
                yield (*effects[:place], *effects[place + 1 :]), maxima

    def _split(self) -> Iterator[Edited]:
        """What an effect lowers, its event resets in any case."""
        for index, effect in enumerate(self._effects):
            if resets := tuple(Change(counter, RESET) for counter, amount in effect.changes if amount <= 0):
                gains = tuple(each for each in effect.changes if each.amount > 0)
                yield self._with(index, effect.question._replace(changes=gains), Effect(effect.event, (), resets))

    def _reordered(self) -> Iterator[Edited]:
        """That matters where two events come on one step."""
        for index, effect in enumerate(self._effects):
            if effect.changes and effect.event != EVERY_STEP:
                yield self._with(index, effect._replace(is_early=not effect.is_early))

    def _renumbered(self) -> Iterator[Edited]:
        for index, effect in enumerate(self._effects):
            for need in effect.needs:
                yield from (self._with(index, needing(effect, need, new)) for new in _numbers_near(need.least))
            for test in effect.tests if effect.event != EVERY_STEP else ():
                if test.holds:
                    yield self._with(index, effect.without(test).changing(test.counter, -test.least))
            for counter, amount in effect.changes:
                if amount > 0:
                    yield from (self._with(index, effect.changing(counter, new)) for new in _numbers_near(amount))
                elif amount == RESET:
                    yield self._with(index, effect.changing(counter, -1))
                    for rough in ROUGH_COUNTS if index and len(effect.changes) == 1 else ():
                        if rough < max(self._numbers(counter)):
                            yield self._with(index, *_taking_up_to(rough, counter, effect))
                else:
                    tested = effect.testing(Test(counter, -amount))
                    yield from (self._with(index, tested.changing(counter, new)) for new in (None, RESET))
                    yield self._with(index, effect.changing(counter, RESET))
                    if amount < -1 and index:
                        yield self._with(index, *_taking_up_to(-amount, counter, effect))

    def _rescaled(self) -> Iterator[Edited]:
        """In the unit of any amount, or in half of it. Or in finer units, with one amount between the old ones."""
        for counter, most in self._maxima.items():
            amounts = {abs(amount) for each in self._effects for its, amount in each.changes if its == counter}
            for factor in sorted({n / unit for unit in amounts - {0} for n in (1, 2)} | {2} - {1}) if most != 1 else ():
                effects = [scaled(each, counter, factor) for each in self._effects]
                yield effects, (maxima := {**self._maxima, counter: math.ceil(most * factor)})
                for (index, effect), step in product(enumerate(effects if factor == 2 else ()), (-1, 1)):
                    if amount := dict(effect.changes).get(counter):
                        yield (*effects[:index], effect.changing(counter, amount + step), *effects[index + 1 :]), maxima

    def _capped(self) -> Iterator[Edited]:
        """Another maximum. Or equal numbers move together, a maximum among them."""
        for counter, most in self._maxima.items():
            highest = max(self._numbers(counter))
            for new in {NO_MAXIMUM, *range(highest, highest + 4), 2 * highest, *_numbers_near(most or 3 * highest)}:
                yield self._effects, {**self._maxima, counter: new}
            for old in self._numbers(counter):
                for new in _numbers_near(old):
                    effects = [needing(each, Test(counter, old), new) for each in self._effects]
                    effects = [needing(each, Test(counter, old, False), new) for each in effects]
                    yield effects, {**self._maxima, counter: new if most == old else most}


def _numbers_near(number: int) -> list[int]:
    """
    >>> _numbers_near(1), _numbers_near(12)
    ([2, 3], [6, 8, 10, 11, 13, 14, 18, 24])
    """
    near = {number - 2, number - 1, number + 1, number + 2, number // 2, 2 * number // 3, 3 * number // 2, 2 * number}
    return sorted(each for each in near if 0 < each != number)


def _taking_up_to(amount: int, counter: int, effect: Effect) -> tuple[Effect, Effect]:
    """It takes what there is, if that is less."""
    return effect.changing(counter, -amount), effect.changing(counter, RESET).testing(Test(counter, amount, False))


def _bypassing(effect: Effect, counter: int, source: Effect) -> Effect:
    """In place of that counter, it needs what the counter's source needs."""
    is_asking = any(each.counter == counter and each.holds for each in effect.needs)
    return _ignoring(reduce(Effect.testing, source.needs if is_asking else (), effect), counter)


def _ignoring(effect: Effect, counter: int) -> Effect:
    return effect.changing(counter, None)._replace(tests=tuple(t for t in effect.tests if t.counter != counter))
