"""How far counters have to count. Few need all their range, and one with no maximum must be cut off to be listed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rmlearn.model.counters import LARGEST, Counters, Effect
from rmlearn.model.steps import Label

_LEAST_USUAL_BOUND = 10


def marks(counters: Counters) -> dict[str, list[int]]:
    """For each counter, the amounts that make a difference: what it is compared with, and the prices taken from it."""
    found: dict[str, set[int]] = {name: set() for name in counters.maxima}
    prices = (price for effect in counters.effects for price in effect.takes.items())
    for name, amount in (*counters.comparisons.values(), *prices):
        found[name].add(amount)
    return {name: sorted(amounts) or [1] for name, amounts in found.items()}


def tight(counters: Counters) -> Counters:
    """They give the same comparisons. A counter that nothing takes from can stop at the last amount that is tested."""
    spent = {name for effect in counters.effects for name in effect.takes}
    return _at_most(counters, {name: own[-1] for name, own in marks(counters).items() if name not in spent})


def bounded(counters: Counters, bound: int | None = None) -> Counters:
    """None goes past the bound, unless it is tested further up. By default only those with no maximum get one."""
    counters = tight(counters)
    tops = {name: own[-1] for name, own in marks(counters).items()}
    if bound is not None:
        return _at_most(counters, {name: max(bound, top) for name, top in tops.items()})
    endless = (name for name, maximum in counters.maxima.items() if maximum is None)
    return _at_most(counters, {name: max(_LEAST_USUAL_BOUND, 2 * tops[name]) for name in endless})


def highest(counters: Counters, episodes: Iterable[Iterable[Label]]) -> dict[str, int]:
    """The most that each holds in these episodes."""
    seen = {counters.start}.union(values for labels in episodes for _, values in counters.along(labels))
    return counters.named([max(column) for column in zip(*seen, strict=True)])


def combinations(counters: Counters) -> int:
    """Of the values of counters that all have a maximum."""
    return math.prod(1 + (maximum or 0) for maximum in counters.maxima.values())


def _at_most(counters: Counters, ceilings: Mapping[str, int]) -> Counters:
    """No effect then adds more than there is room for, so counters that behave alike are mostly written alike."""
    maxima = counters.maxima
    maxima = {**maxima, **{name: min(ceiling, maxima[name] or LARGEST) for name, ceiling in ceilings.items()}}
    effects = (
        Effect(when, tuple((name, amount and min(amount, maxima[name] or amount)) for name, amount in changes))
        for when, changes in counters.effects
    )
    return replace(counters, maxima=maxima, effects=tuple(effects))
