"""Counters as the search sees them: numbered, and with all that one literal depends on in one value."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

NEVER, EVERY_STEP = -2, -1
"""As events. The others are the numbers of propositions."""
RESET = 0
"""As an amount."""
NO_MAXIMUM = 0

PRICE_OF_A_PART = 1.5
"""In nats, for a counter, a maximum, a test or a change. Numbers and events are paid for beside it."""
_TIE_BREAK = 0.1
"""So that a test is preferred to a change, and no maximum to one of 1."""


class Test(NamedTuple):
    """`counter >= least`, or its negation, before the step."""

    counter: int
    least: int
    holds: bool = True


class Change(NamedTuple):
    counter: int
    amount: int


class Effect(NamedTuple):
    """It happens on its event if its tests pass, and all that it takes can be paid."""

    event: int
    tests: tuple[Test, ...] = ()
    changes: tuple[Change, ...] = ()
    is_early: bool = False
    """What it adds can be spent on the same step."""
    setting: tuple[tuple[int, bool], ...] = ()
    """Further propositions that must hold beside its event, or must not."""

    @property
    def costs(self) -> tuple[Test, ...]:
        return tuple([Test(counter, -amount) for counter, amount in self.changes if amount < 0])

    @property
    def needs(self) -> tuple[Test, ...]:
        return self.tests + self.costs

    @property
    def question(self) -> Effect:
        """Whether it could happen, without its changes."""
        return Effect(self.event, tuple(sorted(self.needs)), setting=self.setting)

    def changing(self, counter: int, amount: int | None) -> Effect:
        """Instead of what it did to that counter. None leaves it alone."""
        changes = [each for each in self.changes if each.counter != counter]
        changes += [] if amount is None else [Change(counter, amount)]
        return Effect(self.event, self.tests, tuple(sorted(changes)), self.is_early, self.setting)

    def testing(self, test: Test) -> Effect:
        others = (each for each in self.tests if (each.counter, each.holds) != (test.counter, test.holds))
        return Effect(self.event, tuple(sorted([*others, test])), self.changes, self.is_early, self.setting)

    def without(self, test: Test) -> Effect:
        return self._replace(tests=tuple(each for each in self.tests if each != test))

    def renumbered(self, new: Mapping[int, int]) -> Effect:
        tests = {each._replace(counter=new[each.counter]) for each in self.tests}
        amounts = {new[counter]: amount for counter, amount in self.changes}
        return self._replace(tests=tuple(sorted(tests)), changes=tuple(sorted(starmap(Change, amounts.items()))))


Maxima = tuple[tuple[int, int], ...]
"""Each counter's number, with its maximum."""


class Economy(NamedTuple):
    """As a feature, it holds on the steps on which its first effect happens. Only that one may change nothing."""

    effects: tuple[Effect, ...]
    maxima: Maxima

    @property
    def in_order(self) -> list[Effect]:
        """As they apply. Timers run first. What takes comes before what adds, unless that is early."""
        return sorted(self.effects, key=_priority)

    @property
    def has_a_timer(self) -> bool:
        return any(each.event == EVERY_STEP and each.changes for each in self.effects)

    def sources(self, counter: int) -> list[Effect]:
        return [each for each in self.effects if dict(each.changes).get(counter, 0) > 0]

    def starts_of_a_timer(self, counter: int) -> list[Effect]:
        """The effects that let it run, or else those that set it back."""
        gates = (test.counter for each in self.sources(counter) for test in each.needs if test.counter != counter)
        starts = [source for gate in gates for source in self.sources(gate)]
        return starts or [each for each in self.effects if dict(each.changes).get(counter, 1) <= 0]

    def is_part_of(self, other: Economy) -> bool:
        """Whether the other has these very counters."""
        if not set(self.maxima) <= set(other.maxima):
            return False
        counters = frozenset(dict(self.maxima))
        theirs = {_within(each, counters) for each in other.effects}
        return {each for each in theirs if each.changes} == {each for each in self.effects if each.changes}


def economy(effects: Iterable[Effect], maxima: dict[int, int]) -> Economy | None:
    """Without what the first effect does not depend on. None if that leaves it no counter that can rise."""
    first, *others = effects
    parts = [_parts(each) for each in (first, *others)]
    used, size = set(parts[0].read), 0
    while size < (size := len(used)):
        for each in parts:
            if not used.isdisjoint(each.changed):
                used |= each.read
    if not used or not used <= frozenset().union(*[each.raised for each in parts]):
        return None
    if len(used) < len(maxima):
        counters = frozenset(used)
        first, others = _within(first, counters), [_within(each, counters) for each in others]
    kept = sorted({each for each in others if each.changes and each != first})
    return Economy((first, *kept), tuple([(counter, maxima[counter]) for counter in sorted(used)]))


def price_of(feature: Economy, beside: Collection[Economy], events: int) -> float:
    """Counters that are paid for already cost nothing."""
    if beside and any(feature.is_part_of(other) for other in beside):
        return _price(feature.effects[0].question, events)
    price = sum([_price(each, events) for each in feature.effects])
    for _, most in feature.maxima:
        price += PRICE_OF_A_PART + (most and _price_of_number(most) + _TIE_BREAK)
    return price


class _Parts(NamedTuple):
    read: frozenset[int]
    changed: frozenset[int]
    raised: frozenset[int]


_remembered = lru_cache(1 << 15)
"""Relatives share nearly all their effects."""


@_remembered
def _parts(effect: Effect) -> _Parts:
    read, changed = (frozenset(each.counter for each in own) for own in (effect.needs, effect.changes))
    return _Parts(read, changed, frozenset(counter for counter, amount in effect.changes if amount > 0))


@_remembered
def _within(effect: Effect, counters: frozenset[int]) -> Effect:
    return effect._replace(changes=tuple(each for each in effect.changes if each.counter in counters))


@_remembered
def _priority(effect: Effect) -> tuple[bool, bool, bool, Effect]:
    return effect.event != EVERY_STEP, not effect.is_early, not effect.costs, effect


@_remembered
def _price(effect: Effect, events: int) -> float:
    numbers = [each[1] for each in (*effect.tests, *effect.changes)]
    naming = math.log(events + 1) * (effect.event != EVERY_STEP or bool(effect.changes))
    naming += len(effect.setting) * (PRICE_OF_A_PART + math.log(events + 1))
    return (
        naming
        + _TIE_BREAK * (len(effect.changes) + effect.is_early)
        + sum(PRICE_OF_A_PART + _price_of_number(each) for each in numbers)
    )


def _price_of_number(number: int) -> float:
    """A reset is a little dearer than taking one, which it could hide."""
    return math.log(abs(number)) if number != RESET else 2 * _TIE_BREAK
