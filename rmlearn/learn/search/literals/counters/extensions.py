"""The economies that have one more part than a given one."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, count, islice, permutations, product, starmap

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

MOST_COUNTERS = 8
"""That one literal depends on."""


class Extensions(Editor):
    def __init__(
        self, feature: Economy, events: Sequence[int], has_timers: bool, companions: Mapping[int, Sequence[int]]
    ) -> None:
        super().__init__(feature)
        self._events, self._has_timers, self._companions = events, has_timers, companions

    def shuffled(self, beside: Iterable[Economy], rng: random.Random) -> Iterator[Economy]:
        has_room = self._new + 1 < MOST_COUNTERS
        added = chain(self._prerequisites(), self._relays(), self._timers()) if has_room else ()
        added = chain(added, self._delays()) if has_room and not self._feature.has_a_timer else added
        edits = [*self._involved(), *self._involved_in_other_units(), *self._moved(), *self._conditioned(), *added]
        edits += self._rationed()
        edits += chain.from_iterable(map(self._grafted, beside))
        rng.shuffle(edits)
        return chain.from_iterable(map(self._listed, edits))

    def _involved(self) -> Iterator[Edited]:
        """A further event changes a counter, or a further effect does."""
        for counter, most in self._maxima.items():
            gain = max(dict(each.changes)[counter] for each in self._feature.sources(counter))
            amounts = {1, -1, RESET} if most == 1 else {1, gain, -1, -2, -gain, RESET, -max(self._numbers(counter))}
            for amount in sorted(amounts):
                for event in (*self._events, *[EVERY_STEP] * (self._has_timers and amount != RESET)):
                    yield (*self._effects, Effect(event, (), (Change(counter, amount),))), self._maxima
                for index, effect in enumerate(self._effects):
                    if index or effect.event != EVERY_STEP:
                        yield self._with(index, effect.changing(counter, amount))

    def _involved_in_other_units(self) -> Iterator[Edited]:
        """A further event takes what had looked like part of a price, or moves half of the least amount."""
        for counter in self._maxima:
            for cost, event in product(range(1, min(4, max(self._numbers(counter)))), self._events):
                lowered = [_lowered(each, counter, cost) for each in self._effects]
                taking, maxima = Effect(event, (), (Change(counter, -cost),)), {**self._maxima, counter: NO_MAXIMUM}
                yield (*lowered, taking), maxima
                # The higher limits may have stood for all that was bought before, each thing at a price of one.
                buying = [_bought(each, counter) for each in self._effects]
                yield (*buying, taking), maxima
                pairs = zip(self._effects, buying, strict=True)
                after = [new if new == old else new.testing(Test(self._new, 1)) for old, new in pairs]
                yield (*after, taking.changing(self._new, 1)), {**maxima, self._new: 1}
            finer = [scaled(each, counter, 2) for each in self._effects]
            for event, half in product(self._events if max(self._numbers(counter)) > 1 else (), (1, -1)):
                yield (*finer, Effect(event, (), (Change(counter, half),))), {**self._maxima, counter: NO_MAXIMUM}

    def _rationed(self) -> Iterator[Edited]:
        """What an effect only tested is used up, but lasts for a few times."""
        for (index, effect), times in product(enumerate(self._effects), (2, 3, 5)):
            for counter in (test.counter for test in effect.tests if test[1:] == (1, True) and effect.changes):
                effects = [scaled(each, counter, times) for each in self._effects]
                effects[index] = effect.without(Test(counter, 1)).changing(counter, -1)
                yield from ((effects, {**self._maxima, counter: most}) for most in (times, 2 * times, NO_MAXIMUM))

    def _moved(self) -> Iterator[Edited]:
        """An effect has another event, or a second does the same, or pays as much. Or the first takes what it tests."""
        for (index, effect), event in product(enumerate(self._effects), self._events):
            if effect.changes:
                yield self._with(index, effect._replace(event=event))
                if effect.tests or len(effect.changes) > 1:
                    yield self._with(index, effect, effect._replace(event=event))
            prices = {counter: -least for counter, least, holds in effect.needs if holds}
            buying = Effect(event, (), tuple(sorted(starmap(Change, prices.items()))))
            if len(prices) > 1:
                asking = effect.question._replace(event=event)
                yield self._with(index, effect, buying)
                yield from (self._with(index, effect, _bought(asking, counter)) for counter in prices)
            if not effect.changes:
                yield self._with(index, buying)

    def _conditioned(self) -> Iterator[Edited]:
        """An effect needs one more test to pass, or another proposition to hold or not."""
        for index, effect in enumerate(self._effects):
            for event, holds in product(self._companions[effect.event] if effect.changes else (), (True, False)):
                if event not in dict(effect.setting):
                    yield self._with(index, effect._replace(setting=tuple(sorted([*effect.setting, (event, holds)]))))
        for counter, holds in product(self._maxima, (True, False)):
            for least in sorted(self._numbers(counter)):
                for index, effect in enumerate(self._effects):
                    yield self._with(index, effect.testing(Test(counter, least, holds)))

    def _prerequisites(self) -> Iterator[Edited]:
        """An effect needs a new counter, which some event or another effect fills. Or it needs that to be empty."""
        new = self._new
        for (index, effect), event in product(enumerate(self._effects), self._events):
            filling, flagged = Effect(event, (), (Change(new, 1),)), effect.testing(Test(new, 1))
            yield self._with(index, flagged, filling, most=1)
            yield self._with(index, effect.testing(Test(new, 1, False)), filling, most=1)
            if effect.event != EVERY_STEP:
                yield from (self._with(index, effect.changing(new, -n), filling, most=n) for n in (1, 3))
                yield from (self._with(index, effect.changing(new, -n), filling, most=NO_MAXIMUM) for n in (1, 2))
            elif index:
                yield self._cleared_along(self._with(index, flagged, filling, most=1), effect)
            else:
                yield from (self._with(0, effect.testing(Test(new, n)), filling, most=NO_MAXIMUM) for n in (2, 4))
        known = sorted({each.event for each in self._effects} - {EVERY_STEP})
        for (index, effect), (raising, lowering) in product(enumerate(self._effects), permutations(known, 2)):
            switches = Effect(raising, (), (Change(new, 1),)), Effect(lowering, (), (Change(new, RESET),))
            yield self._with(index, effect.testing(Test(new, 1)), *switches, most=1)
        for ((index, effect), (source, other)), n in product(permutations(enumerate(self._effects), 2), (1, 2, 3)):
            if other.needs and other.event != EVERY_STEP:
                for dependent in (effect.testing(Test(new, n)), *[effect.changing(new, -n)] * (effect.event >= 0)):
                    effects, maxima = self._with(index, dependent, most=n)
                    yield (*effects[:source], other.changing(new, 1), *effects[source + 1 :]), maxima

    def _relays(self) -> Iterator[Edited]:
        """An effect only raises a flag, and a second event does the rest."""
        for (index, effect), event in product(enumerate(self._effects), self._events):
            gains = tuple(each for each in effect.changes if each.amount > 0)
            if index and gains and effect.event not in (event, EVERY_STEP):
                first = effect._replace(changes=tuple(each for each in effect.changes if each not in gains))
                second = Effect(event, (), gains).changing(self._new, -1)
                yield self._with(index, first.changing(self._new, 1), second, most=1)

    def _timers(self) -> Iterator[Edited]:
        """An effect has to wait, or to hurry. The time counts from another effect, or while one of its needs is met."""
        new = self._new
        tick = Effect(EVERY_STEP, (), (Change(new, 1),))
        for (index, effect), steps in product(enumerate(self._effects if self._has_timers else ()), ROUGH_COUNTS[1::2]):
            for holds in (True, False) if effect.event != EVERY_STEP else ():
                timed = effect.testing(Test(new, steps, holds))
                for need in effect.needs:
                    yield self._with(index, timed.changing(new, RESET), tick.testing(need), most=NO_MAXIMUM)
                effects, maxima = self._with(index, timed, most=NO_MAXIMUM)
                for source, other in enumerate(effects):
                    if other.event != EVERY_STEP:
                        yield (*effects[:source], other.changing(new, RESET), *effects[source + 1 :], tick), maxima

    def _delays(self) -> Iterator[Edited]:
        """An effect waits until some steps after a few loads, as at a stove, and then both counts start over.

        A load is an event, or the effect's own event after that one has fetched it.
        """
        loads, timer, fetched = islice((number for number in count() if number not in self._maxima), 3)
        for (index, effect), event in product(enumerate(self._effects if self._has_timers else ()), self._events):
            at_once = [Effect(event, (), (Change(loads, 1),))]
            in_two_steps = [
                Effect(event, (), (Change(fetched, 1),)),
                Effect(effect.event, (), (Change(loads, 1), Change(fetched, -1))),
            ]
            for loading, times, steps in product((at_once, in_two_steps), (1, 2, 3), ROUGH_COUNTS[2:]):
                if effect.event not in (event, EVERY_STEP):
                    waiting = effect.testing(Test(timer, steps)).changing(loads, RESET).changing(timer, RESET)
                    tick = Effect(EVERY_STEP, (Test(loads, times),), (Change(timer, 1),))
                    effects, maxima = self._with(index, waiting, tick, *loading, most=NO_MAXIMUM)
                    yield effects, {**maxima, timer: NO_MAXIMUM, fetched: 1}

    def _grafted(self, other: Economy) -> Iterator[Edited]:
        """An effect needs what another literal does. That comes with its counters, and may start them over."""
        free = (number for number in range(MOST_COUNTERS) if number not in self._maxima)
        new = dict(zip(dict(other.maxima), free, strict=False))
        if len(new) < len(other.maxima) or other.is_part_of(self._feature):
            return
        first, *rest = (each.renumbered(new) for each in other.effects)
        maxima = self._maxima | {new[counter]: most for counter, most in other.maxima}
        for (index, effect), less in product(enumerate(self._effects), (0, 1, 3)):
            tests = (each._replace(least=each.least - less * (each.least > 4)) for each in first.needs)
            dependent = reduce(Effect.testing, tests, effect)
            yield (*self._with(index, dependent)[0], first, *rest), maxima
            yield (*self._with(index, with_changes(dependent, first.changes))[0], *rest), maxima

    def _cleared_along(self, edit: Edited, gated: Effect) -> Edited:
        """The new flag falls wherever a counter that it lets rise is lowered."""
        fed = {counter for counter, _ in gated.changes}
        lowering = [each for each in edit[0] if any(its in fed and amount <= 0 for its, amount in each.changes)]
        return [each.changing(self._new, RESET) if each in lowering else each for each in edit[0]], edit[1]


def _bought(effect: Effect, counter: int) -> Effect:
    limits = [each for each in effect.needs if each.counter == counter and each.holds]
    return reduce(Effect.without, limits, effect).changing(counter, -1) if limits and effect.event >= 0 else effect


def _lowered(effect: Effect, counter: int, by: int) -> Effect:
    for need in effect.needs:
        effect = needing(effect, need, need.least - by) if need.counter == counter and need.least > by else effect
    return effect
