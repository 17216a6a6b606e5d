"""The counters in a machine file, and their effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.fit_json import optional
from rmlearn.model.counters import Counters, Effect
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.guards import Term

_Amount = Annotated[int, msgspec.Meta(ge=1)]


class CounterRecord(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    maximum: int | None = None


class EffectRecord(msgspec.Struct, forbid_unknown_fields=True):
    when: dict[str, bool]
    take: dict[str, _Amount] = {}
    add: dict[str, _Amount] = {}
    reset: tuple[str, ...] = ()


def counters_from(counters: Sequence[CounterRecord], effects: Sequence[EffectRecord]) -> Counters:
    limits.check(len(counters), "counters")
    limits.check(len(effects), "effects")
    maxima: dict[str, int | None] = {}
    for each in counters:
        if each.name in maxima:
            raise InputError(f"the counter {quoted(each.name)} is listed twice")
        maxima[each.name] = each.maximum
    return Counters(maxima, tuple(map(_effect, effects)))


def _effect(raw: EffectRecord) -> Effect:
    changes = *((name, -amount) for name, amount in raw.take.items()), *raw.add.items()
    every = [*changes, *((name, None) for name in raw.reset)]
    return Effect(Term.of(raw.when), tuple(sorted(every, key=lambda change: change[0])))


def counters_document(counters: Counters) -> dict[str, Any]:
    """The keys to add to a file, which are none if it has no counters."""
    declared = [{"name": name, **optional(maximum=maximum)} for name, maximum in counters.maxima.items()]
    effects = [
        {"when": it.when.literals, **optional(take=it.takes or None, add=it.adds or None, reset=it.resets or None)}
        for it in counters.effects
    ]
    return optional(counters=declared or None, effects=effects or None)
