"""One episode as a JSON object, whether it is a line or an item of an array."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, Literal

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from rmlearn.formats.traces.chat_calls import Message
from rmlearn.formats.traces.chat_steps import LONGEST_NAME, escaped, steps_of
from rmlearn.formats.traces.endings import outcome_of, outcome_of_a_run
from rmlearn.formats.traces.names import Names, Vocabulary, shortened
from rmlearn.formats.traces.record_keys import EXAMPLE, SPELLINGS, layout_of, shape_of
from rmlearn.formats.traces.step_objects import StepObjects
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import plain
from rmlearn.model.steps import Numbers, as_params
from rmlearn.model.traces import Origin, Trace

__all__ = ["EXAMPLE", "TOO_DEEP", "Records"]

TOO_DEEP = "the JSON is nested too deeply: the limit is about 1,000 levels"

_MARKS = "labelled", "asked"
_Flag = bool | Literal[0, 1]
_TYPES = {"trace": list[Names | dict[str, Any]], "outcome": str, "task": str | int | None}
_TYPES |= {"rewards": list[float] | None, "terminated": _Flag, "success": _Flag | None, "messages": list[Message]}
_DECODERS = {role: Decoder(type, strict=role != "rewards").decode for role, type in _TYPES.items()}
_ADVICE = {
    "rewards": ". Each step needs a finite number as its reward",
    "messages": '. A chat is a list of messages in the format of OpenAI, such as {{"role": "user", "content": "Hi"}}',
    "task": ". If it is not the name of the task, rename it, or in a chat log add --ignore {key}",
}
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
        self._step_objects, self._layout = StepObjects(vocabulary), lru_cache(128)(partial(layout_of, vocabulary))
        self._param_keys = vocabulary.options.named("param")
        self._paths = [name for _, name in vocabulary.options.columns if "." in name]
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
        if self._paths:
            fields |= {path: value for path in self._paths if path not in fields and (value := _within(fields, path))}
        keys, others, grades = self._layout(tuple(fields), tuple(map(shape_of, fields.values())))
        if text.count(":") > len(fields) or self._paths:
            _refuse_repeated_keys(text, [*keys.values(), *grades, *fields.keys() & {"params"}])
        values = {role: _decode(fields[key], key, role) for role, key in keys.items()}
        rewards = values.get("rewards")
        steps: Any
        numbers: Numbers = {}
        rest: dict[str, Any] = {}
        if grades:
            outcome = outcome_of_a_run({key: _any_value(fields[key]) for key in grades})
            steps = steps_of(values["messages"], outcome, self._vocabulary)
            if len(str(values.get("task"))) > LONGEST_NAME:
                raise InputError(f"{quoted(keys['task'])} is too long for a task's name: add --ignore {keys['task']}")
        else:
            _refuse_one_step(keys["trace"], steps := values["trace"])
            if b"{" in bytes(fields[keys["trace"]]):
                steps, numbers, paid, rest["keyed"] = self._step_objects.read(steps, rewards is not None)
                rewards = rewards if paid is None else paid
            is_stated = "outcome" in keys
            outcome = values["outcome"] if is_stated else outcome_of(values["terminated"], values.get("success"))
        task = None if values.get("task") is None else self._vocabulary.task(str(values["task"]))
        ignored = tuple([(key, shortened(str(fields[key], "utf-8"))) for key in others])
        if not self._vocabulary.has_options and fields.keys().isdisjoint(("params", *_MARKS)):
            return Trace.of_labels(map(self._label, steps), outcome, task, rewards, origin, ignored, rest)
        rest |= {mark: mark in fields and _any_value(fields[mark]) is True for mark in _MARKS}
        rest["params"] = {name: escaped(each) if grades else each for name, each in self._params(fields).items()}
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


def _split(text: str) -> _Fields:
    try:
        return _fields(text)
    except msgspec.DecodeError as error:
        try:
            if '"role"' in text:
                # A message that was shortened may end in half a character.
                text = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace").decode()
            # Python writes NaN and Infinity, which are not JSON. They become null, and so do no harm in other keys.
            return _fields(msgspec.json.encode(json.loads(text)))
        except ValueError:
            raise error from None


def _within(fields: _Fields, path: str) -> Raw | None:
    """The value at a path such as `info.reward`."""
    *outer, last = path.split(".")
    try:
        for key in outer:
            fields = _fields(fields[key])
    except (KeyError, msgspec.ValidationError):
        return None
    return fields.get(last)


def _decode(value: Raw, key: str, role: str) -> Any:
    try:
        return _DECODERS[role](value)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).replace("got `null`", "got `null` or NaN").partition(" - at `$")
        raise InputError(f"{problem} - at `{key}{path or '`'}{_ADVICE.get(role, '').format(key=key)}") from None


def _refuse_one_step(key: str, steps: list[Any]) -> None:
    if key != "trace" and plain(key) in ("labels", "events") and any(isinstance(step, str) for step in steps):
        raise InputError(
            f"{quoted(key)} could be the names of one step, but a record is a whole episode. If this is "
            "one, call the key 'trace'. A log with a record per step can be read as CSV"
        )


def _refuse_repeated_keys(text: str, keys: Iterable[str]) -> None:
    """Decoders keep the last value without a word."""
    for key in keys:
        if text.count(f'"{key}"') > 1:
            pairs: list[tuple[str, Any]] = json.loads(text, object_pairs_hook=list, parse_int=str)
            values = [value for name, value in pairs if name == key]
            if any(value != values[0] for value in values[1:]):
                raise InputError(f"the key {quoted(key)} is given twice, with different values: keep one")
