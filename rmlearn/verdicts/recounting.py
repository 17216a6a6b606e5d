"""The same machines on counters that differ a little: in a constant, a price, an amount, a maximum or an effect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from rmlearn.model.ceilings import highest, tight
from rmlearn.model.counters import LARGEST, Comparison, Counters, Effect, Values
from rmlearn.model.guards import Term
from rmlearn.model.notation import effect_text, name_text
from rmlearn.model.renaming import renamed_effects
from rmlearn.model.running import initial_frame
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.verdicts.changes import Change
from rmlearn.verdicts.places import Node, Place, Places
from rmlearn.verdicts.record import Record

_WORK_PER_STEP, _WORK_PER_COUNTER = 60, 8
_ODDS_OF_SOME_FURTHER_LIMIT = 0.05
"""Shared among the counters with no maximum. Each could stop at the most that it was seen to hold."""
_ODDS_OF_SOME_FURTHER_EFFECT = 0.05
"""Shared among all the ways in which a proposition could change a counter that it is not known to."""


@dataclass(frozen=True)
class Recount(Change):
    """Other counters for the whole library. Where a guard tests a key of `instead`, it reads that value."""

    counters: Counters
    instead: Mapping[str, str] = field(default_factory=dict, hash=False)
    may_show_anywhere = True

    def run_by(self, places: Places) -> Counters:
        return tight(self.counters.behind(self.instead.get(name, name) for name in places.counters.tested))

    def applied_to(self, places: Places) -> Node:
        counters = self.run_by(places)
        return Recounted(_Run(places, counters, self.instead, {}), places.start, counters.start)


class _Run(NamedTuple):
    places: Places
    counters: Counters
    instead: Mapping[str, str]
    known: dict[tuple[Place, Values], Recounted]


class Recounted(Node):
    """It reads labels that hold the machine's own comparisons, and puts its own in their place."""

    def __init__(self, run: _Run, place: Place, values: Values) -> None:
        super().__init__(place.outcome)
        self._run, self._place, self.held = run, place, values
        run.known[place, values] = self

    @cached_property
    def _holding(self) -> tuple[Label, Label]:
        """For its effects, and for the guards."""
        places, counters, instead, _ = self._run
        own = counters.holding(self.held)
        return own, frozenset(name for name in places.counters.tested if instead.get(name, name) in own)

    def _step(self, label: Label) -> tuple[Node, float]:
        (places, counters, _, known), (for_effects, for_guards) = self._run, self._holding
        places.budget.charge(_WORK_PER_STEP + _WORK_PER_COUNTER * len(self.held))
        label = label - places.counters.names_of_comparisons
        place, reward = self._place.after(label | for_guards)
        values = counters.after(self.held, label, label | for_effects)
        node = known.get((place, values))
        return Recounted(self._run, place, values) if node is None else node, reward


class Variant(NamedTuple):
    change: Recount
    text: str
    odds: float = 1
    names: frozenset[str] = frozenset()


class Variants:
    """Of the counters that a task runs for its own machines. Those of another task are that one's to doubt."""

    def __init__(self, record: Record) -> None:
        self._record, library = record, record.places.library
        others = set(library.below([record.task])).difference(record.machines)
        self._all, theirs = library.counters, library.counters_of(sorted(others))
        self._own = [name for name in record.places.counters.maxima if name not in theirs.maxima]
        self._compared = {
            name: it for name, it in record.places.counters.comparisons.items() if name not in theirs.comparisons
        }
        self._frame: Frame = initial_frame(library, record.task)

    def near(self) -> Iterator[Variant]:
        """All but a further maximum are no larger than the machine."""
        return self._new(self._other_effects(), self._other_constants(), self._other_maxima())

    def far(self) -> Iterator[Variant]:
        return self._new(self._further_effects())

    def _new(self, *sources: Iterator[Variant]) -> Iterator[Variant]:
        """Many make no difference, such as adding 2 to a flag."""
        places = self._record.places
        seen = {(tight(places.counters), frozenset[tuple[str, str]]())}
        for variant in (variant for source in sources if self._own or self._compared for variant in source):
            places.budget.charge(_WORK_PER_STEP * 4 * len(self._all.effects))
            if (key := (variant.change.run_by(places), frozenset(variant.change.instead.items()))) not in seen:
                seen.add(key)
                yield variant

    def _other_effects(self) -> Iterator[Variant]:
        for place, effect in enumerate(self._all.effects):
            if not any(name in self._own for name, _ in effect.changes):
                continue
            when, does = effect_text(effect)
            yield Variant(self._with_effect(place, None), f"it does without this: {when} {does}")
            for other in _with_another_change(effect):
                yield Variant(self._with_effect(place, other), "in it, {} {}".format(*effect_text(other)))
            for name in filter(self._all.comparison, effect.when.literals):
                other = effect._replace(when=Term(effect.when.present - {name}, effect.when.absent - {name}))
                yield Variant(self._with_effect(place, other), f"in it, {when} does not depend on {name_text(name)}")
            for name, price in effect.takes.items():  # A guard that asks whether the price was paid follows it.
                for new in _beside(price) if (old := Comparison(name, price).name) in self._compared else ():
                    other = Effect.of(effect.when.literals, {**dict(effect.changes), name: -new})
                    change = replace(self._with_effect(place, other), instead={old: Comparison(name, new).name})
                    yield Variant(change, f"in it, {when} needs and takes {new} {name_text(name)}")

    def _with_effect(self, place: int, effect: Effect | None) -> Recount:
        effects = (*self._all.effects[:place], *filter(None, [effect]), *self._all.effects[place + 1 :])
        return Recount(self._frame, replace(self._all, effects=effects))

    def _other_constants(self) -> Iterator[Variant]:
        for old, (counter, at_least) in self._compared.items():
            for new in (Comparison(counter, each).name for each in _beside(at_least)):
                text = f"it tests {name_text(new)} in place of {name_text(old)}"
                if not any({old, new} <= effect.when.literals.keys() for effect in self._all.effects):
                    yield Variant(Recount(self._frame, renamed_effects(self._all, {old: new}), {old: new}), text)

    def _other_maxima(self) -> Iterator[Variant]:
        maxima, reached = self._all.maxima, None
        for name in self._own:
            if (maximum := maxima[name]) is None:
                reached = reached or highest(self._record.places.counters, (it.labels for it in self._record.episodes))
                others: list[int | None] = [max(1, reached[name])]
            else:
                others = [None, *_beside(maximum)]
            for other in others:
                change = Recount(self._frame, replace(self._all, maxima={**maxima, name: other}))
                text = f"in it, {name_text(name)} " + (f"stops at {other}" if other else "has no maximum")
                yield Variant(change, text, 1 if maximum else _ODDS_OF_SOME_FURTHER_LIMIT / len(self._own))

    def _further_effects(self) -> Iterator[Variant]:
        counters = self._all
        known = {
            (name, changed) for when, changes in counters.effects for name in when.present for changed, _ in changes
        }
        names = sorted(Label().union(*self._record.steps_seen))
        pairs = [(name, counter) for name in names for counter in self._own if (name, counter) not in known]
        for name, counter in pairs:
            for amount in (1, -1, None):
                effect = Effect.of({name: True}, {counter: amount})
                change = Recount(self._frame, replace(counters, effects=(*counters.effects, effect)))
                text = "in it, {} also {}".format(*effect_text(effect))
                yield Variant(change, text, _ODDS_OF_SOME_FURTHER_EFFECT / len(pairs) / 3, frozenset([name]))


def _with_another_change(effect: Effect) -> Iterator[Effect]:
    """With one change less, or one amount different. A reset may be a price of 1."""
    literals, changes = effect.when.literals, dict(effect.changes)
    for name, amount in changes.items():
        if len(changes) > 1:
            yield Effect.of(literals, {each: changes[each] for each in changes if each != name})
        if amount is None:
            yield Effect.of(literals, {**changes, name: -1})
            continue
        for other in _beside(abs(amount)):
            yield Effect.of(literals, {**changes, name: other if amount > 0 else -other})


def _beside(number: int) -> list[int]:
    return [other for other in (number - 1, number + 1) if 0 < other <= LARGEST]
