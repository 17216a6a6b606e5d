"""One episode as a JSON object, whether it is a line or an item of an array."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from rmlearn.formats.traces.csv_roles import missing_from_header
from rmlearn.formats.traces.endings import outcome_of
from rmlearn.formats.traces.names import Names, Vocabulary, listed, resembles, shortened
from rmlearn.formats.traces.step_objects import StepObjects
from rmlearn.model import logging_fields
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import best_names, is_logging_field, plain
from rmlearn.model.reading_options import NO_OPTIONS
from rmlearn.model.steps import Numbers, as_params
from rmlearn.model.traces import Origin, Trace

EXAMPLE = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'
TOO_DEEP = "the JSON is nested too deeply: the limit is about 1,000 levels"
SPELLINGS = {
    "trace": "trace traces steps labels events",
    "outcome": "outcome outcomes result status",
    "task": "task taskname",
    "rewards": "rewards reward",
}
"""For each key, the names that can stand for it, best first."""
_FLAGS = {role: logging_fields.SPELLINGS[role] for role in ("terminated", "success")}

_MARKS = "labelled", "asked"
_Flag = bool | Literal[0, 1]
_TYPES = {"trace": list[Names | dict[str, Any]], "outcome": str, "task": str | int | None}
_TYPES |= {"rewards": list[float] | None, "terminated": _Flag, "success": _Flag | None}
_DECODERS = {role: Decoder(type, strict=role != "rewards").decode for role, type in _TYPES.items()}
_Fields = dict[str, Raw]


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    trace: list[Names]
    outcome: str
    task: str | int | None = None
    rewards: list[float] | None = None


_fields, _usual_record, _any_value = Decoder(_Fields).decode, Decoder(_Record).decode, Decoder().decode


class Records:
    """Reads the records of one file. Raises msgspec.DecodeError for text that is no JSON object."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._label = vocabulary, vocabulary.__getitem__
        self._step_objects, self._layout = StepObjects(vocabulary), lru_cache(128)(self._new_layout)
        self._param_keys = vocabulary.options.named("param")
        self._is_usual = not vocabulary.has_options

    def trace(self, text: str, origin: Origin) -> Trace:
        self._vocabulary.where = origin
        try:
            return (self._is_usual and self._usual_trace(text, origin)) or self._any_trace(text, origin)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        except RecursionError:
            raise InputError(f"{origin}: {TOO_DEEP}") from None

    def _usual_trace(self, text: str, origin: Origin) -> Trace | None:
        """In one go, until a record of the file needs a closer look."""
        try:
            record = _usual_record(text)
        except msgspec.DecodeError:
            self._is_usual = False
            return None
        if text.count(":") > 2 + (record.task is not None) + (record.rewards is not None):
            _refuse_repeated_keys(text, SPELLINGS)
        task = None if record.task is None else self._vocabulary.task(str(record.task))
        return Trace.of_labels(map(self._label, record.trace), record.outcome, task, record.rewards, origin)

    def _any_trace(self, text: str, origin: Origin) -> Trace:
        fields = _split(text)
        keys, others = self._layout(tuple(fields), tuple(map(_is_array, fields.values())))
        if text.count(":") > len(fields):
            _refuse_repeated_keys(text, [*keys.values(), *fields.keys() & {"params"}])
        values = {role: _decode(fields[key], key, role) for role, key in keys.items()}
        steps, rewards = values["trace"], values.get("rewards")
        if (
            keys["trace"] != "trace"
            and plain(keys["trace"]) in ("labels", "events")
            and any(isinstance(step, str) for step in steps)
        ):
            raise InputError(
                f"{quoted(keys['trace'])} could be the names of one step, but a record is a whole episode. If this is "
                "one, call the key 'trace'. A log with a record per step can be read as CSV"
            )
        numbers: Numbers = {}
        rest: dict[str, Any] = {}
        if b"{" in bytes(fields[keys["trace"]]):
            steps, numbers, paid, rest["keyed"] = self._step_objects.read(steps, rewards is not None)
            rewards = rewards if paid is None else paid
        outcome = values["outcome"] if "outcome" in keys else outcome_of(values["terminated"], values.get("success"))
        task = None if values.get("task") is None else self._vocabulary.task(str(values["task"]))
        ignored = tuple([(key, shortened(str(fields[key], "utf-8"))) for key in others])
        if not self._vocabulary.has_options and fields.keys().isdisjoint(("params", *_MARKS)):
            return Trace.of_labels(map(self._label, steps), outcome, task, rewards, origin, ignored, rest)
        rest |= {mark: mark in fields and _any_value(fields[mark]) is True for mark in _MARKS}
        rest["params"] = self._params(fields)
        if self._vocabulary.options.relational and steps and not rest["labelled"]:
            steps, rest["facts"] = zip(*map(self._vocabulary.split, steps), strict=True)
        labels, more = self._vocabulary.settled(list(map(self._label, steps)), numbers)
        return Trace.of_labels(labels, outcome, task, rewards, origin, ignored, rest | more)

    def _params(self, fields: _Fields) -> dict[str, str]:
        options = self._vocabulary.options
        params = as_params({key: _any_value(fields[key]) for key in self._param_keys if key in fields})
        try:
            return as_params(_any_value(fields["params"])) | params if "params" in fields else params
        except InputError:
            # Logs also keep their settings under this key.
            if options.relational:
                raise
            return params

    def _new_layout(self, names: tuple[str, ...], are_arrays: tuple[bool, ...]) -> tuple[dict[str, str], list[str]]:
        """What records with these keys call each key that is read, and the others that may tell episodes apart."""
        fields = dict(zip(names, are_arrays, strict=True))
        keys = self._keys(SPELLINGS, names)
        for role, name in self._vocabulary.options.columns:
            if role in ("task", "outcome") and name in names:
                keys[role] = name
                self._vocabulary.unmatched.discard(name)
        self._vocabulary.unmatched -= fields.keys() & self._param_keys
        if "outcome" not in keys:
            keys |= self._keys(_FLAGS, names)
        if "trace" not in keys or not ("outcome" in keys or "terminated" in keys):
            raise InputError(_describe_missing("outcome" if "trace" in keys else "trace", fields))
        for key, is_array in fields.items():
            if "task" not in keys and (resembles(key, "task") or plain(key) == "taskid"):
                self._remark(key, "the key that names the task is 'task'")
            if "rewards" not in keys and (resembles(key, "rewards") or "reward" in plain(key)) and is_array:
                self._remark(key, "the key for the rewards of the steps is 'rewards'")
        if keys.get("rewards", "rewards") != "rewards" and not fields[keys["rewards"]]:
            self._remark(keys.pop("rewards"), "it is not a list with one reward per step")
        read = {*keys.values(), "asked", *self._param_keys, *["params"] * self._vocabulary.options.relational}
        return keys, [key for key in names if key not in read and not is_logging_field(key)]

    def _keys(self, roles: Mapping[str, str], fields: Collection[str]) -> dict[str, str]:
        keys: dict[str, str] = {}
        for role, spellings in roles.items():
            found = best_names(spellings, fields)
            if len(found) > 1 and role not in found:
                raise InputError(f"both {quoted(found[0])} and {quoted(found[1])} could be the key {role!r}: keep one")
            for key in sorted(found, key=role.__ne__):
                if keys.setdefault(role, key) != key:
                    self._remark(key, f"there is also {role!r}")
        return keys

    def _remark(self, key: str, reason: str) -> None:
        self._vocabulary.remark(key, f"the key {quoted(key)} is ignored, because {reason}")


def _split(text: str) -> _Fields:
    try:
        return _fields(text)
    except msgspec.DecodeError as error:
        # Python writes NaN and Infinity, which are not JSON. They become null, and so do no harm in other keys.
        try:
            return _fields(msgspec.json.encode(json.loads(text)))
        except ValueError:
            raise error from None


def _decode(value: Raw, key: str, role: str) -> Any:
    try:
        return _DECODERS[role](value)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).replace("got `null`", "got `null` or NaN").partition(" - at `$")
        advice = ". Each step needs a finite number as its reward" if role == "rewards" else ""
        raise InputError(f"{problem} - at `{key}{path or '`'}{advice}") from None


def _is_array(value: Raw) -> bool:
    return memoryview(value)[0] == ord("[")


def _refuse_repeated_keys(text: str, keys: Iterable[str]) -> None:
    """Decoders keep the last value without a word."""
    for key in keys:
        if text.count(f'"{key}"') > 1:
            pairs: list[tuple[str, Any]] = json.loads(text, object_pairs_hook=list, parse_int=str)
            values = [value for name, value in pairs if name == key]
            if any(value != values[0] for value in values[1:]):
                raise InputError(f"the key {quoted(key)} is given twice, with different values: keep one")


def _describe_missing(role: str, is_array: dict[str, bool]) -> str:
    if is_array.keys() >= {"format", "version"}:
        return "this holds machines, as a machine file does, and no traces"
    problem = f"the record is missing required field `{role}`"
    if role == "trace" and not missing_from_header(list(is_array), NO_OPTIONS) and not any(is_array.values()):
        return f"{problem}, the steps of a whole episode. If the log has a record per step, save it as CSV"
    return f"{problem}. Its keys are {listed(is_array)}, and a whole one is {EXAMPLE}"
