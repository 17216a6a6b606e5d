"""An order of traces that depends only on what they hold, so that the order of a file's lines changes no result."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from functools import cache

from rmlearn.model.traces import Origin, Trace


def in_own_order(traces: Iterable[Trace]) -> list[Trace]:
    """Whatever samples traces or adds up numbers over them starts from this.

    >>> a, b = Trace(["key"], "incomplete"), Trace(["key", "door"], "goal")
    >>> in_own_order([a, b]) == in_own_order([b, a])
    True
    """
    names = cache(lambda label: tuple(sorted(label)))

    def content(trace: Trace) -> tuple[object, ...]:
        numbers = sorted((name, array("d", column)) for name, column in trace.numbers.items())
        raw = sorted(trace.params.items()), numbers, list(map(len, trace.facts)), trace.facts
        flags = trace.repeats_removed, trace.empty_steps_removed, trace.labelled, trace.rewards is None
        return trace.outcome, list(map(names, trace.labels)), trace.rewards or (), *raw, *flags

    return sorted(traces, key=content)


def place_in_the_files(origin: Origin | None) -> tuple[object, ...]:
    """A key by which reports list traces as their files do."""
    return (origin.file, origin.line, origin.column) if origin else ()
