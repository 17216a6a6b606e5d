"""Traces as one JSON array of records, or as the example files of ISA, LHRM and Prob-IRM.

An example file is an object with a list of traces for each outcome, beside settings for that tool's own learner.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import msgspec

from rmlearn.formats.traces.json_cursor import Cursor
from rmlearn.formats.traces.names import resembles
from rmlearn.formats.traces.record_keys import EXAMPLE
from rmlearn.formats.traces.records import Records
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import plain
from rmlearn.model.traces import Origin, Outcome, Trace

_OUTCOMES = {
    "goalexamples": Outcome.GOAL,
    "deadendexamples": Outcome.DEAD_END,
    "dendexamples": Outcome.DEAD_END,
    "incexamples": Outcome.INCOMPLETE,
    "incompleteexamples": Outcome.INCOMPLETE,
}


def read_documents(cursor: Cursor, records: Records) -> Iterator[Trace]:
    """There may be several in a row, as when files were joined or each record was pretty-printed."""
    while first := cursor.peek():
        if first == "[":
            for _ in cursor.items("[", "]"):
                origin = cursor.origin()
                yield _trace(cursor.value(), origin, records)
        else:
            yield from _object(cursor, records)


def _object(cursor: Cursor, records: Records) -> Iterator[Trace]:
    """An example file, or else a single record."""
    origin, has_examples = cursor.origin(), False
    members: list[str] = []
    examples: list[Trace] = []
    settings: dict[str, str] = {}
    for _ in cursor.items("{", "}"):
        if cursor.peek() != '"':
            raise InputError(f"{cursor.origin()}: JSON is malformed: expected a key in double quotes")
        key = cursor.value()
        name = json.loads(key)
        cursor.take(":")
        if (outcome := _OUTCOMES.get(plain(name))) and cursor.peek() != "n":
            has_examples = True
            for _ in cursor.items("[", "]"):
                where = cursor.origin()
                examples.append(_trace(f'{{"outcome": "{outcome}", "trace": {cursor.value()}}}', where, records))
        elif cursor.peek() == "[" and ("example" in plain(name) or any(resembles(name, key) for key in _OUTCOMES)):
            raise InputError(
                f"{cursor.origin()}: the key {quoted(name)} is none of goal_examples, deadend_examples and inc_examples"
            )
        else:
            settings[plain(name)] = value = cursor.value()
            members.append(f"{key}: {value}")
    if not has_examples:
        yield _trace(f"{{{', '.join(members)}}}", origin, records)
    for trace in examples:
        yield _as_its_tool_sees_it(trace, settings)


def _as_its_tool_sees_it(trace: Trace, settings: dict[str, str]) -> Trace:
    """Those tools remove the empty steps first, so that a label after a gap is a repeat too."""
    try:
        repeats, empty = (_is_set(settings, key) for key in ("use_compressed_traces", "ignore_empty_observations"))
        if trace.reading and (trace.reading.relational or trace.numbers) and (repeats or empty):
            option = "--relational" if trace.reading.relational else "--readings or --probabilities"
            raise InputError(f"{option} needs every step, but the file says that repeated or empty ones do not count")
        labels = [label for label in trace.labels if label or not empty]
        labels = [label for label, _ in groupby(labels)] if repeats else labels
        return replace(trace, labels=tuple(labels), repeats_removed=repeats, empty_steps_removed=empty)
    except InputError as error:
        raise InputError(f"{trace.origin}: {error}") from None


def _is_set(settings: dict[str, str], key: str) -> bool:
    if (text := settings.get(plain(key), "false")) not in ("true", "false", "1", "0", "null"):
        raise InputError(f"the file's {key} is {quoted(text)}, which is neither true nor false")
    return text in ("true", "1")


def _trace(text: str, origin: Origin, records: Records) -> Trace:
    try:
        return records.trace(text, origin)
    except msgspec.DecodeError as error:
        raise InputError(f"{origin}: {error}. A record is an object, such as {EXAMPLE}") from None
