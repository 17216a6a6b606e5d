"""What must be true of raw traces before definitions are searched for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from rmlearn.learn.data.checks import same_but_for_the_outcome
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Trace


def with_truth_values_apart(reading: ReadingOptions, traces: Iterable[Trace]) -> ReadingOptions:
    """Numbers that only a pattern matches, and that are 0 or 1 in every trace, are given the role of propositions."""
    is_two_valued: dict[str, bool] = {}
    for name, column in (item for trace in traces for item in trace.numbers.items()):
        if is_two_valued.get(name, True):
            is_two_valued[name] = name not in reading.readings and set(column) <= {0, 1}
    for name in reading.readings:
        if name in reading.expected and name not in is_two_valued and set(name).isdisjoint("*?["):
            raise InputError(f"--readings {name}: no step has a number under {quoted(name)}")
    found = (("proposition", name) for name in sorted(is_two_valued) if is_two_valued[name])
    return replace(reading, columns=(*reading.columns, *found))


def check_raw(traces: Sequence[Trace], reading: ReadingOptions, twins_may_differ: bool) -> None:
    """Of one task."""
    raw = [trace for trace in traces if trace.labels and not trace.labelled]
    _check_alike("reading", raw, [trace.numbers for trace in raw])
    if reading.relational:
        _check_alike("parameter", raw, [trace.params for trace in raw])
        _check_objects(raw)
    if not twins_may_differ:
        _check_twins(raw)


def _check_alike(kind: str, traces: Sequence[Trace], names: Sequence[Mapping[str, object]]) -> None:
    having = {name: trace for trace, own in zip(reversed(traces), reversed(names), strict=True) for name in own}
    for trace, own in zip(traces, names, strict=True):
        if missing := having.keys() - own.keys():
            name = min(missing)
            raise InputError(
                f"{trace.origin}: the {kind} {quoted(name)} is missing, which {having[name].origin} has. "
                f"All traces of a task need the same {kind}s"
            )


def _check_objects(traces: Sequence[Trace]) -> None:
    """A parameter that no fact could name would never match, without a word."""
    for trace in traces:
        for name, value in trace.params.items():
            if not set(value).isdisjoint("(),"):
                raise InputError(
                    f"{trace.origin}: the parameter {quoted(name)} is {quoted(value)}, but an object's name has no "
                    "brackets or commas. Write (1,2) as 1-2, in the facts too"
                )


def _check_twins(traces: Sequence[Trace]) -> None:
    """No definition tells equal traces apart, and a search for one would use all the time there is."""
    first: dict[object, Trace] = {}
    for trace in traces:
        numbers = frozenset((name, hash(tuple(column))) for name, column in trace.numbers.items())
        facts = tuple(map(len, trace.facts)), frozenset(trace.facts[-1] if trace.facts else ())
        twin = first.setdefault((trace.labels, frozenset(trace.params.items()), numbers, facts), trace)
        if twin.outcome is not trace.outcome and twin.numbers == trace.numbers and _have_equal_facts(twin, trace):
            advice = "If some outcomes are just wrong, try --noise 0.1. If they are a matter of chance, use --chance."
            raise InputError(same_but_for_the_outcome(twin, trace), advice)


def _have_equal_facts(a: Trace, b: Trace) -> bool:
    return all(set(x) == set(y) for x, y in zip(a.facts, b.facts, strict=True))
