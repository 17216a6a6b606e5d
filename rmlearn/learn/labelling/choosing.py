"""Definitions that the user states, and traces labelled with definitions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from rmlearn.learn.request import Request
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.labeller import Labeller, evaluable
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.notation import abridged
from rmlearn.model.traces import Trace

_READINGS_NAMED = 8
_LIMIT = re.compile(r"(.+?) *([<>])(=?) *([-+.0-9][^<>]*)")


def spelt_by(name: str, request: Request) -> Definition | None:
    """The definition that a user's text stands for, such as `pressure > 9`, if the traces have what it reads."""
    traces = [trace for traces in request.tasks.values() for trace in traces]
    is_seen = any(name in label for trace in traces for label in trace.labels)
    if (limit := _LIMIT.fullmatch(name)) and (readings := {each for trace in traces for each in trace.numbers}):
        # Listings put an unusual name in double quotes.
        reading = limit[1] if limit[1] in readings else limit[1].removeprefix('"').removesuffix('"')
        if reading in readings:
            if limit[3]:
                raise InputError(f"--fatal {quoted(name)}: a threshold is strict, so write {limit[2]} without =")
            return Threshold.parse(f"{reading} {limit[2]} {limit[4]}")
        if not is_seen:
            known = abridged([quoted(each) for each in sorted(readings)], _READINGS_NAMED)
            raise InputError(f"--fatal {quoted(name)}: there is no reading {quoted(reading)}, only {known}")
    if name.rstrip().endswith(")") and any(trace.facts for trace in traces):
        return Conjunction.parse(name)
    if not is_seen:
        facts = set[str]().union(*(facts for trace in traces for facts in trace.facts))
        if any(fact.startswith(f"{name}(") for fact in facts):
            raise InputError(
                f"--fatal {quoted(name)} is a relation: give a fact, or a formula like 'some X: {name}(X)'"
            )
    return None


def by_name(definitions: Iterable[Definition]) -> dict[str, Definition]:
    return {each.name: each for each in definitions}


def relabelled(
    request: Request,
    definitions: Mapping[str, Definition],
    relabel: Callable[[Labeller, Trace], Trace] = Labeller.trace,
) -> dict[str, list[Trace]]:
    """With the definitions that each task has the parameters and readings for, and the facts that options name."""
    libraries = filter(None, (request.library, request.start))
    kept = [*request.fatal, *(name for library in libraries for name in library.tested_by(library.machines))]
    labeller_of = cache(lambda names: Labeller({name: definitions[name] for name in names}, kept=kept))

    def labelled(trace: Trace) -> Trace:
        request.clock.check()
        return relabel(labeller_of(tuple(evaluable(definitions, trace))), trace)

    return {name: list(map(labelled, traces)) for name, traces in request.tasks.items()}
