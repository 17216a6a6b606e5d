"""What the keys of a JSON record are for."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from msgspec import Raw

from rmlearn.formats.traces.csv_roles import missing_from_header
from rmlearn.formats.traces.names import Vocabulary, listed, resembles
from rmlearn.model import logging_fields
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import best_names, is_logging_field, plain
from rmlearn.model.reading_options import NO_OPTIONS

EXAMPLE = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'
SPELLINGS = {
    "trace": "trace traces steps labels events",
    "outcome": "outcome outcomes result status",
    "task": "task taskname",
    "rewards": "rewards reward",
}
"""For each key, the names that can stand for it, best first."""
MESSAGES = "messages traj trajectory conversations? (chat|message)?history"
"""The names under which a chat log has a run's messages."""
_FLAGS = {role: logging_fields.SPELLINGS[role] for role in ("terminated", "success")}
_GRADES = "outcomes?", _FLAGS["success"], logging_fields.SPELLINGS["reward"], logging_fields.SPELLINGS["outcome"]
"""Where a run's outcome may be, best first. Its `result` or `status` often says only that the program finished."""
_FIRST_MESSAGE = re.compile(rb'\[\s*\{[^{}]*?"role"\s*:\s*"(system|developer|user|assistant)"')

Shape = Literal["single", "array", "messages"]


class Layout(NamedTuple):
    keys: dict[str, str]
    """What the records call each key that is read."""
    others: list[str]
    """Those that may tell episodes apart."""
    grades: list[str]
    """In a chat log, those that may hold the outcome."""


def shape_of(value: Raw) -> Shape:
    text = memoryview(value)
    return "single" if text[0] != ord("[") else "messages" if _FIRST_MESSAGE.match(text) else "array"


def layout_of(vocabulary: Vocabulary, names: tuple[str, ...], shapes: tuple[Shape, ...]) -> Layout:
    options, shape = vocabulary.options, dict(zip(names, shapes, strict=True))
    is_array = {key: shape[key] != "single" for key in names}
    if messages := _key_of_the_messages(shape, vocabulary):
        keys, grades = _of_a_run(is_array, messages, vocabulary)
    else:
        keys, grades = _of_an_episode(is_array, vocabulary), []
    vocabulary.unmatched -= {*keys.values(), *grades, *is_array.keys() & options.named("param")}
    read = {*keys.values(), *grades, "asked", *options.named("param"), *["params"] * options.relational}
    return Layout(keys, [key for key in names if key not in read and not is_logging_field(key)], grades)


def _of_an_episode(is_array: dict[str, bool], vocabulary: Vocabulary) -> dict[str, str]:
    keys = _keys(SPELLINGS, is_array, vocabulary) | _named(("task", "outcome"), is_array, vocabulary)
    if "outcome" not in keys:
        keys |= _keys(_FLAGS, is_array, vocabulary)
    if "trace" not in keys or not ("outcome" in keys or "terminated" in keys):
        raise InputError(_describe_missing("outcome" if "trace" in keys else "trace", is_array))
    for key in is_array:
        if "task" not in keys and (resembles(key, "task") or plain(key) == "taskid"):
            _remark(key, "the key that names the task is 'task'", vocabulary)
        if "rewards" not in keys and (resembles(key, "rewards") or "reward" in plain(key)) and is_array[key]:
            _remark(key, "the key for the rewards of the steps is 'rewards'", vocabulary)
    if keys.get("rewards", "rewards") != "rewards" and not is_array[keys["rewards"]]:
        _remark(keys.pop("rewards"), "it is not a list with one reward per step", vocabulary)
    return keys


def _key_of_the_messages(shape: dict[str, Shape], vocabulary: Vocabulary) -> str | None:
    """None for an episode that has steps of its own. In a chat log, `steps` may just count them."""
    steps = best_names(SPELLINGS["trace"], [key for key in shape if shape[key] != "single"])
    named = _named(("events",), shape, vocabulary).get("events")
    if steps and (named is None or shape[named] != "messages"):
        return steps[0] if shape[steps[0]] == "messages" and not vocabulary.options.ignores("role") else None
    return named or _keys({"messages": MESSAGES}, shape, vocabulary).get("messages")


def _of_a_run(is_array: dict[str, bool], messages: str, vocabulary: Vocabulary) -> tuple[dict[str, str], list[str]]:
    names = [key for key in is_array if not vocabulary.ignores(key)]
    keys = _keys({"task": SPELLINGS["task"]}, names, vocabulary) | _named(("task",), names, vocabulary)
    named = [name for role in ("outcome", "success", "reward") for name in vocabulary.options.named(role)][:1]
    grades = named or [key for each in " ".join(_GRADES).split() for key in best_names(each, names)]
    if not grades or grades[0] not in is_array:
        problem = f"lacks the key {quoted(named[0])}" if named else "has no outcome"
        raise InputError(
            f"this run {problem}. Its keys are {listed(is_array)}. Name the one that says whether it succeeded with "
            "--column outcome=KEY, or outcome=KEY.KEY for one within another"
        )
    return keys | {"messages": messages}, list(dict.fromkeys(grades))


def _named(roles: Collection[str], names: Collection[str], vocabulary: Vocabulary) -> dict[str, str]:
    return {role: name for role, name in vocabulary.options.columns if role in roles and name in names}


def _keys(roles: Mapping[str, str], names: Collection[str], vocabulary: Vocabulary) -> dict[str, str]:
    keys: dict[str, str] = {}
    for role, spellings in roles.items():
        found = best_names(spellings, names)
        if len(found) > 1 and role not in found:
            raise InputError(f"both {quoted(found[0])} and {quoted(found[1])} could be the key {role!r}: keep one")
        for key in sorted(found, key=role.__ne__):
            if keys.setdefault(role, key) != key:
                _remark(key, f"there is also {role!r}", vocabulary)
    return keys


def _remark(key: str, reason: str, vocabulary: Vocabulary) -> None:
    vocabulary.remark(key, f"the key {quoted(key)} is ignored, because {reason}")


def _describe_missing(role: str, is_array: dict[str, bool]) -> str:
    if is_array.keys() >= {"format", "version"}:
        return "this holds machines, as a machine file does, and no traces"
    if role == "trace" and "role" in is_array:
        return 'this is one message, but a record is a whole run with its outcome: {"messages": [...], "reward": 1}'
    problem = f"the record is missing required field `{role}`"
    if role == "trace" and not missing_from_header(list(is_array), NO_OPTIONS) and not any(is_array.values()):
        return f"{problem}, the steps of a whole episode. If the log has a record per step, save it as CSV"
    advice = ". If a key holds a chat's messages, add --column events=KEY" * (role == "trace")
    return f"{problem}. Its keys are {listed(is_array)}, and a whole one is {EXAMPLE}{advice}"
