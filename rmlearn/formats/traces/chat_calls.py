"""The tool calls in a list of messages in OpenAI's format, each with whether its result was an error.

A result belongs to the latest call with its `tool_call_id`, or else with its `name`, or else to the next that has none.
A call may lack a result. Whether it was an error is decided by the first of these that the result has: `is_error` or
`error` as true or false; any other `error` that is not empty, or `"status": "error"`; such a key in content that is a
JSON object; or the way that its text starts.
"""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Raw, Struct

from rmlearn.model.errors import InputError, quoted

_NULL = Raw(b"null")
_ROLES_OF_RESULTS = ("tool", "function")
_ROLES = ("system", "developer", "user", "assistant", *_ROLES_OF_RESULTS)
_STARTS_AN_ERROR = re.compile(
    r"\s*(\[?[\w.]*(error|exception)\]?\s*([:(]|$)|\[error\]|(an )?error (calling|executing|occurred|running)\b"
    r"|traceback \(most)",
    re.IGNORECASE,
)
_MAY_BE_AN_ERROR = re.compile(rb"error|Error|ERROR|xception|EXCEPTION|raceback")
_CALLS_IN_OTHER_FORMATS = re.compile(rb'"(tool_use|tool-call|toolUse|toolCall|functionCall)"')


class _Function(Struct):
    name: str | None = None
    arguments: Raw = _NULL


class _ToolCall(_Function):
    """Some frameworks save the name and the arguments beside the id, with no `function` around them."""

    id: str | int | None = None
    function: _Function | None = None
    custom: _Function | None = None


class Message(Struct):
    """Text stays undecoded, since it is most of a log and hardly any of it is needed."""

    role: str
    content: Raw = _NULL
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    tool_call_id: str | int | None = None
    name: str | None = None
    is_error: bool | None = None
    error: Any = None
    status: Any = None


@dataclass
class Call:
    tool: str
    arguments: Raw
    message: int
    """Counted from 1."""
    is_error: bool | None = None
    """None if it has no result."""


_Key = tuple[str, str | int] | None
"""What a result finds its call by: an id, else the tool's name, else only its place in the queue."""


def calls_in(messages: Sequence[Message]) -> list[Call]:
    """In the order in which they were made. Logs reuse ids, so a result is for the latest message with such a call."""
    calls: list[Call] = []
    waiting: dict[_Key, deque[Call]] = {}
    early: dict[_Key, deque[tuple[int, bool]]] = {}
    for number, message in enumerate(messages, 1):
        if (role := message.role.lower()) in _ROLES_OF_RESULTS:
            key = _keys(message.tool_call_id, message.name)[0]
            queue = waiting.get(key, deque())
            while queue and queue[0].is_error is not None:
                queue.popleft()
            if queue:
                queue[0].is_error = _is_error(message)
            else:
                early.setdefault(key, deque()).append((number, _is_error(message)))
        elif role == "assistant":
            made: dict[_Key, deque[Call]] = {}
            for call, keys in _made_in(message, number):
                calls.append(call)
                if keys[0] and keys[0][0] == "id" and early.get(keys[0]):
                    _, call.is_error = early[keys[0]].popleft()
                for key in keys:
                    made.setdefault(key, deque()).append(call)
            waiting |= made
        elif role not in _ROLES:
            raise InputError(f"message {number} has the role {quoted(message.role)}, not one of {', '.join(_ROLES)}")
    for key, results in early.items():
        for number, _ in results:
            call_meant = f"call with the {key[0]} {quoted(str(key[1]))}" if key else "call"
            raise InputError(f"message {number} is a result, but no {call_meant} lacks one. Is a message missing?")
    return calls


def _keys(id: str | int | None, tool: str | None) -> list[_Key]:
    """Best first."""
    return [*((kind, value) for kind, value in (("id", id), ("name", tool)) if value not in (None, "")), None]


def _made_in(message: Message, number: int) -> Iterator[tuple[Call, list[_Key]]]:
    functions = [(each.function or each.custom or each, each.id) for each in message.tool_calls or ()]
    if not functions and message.function_call:
        functions = [(message.function_call, None)]
    parts = memoryview(message.content)
    if not functions and parts[0] == ord("[") and (found := _CALLS_IN_OTHER_FORMATS.search(parts)):
        raise InputError(
            f"message {number} has a {found[1].decode()!r} in its content, which is not OpenAI's format. "
            "Save each call under 'tool_calls', and each result as a message with the role 'tool'"
        )
    for function, id in functions:
        if not function.name:
            raise InputError(f"a call in message {number} names no tool. Was only a piece of a stream saved?")
        yield Call(function.name, function.arguments, number), _keys(id, function.name)


def _is_error(result: Message) -> bool:
    """The format has no field for it. So a framework's own flag decides, or else how the result starts."""
    if result.is_error is not None or isinstance(result.error, bool):
        return bool(result.is_error or result.error)
    if result.error or result.status == "error":
        return True
    content = bytes(result.content)
    # Python refuses to read a whole number of thousands of digits, which a tool may well return.
    return _MAY_BE_AN_ERROR.search(content) is not None and _tells_of_an_error(json.loads(content, parse_int=float))


def _tells_of_an_error(content: Any) -> bool:
    if isinstance(content, list) and content and isinstance(content[0], dict):
        content = content[0].get("text")
    if isinstance(content, str) and content.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            content = json.loads(content, parse_int=float)
    if isinstance(content, dict):
        return any(map(content.get, ("error", "is_error", "isError"))) or content.get("status") == "error"
    return isinstance(content, str) and _STARTS_AN_ERROR.match(content) is not None
