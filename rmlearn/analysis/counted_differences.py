"""Comparing tasks of which at least one has counters.

If their counters are the same but for their names, it may be enough to compare the machines. Otherwise the pairs of
situations are searched.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rmlearn.analysis.charts import single_steps
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import plainness
from rmlearn.model.branching import TooLarge
from rmlearn.model.ceilings import marks
from rmlearn.model.counters import Comparison, Counters, Effect
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.renaming import renamed_machine, renamed_term
from rmlearn.model.situations import Product, Situation
from rmlearn.model.splitting import leaves_of, split
from rmlearn.model.steps import Label
from rmlearn.model.sweeps import Outlook, Sweep
from rmlearn.model.ways import breadth_first, letters_of

_MOST_PAIRS, _MOST_STEPS = 2 * MAX_FLAT_STATES, 300_000
_STEPS_TO_SWEEP = 60_000
_Pair = tuple[Situation, Situation] | None
"""None stands for a step on which the two differ."""


class Found(NamedTuple):
    trace: tuple[Label, ...]
    is_shortest: bool


def with_common_names(
    library: Library, task: str, labels: Sequence[Label] | None, numbers: dict[Hashable, int]
) -> Library | None:
    """Just the task, with each counter named for how it counts, and no effects. None if it has two that count alike."""
    counters = library.counters_of([task])
    manners = {name: _manner(counters, name, labels) for name in counters.maxima}
    names = {name: f"\0{numbers.setdefault(manner, len(numbers))}" for name, manner in manners.items()}
    if len(set(names.values())) < len(names):
        return None
    spelt, own = _respelt(counters, names), library.select(task)
    machines = {name: renamed_machine(replace(machine, fit=None), spelt) for name, machine in own.machines.items()}
    return replace(own, machines=machines, counters=Counters(dict.fromkeys(names.values())))


def _respelt(counters: Counters, names: dict[str, str]) -> dict[str, str]:
    return {name: Comparison(names[it.counter], it.at_least).name for name, it in counters.comparisons.items()}


def _manner(counters: Counters, name: str, labels: Sequence[Label] | None) -> Hashable:
    """All that decides a counter's comparisons, with numbers for names. A maximum that is beyond them all does not."""
    own, spent = counters.behind([Comparison(name, 1).name]), {each for it in counters.effects for each in it.takes}
    steps = [own.effects] if labels is None else [_due(own.effects, label, own.inputs) for label in labels]
    changed = dict.fromkeys([name, *(each for step in steps for it in step for each, _ in it.changes), *own.maxima])
    numbers, tops = {each: str(number) for number, each in enumerate(changed)}, marks(counters)
    spelt = _respelt(own, numbers)
    shapes = (
        tuple((renamed_term(when, spelt), frozenset((numbers[c], n) for c, n in changes)) for when, changes in step)
        for step in steps
    )
    maxima = ((each, own.maxima[each]) for each in changed)
    return *shapes, *(most if each in spent or (most and most < tops[each][-1]) else None for each, most in maxima)


def _due(effects: Sequence[Effect], label: Label, inputs: Label) -> tuple[Effect, ...]:
    """Those that a step with this label tries, with only their comparisons left to test."""
    tried = (it for it in effects if it.when.meets(Term(label & inputs, inputs - label)))
    due = [Effect(Term(when.present - inputs, when.absent - inputs), changes) for when, changes in tried]
    for when, changes in due[:1]:  # For the first, to test that its price is there is no test at all.
        prices = {Comparison(name, -amount).name for name, amount in changes if amount and amount < 0}
        due[0] = Effect(Term(when.present - prices, when.absent), changes)
    return tuple(due)


class PairSearch:
    """Over these labels, or else all that are `possible`. Rewards may differ by the `margin`."""

    def __init__(
        self, a: Product, b: Product, labels: Sequence[Label] | None, possible: Possibility, margin: float
    ) -> None:
        self._a, self._b, self._labels, self._possible, self._margin = a, b, labels, possible, margin
        self._letters: dict[Label, int] = {}
        self._witnesses, self._steps = cache(self._new_witnesses), 0

    def difference(self) -> Found | None:
        """Raises TooLarge if there are too many pairs, and a narrower search finds none either."""
        start: _Pair = self._a.start, self._b.start
        way = None
        try:
            for count, (pair, way) in enumerate(breadth_first(start, self._onward)):
                if pair is None:
                    return Found(self._trace(way), is_shortest=True)
                if count > _MOST_PAIRS or self._steps > _MOST_STEPS:
                    raise TooLarge("its counters can take too many values")
            return None
        except TooLarge as error:
            if trace := self._further_on(start):
                return Found(trace, is_shortest=False)
            steps = len(letters_of(way))
            agreement = f". They agree on all traces of up to {steps} steps" * (steps > 1)
            raise TooLarge(f"{self._a.task!r} is too large to compare: {error.cause}{agreement}") from None

    def _further_on(self, start: _Pair) -> tuple[Label, ...] | None:
        if self._labels is None:
            least = {label for side in (self._a, self._b) for label in single_steps(side.library, side.task)}
            self._labels = sorted(set(map(self._possible.nearest, least)), key=plainness)
        sweep = Sweep(start, self._onward, _outlook, _STEPS_TO_SWEEP, len(self._labels))
        return next((self._trace(sweep.ways[None]) for layer in sweep if None in layer), None)

    def _trace(self, way: object) -> tuple[Label, ...]:
        return tuple(map(list(self._letters).__getitem__, letters_of(way)))

    def _onward(self, pair: _Pair) -> Iterator[tuple[int, _Pair]]:
        if pair is None:
            return
        a, b = pair
        for label in self._labels or self._witnesses(a.conditions + b.conditions):
            (x, after_a, _), (y, after_b, _) = a[label], b[label]
            letter, self._steps = self._letters.setdefault(label, len(self._letters)), self._steps + 1
            if x.outcome is not y.outcome or abs(x.reward - y.reward) > self._margin:
                yield letter, None
            elif after_a is not None and after_b is not None:
                yield letter, (after_a, after_b)

    def _new_witnesses(self, conditions: tuple[Guard, ...]) -> list[Label]:
        found = (self._possible.witness([term]) for term in leaves_of(split(conditions)))
        return sorted((label for label in found if label is not None), key=plainness)


def _outlook(pair: _Pair) -> Outlook:
    if pair is None:
        return None, float("inf")
    (ours, promise), (theirs, more) = pair[0].outlook, pair[1].outlook
    return (ours, theirs, sum(pair[0].values_held) - sum(pair[1].values_held)), promise + more
