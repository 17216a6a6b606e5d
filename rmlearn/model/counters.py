"""Stocks, flags and timers. They follow from the labels alone, and reach a machine as propositions like `wood >= 2`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label

LARGEST = 10**9
"""Of maxima, amounts and constants."""
Values = tuple[int, ...]
"""What each counter holds, in the order in which they are declared."""

_COMPARISON = re.compile(r"(.+) >= ([1-9][0-9]{0,9})", re.DOTALL)
_LIKE_A_COMPARISON = re.compile(r"(.+?) ?(?:[<>]=?|[=!]?=) ?[-+]?[0-9.]+", re.DOTALL)
_STEPS_TO_REMEMBER = 100_000


class Comparison(NamedTuple):
    """
    >>> Comparison("wood", 2).name, Comparison.spelt_by("wood >= 2"), Comparison.spelt_by("wood")
    ('wood >= 2', Comparison(counter='wood', at_least=2), None)
    """

    counter: str
    at_least: int

    @property
    def name(self) -> str:
        return f"{self.counter} >= {self.at_least}"

    @classmethod
    def spelt_by(cls, name: str) -> Comparison | None:
        return cls(match[1], int(match[2])) if (match := _COMPARISON.fullmatch(name)) else None


class Effect(NamedTuple):
    """On a step where `when` holds, all its changes happen, or none if what it takes is not there."""

    when: Term
    changes: tuple[tuple[str, int | None], ...]
    """For each counter, an amount to add, a negative one to take, or None to reset it."""

    @classmethod
    def of(cls, when: Mapping[str, bool], changes: Mapping[str, int | None]) -> Effect:
        return cls(Term.of(when), tuple(sorted(changes.items())))

    @property
    def adds(self) -> dict[str, int]:
        return {name: amount for name, amount in self.changes if amount is not None and amount > 0}

    @property
    def takes(self) -> dict[str, int]:
        return {name: -amount for name, amount in self.changes if amount is not None and amount < 0}

    @property
    def resets(self) -> list[str]:
        return [name for name, amount in self.changes if amount is None]


@dataclass(frozen=True)
class Counters:
    """Each starts an episode at 0. Effects apply in order, and all comparisons read the values from before the step.

    >>> effects = Effect.of({"chop": True}, {"wood": 1}), Effect.of({"make": True}, {"wood": -2})
    >>> counters = Counters({"wood": 9}, effects).behind(["wood >= 2"])
    >>> [sorted(label) for label in counters.labels(map(frozenset, [["chop"], ["chop"], ["make"], ["make"]]))]
    [['chop'], ['chop'], ['make', 'wood >= 2'], ['make']]
    """

    maxima: Mapping[str, int | None] = field(default_factory=dict)
    """By name. Sums stop there."""
    effects: tuple[Effect, ...] = ()
    tested: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The comparisons that guards test. A library fills this in."""

    def __post_init__(self) -> None:
        for name, maximum in self.maxima.items():
            if not name or not (maximum is None or 0 < maximum <= LARGEST):
                raise InputError(
                    f"the counter {quoted(name)} needs a name, and a maximum from 1 to {LARGEST:,} or none"
                )
        for number, effect in enumerate(self.effects, 1):
            if problem := self._fault_of(effect):
                raise InputError(f"effect {number}: {problem}")

    def _fault_of(self, effect: Effect) -> str | None:
        if not effect.changes or len(dict(effect.changes)) < len(effect.changes):
            return "it must change some counter, and each at most once"
        for name, amount in effect.changes:
            if name not in self.maxima:
                return f"it changes {quoted(name)}, which is not one of the counters"
            if amount is not None and not 0 < abs(amount) <= LARGEST:
                return f"what it adds to {quoted(name)} or takes must be from 1 to {LARGEST:,}"
        return None

    def __bool__(self) -> bool:
        return bool(self.maxima)

    def __hash__(self) -> int:
        return hash((frozenset(self.maxima.items()), self.effects))

    def __reduce__(self) -> tuple[type[Counters], tuple[object, ...]]:
        """The steps that it remembers need not travel to other processes."""
        return Counters, (self.maxima, self.effects, self.tested)

    def comparison(self, name: str) -> Comparison | None:
        """What a proposition compares, if it is about one of these counters."""
        found = Comparison.spelt_by(name)
        return found if found and found.counter in self.maxima else None

    def refuse_misspelt(self, names: Iterable[str]) -> None:
        """`wood > 1` would otherwise be a plain proposition, which no step holds."""
        for name in sorted(names):
            if (like := _LIKE_A_COMPARISON.fullmatch(name)) and like[1] in self.maxima and not self.comparison(name):
                raise InputError(
                    f"{quoted(name)} is no comparison. Those are written like {quoted(like[1] + ' >= 2')}, with a "
                    'whole number from 1 up, and are set to false for "less than"'
                )

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """All that guards or effects test, by name."""
        names = self.tested.union(*(effect.when.literals for effect in self.effects))
        found = filter(None, map(self.comparison, names))
        return {each.name: each for each in sorted(found)}

    @cached_property
    def names_of_comparisons(self) -> frozenset[str]:
        return frozenset(self.comparisons)

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The other propositions that effects test."""
        return frozenset().union(*(effect.when.literals for effect in self.effects)).difference(self.comparisons)

    def needs(self, effect: Effect) -> set[str]:
        """The counters that decide whether an effect happens."""
        return {*effect.takes, *(each.counter for each in map(self.comparison, effect.when.literals) if each)}

    def behind(self, names: Iterable[str]) -> Counters:
        """Just those that the comparisons among these propositions depend on."""
        compared = [each for each in map(self.comparison, names) if each] if self else []
        changers: dict[str, list[Effect]] = {name: [] for name in self.maxima}
        for effect in self.effects:
            for name, _ in effect.changes:
                changers[name].append(effect)
        needed, seen = {each.counter for each in compared}, set[Effect]()
        for name in (queue := list(needed)):
            for effect in set(changers[name]) - seen:
                seen.add(effect)
                queue += self.needs(effect) - needed
                needed |= self.needs(effect)
        return self.only(needed, frozenset(each.name for each in compared))

    def joined(self, other: Counters) -> Counters:
        """Where both have a counter of one name, it must be the same, with all that is tied to it."""
        new = other.only(other.maxima.keys() - self.maxima.keys())
        return Counters({**self.maxima, **new.maxima}, self.effects + new.effects)

    @property
    def size(self) -> int:
        """One for each maximum, and for each effect's literals and changes."""
        parts = sum(len(effect.when.literals) + len(effect.changes) for effect in self.effects)
        return parts + sum(maximum is not None for maximum in self.maxima.values())

    def only(self, names: Collection[str], tested: frozenset[str] = frozenset()) -> Counters:
        """Without the others. No effect on these may need them."""
        kept = (Effect(when, tuple(it for it in changes if it[0] in names)) for when, changes in self.effects)
        maxima = {name: maximum for name, maximum in self.maxima.items() if name in names}
        return Counters(maxima, tuple(effect for effect in kept if effect.changes), tested)

    @cached_property
    def places(self) -> dict[str, int]:
        """Of each counter among the values."""
        return {name: place for place, name in enumerate(self.maxima)}

    @property
    def start(self) -> Values:
        return (0,) * len(self.maxima)

    def holding(self, values: Values) -> Label:
        """The comparisons that are true."""
        return frozenset([name for name, place, at_least in self._tests if values[place] >= at_least])

    @cached_property
    def _tests(self) -> list[tuple[str, int, int]]:
        return [(name, self.places[counter], at_least) for name, (counter, at_least) in self.comparisons.items()]

    def step(self, values: Values, label: Label) -> tuple[Label, Values]:
        """The label as the machine reads it, with its comparisons worked out anew, and the values after the step."""
        if not values:
            return label, values
        if (found := self._steps.get((values, label))) is None:
            if len(self._steps) >= _STEPS_TO_REMEMBER:
                for remembered in (self._steps, self._shared, self._due):
                    remembered.clear()
            read = label - self.names_of_comparisons | self.holding(values)
            after = self.after(values, label & self.inputs, read)
            found = self._steps[values, label] = self._shared.setdefault(read, read), after
        return found

    def after(self, values: Values, label: Label, read: Label) -> Values:
        """A step with this label, which is `read` with its comparisons."""
        if (due := self._due.get(label)) is None:
            due = self._due[label] = [it for it in self.effects if it.when.present & self.inputs <= label]
        if not due:
            return values
        held, places = list(values), self.places
        for when, changes in due:
            if when.holds(read) and all(amount is None or held[places[name]] >= -amount for name, amount in changes):
                for name, amount in changes:
                    total, maximum = 0 if amount is None else held[places[name]] + amount, self.maxima[name]
                    held[places[name]] = total if maximum is None else min(total, maximum)
        return tuple(held)

    def along(self, labels: Iterable[Label]) -> Iterator[tuple[Label, Values]]:
        """`step` after `step`, from the start of an episode."""
        values = self.start
        for label in labels:
            read, values = self.step(values, label)
            yield read, values

    def labels(self, labels: Iterable[Label]) -> tuple[Label, ...]:
        """Those of an episode, as the machine reads them."""
        return tuple(read for read, _ in self.along(labels)) if self else tuple(labels)

    def plain(self, labels: Iterable[Label]) -> tuple[Label, ...]:
        """Without comparisons."""
        return tuple(label - self.names_of_comparisons for label in labels) if self else tuple(labels)

    def clipped(self, values: Values) -> Values:
        """Values that may be past these maxima."""
        return tuple(min(held, most or held) for held, most in zip(values, self.maxima.values(), strict=True))

    def values_from(self, held: Mapping[str, int]) -> Values:
        """What a user says that the counters hold. Any that is left out is 0."""
        for name, value in held.items():
            if name not in self.maxima:
                raise InputError(f"there is no counter {quoted(str(name))}, only {list(self.maxima)}")
            if not (isinstance(value, Integral) and 0 <= int(value) <= (self.maxima[name] or value)):
                raise InputError(f"the counter {quoted(name)} cannot hold {value!r}")
        return tuple(int(held.get(name, 0)) for name in self.maxima)

    def named(self, values: Sequence[int]) -> dict[str, int]:
        return dict(zip(self.maxima, values, strict=True))

    @cached_property
    def _steps(self) -> dict[tuple[Values, Label], tuple[Label, Values]]:
        return {}

    @cached_property
    def _due(self) -> dict[Label, list[Effect]]:
        return {}

    @cached_property
    def _shared(self) -> dict[Label, Label]:
        return {}


NO_COUNTERS = Counters()
