"""A tool-using agent's run as steps: one for each call, and one for the end."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rmlearn.formats.traces.chat_calls import Call, Message, calls_in
from rmlearn.formats.traces.names import Names, Vocabulary
from rmlearn.model.traces import Outcome

END, ERROR = "end", "error"
LONGEST_NAME = 100
"""In characters. A longer text is something that was said, and no object or task."""
_ESCAPES = str.maketrans({"(": "%28", ")": "%29", ",": "%2C"})


def steps_of(messages: Sequence[Message], outcome: Outcome, vocabulary: Vocabulary) -> list[Names]:
    """A run that was cut off has not ended, and so lacks the last step."""
    steps: list[Names] = [tuple(_names_of(call, vocabulary)) for call in calls_in(messages)]
    return steps if outcome is Outcome.INCOMPLETE else [*steps, (END,)]


def escaped(name: str) -> str:
    """Brackets and commas are the syntax of facts.

    >>> escaped("Paris, France")
    'Paris%2C France'
    """
    return name.translate(_ESCAPES)


def _names_of(call: Call, vocabulary: Vocabulary) -> Iterator[str]:
    """Each argument is a relation of its own, since calls of one tool differ in which they give."""
    tool = f"{call.tool}()" if call.tool in (END, ERROR) else escaped(call.tool)
    if vocabulary.ignores(tool):
        return
    yield tool
    if call.is_error:
        yield ERROR
    if vocabulary.options.relational:
        if (arguments := _arguments_of(call)) is None:
            problem = f"the arguments in message {call.message} are no JSON object, so that call has no objects"
            vocabulary.remark("arguments", f"{problem}. Further such calls are not listed")
        else:
            yield from dict.fromkeys(_facts(call.tool, arguments))


def _arguments_of(call: Call) -> dict[str, Any] | None:
    """None if the agent wrote them wrongly, which is part of its run and no fault of the log."""
    arguments: Any = bytes(call.arguments)
    try:
        while isinstance(arguments, bytes | str) and arguments:
            arguments = json.loads(arguments, strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None if arguments else {}


def _facts(relation: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _facts(f"{relation}.{key}", member)
    elif isinstance(value, list):
        for item in value:
            yield from _facts(relation, item)
    elif value is not None:
        is_whole = isinstance(value, float) and value.is_integer()
        name = value.strip() if isinstance(value, str) else json.dumps(int(value) if is_whole else value)
        if 0 < len(name) <= LONGEST_NAME and name.isprintable() and relation.isprintable():
            yield f"{escaped(relation)}({escaped(name)})"
