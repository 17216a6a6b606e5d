"""Walking through JSON text one value at a time. Decoders want a whole document, and do not say where a value was."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import msgspec

from rmlearn.formats.traces.opening import MAX_LINE, PIECE
from rmlearn.formats.traces.records import TOO_DEEP
from rmlearn.model.errors import InputError
from rmlearn.model.traces import Origin

CUT_OFF = "the text stops in mid-record, so the file looks cut off. Remove that record or complete it"

_next_token = re.compile(r"[^\s\ufeff]").search
_skip_value = json.JSONDecoder(parse_int=len).raw_decode
_LONGEST_TOKEN = len("-Infinity")


class Cursor:
    """A place in a text, of which little more than the next value is held."""

    def __init__(self, pieces: Iterator[str], start: Origin) -> None:
        self._pieces, self._start = pieces, start
        self._text, self._index = "", 0
        self._line, self._column = start.line, 1
        self._line_of_last_origin = 0

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while not (token := _next_token(self._text, self._index)):
            self._move_to(len(self._text))
            if not self._read_on():
                return ""
        self._move_to(token.start())
        return token[0]

    def origin(self) -> Origin:
        """Where the next value starts. It has a column only if an earlier value was on the same line."""
        self.peek()
        column = self._column if self._line == self._line_of_last_origin else 0
        self._line_of_last_origin = self._line
        return Origin(self._start.file, self._line, self._start.task, column)

    def take(self, *expected: str) -> str:
        """Pass one of these characters."""
        if (found := self.peek()) not in expected:
            problem = f"JSON is malformed: expected {' or '.join(map(repr, expected))}, not {found!r}"
            raise self._error(problem if found else "the JSON is never closed, so the file looks cut off")
        self._move_to(self._index + 1)
        return found

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each item of an array or an object, for the caller to pass it."""
        self.take(opening)
        while self.peek() not in (closing, ""):
            yield
            if self.take(",", closing) == closing:
                return
        self.take(closing)

    def value(self) -> str:
        """Pass the next value, and return its text."""
        self.peek()
        while True:
            try:
                end = _skip_value(self._text, self._index)[1]
                # A number may go on in the text that is still to come.
                if len(self._text) - end >= _LONGEST_TOKEN or not self._read_on():
                    text = self._text[self._index : end]
                    self._move_to(end)
                    return text
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                if not ((is_open or len(self._text) - error.pos <= _LONGEST_TOKEN) and self._read_on()):
                    if is_open or re.fullmatch(r"[\w.+-]*\s*", self._text[error.pos :]):
                        raise self._error(CUT_OFF) from None
                    start = self._line
                    self._move_to(error.pos)
                    within = f", in the value that starts on line {start}" if start < self._line else ""
                    raise self._error(f"JSON is malformed: {error.msg.removesuffix(' at')}{within}") from None
                while len(self._text) > PIECE and _is_unfinished(self._text) and self._read_on():
                    pass

    def _read_on(self) -> bool:
        """Drop what has been passed, and double the rest. False at the end of the text."""
        parts = [self._text[self._index :]]
        length = kept = len(parts[0])
        if kept > MAX_LINE:
            raise self._error(f"the record is longer than the limit of {MAX_LINE:,} characters")
        wanted = min(2 * kept + 2**16, MAX_LINE)
        for piece in self._pieces:
            parts.append(piece)
            if (length := length + len(piece)) > wanted:
                break
        if length > kept:
            self._text, self._index = "".join(parts), 0
        return length > kept

    def _move_to(self, index: int) -> None:
        if breaks := self._text.count("\n", self._index, index):
            self._line += breaks
            self._column = index - self._text.rindex("\n", self._index, index)
        else:
            self._column += index - self._index
        self._index = index

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._start.file}:{self._line}: {problem} (column {self._column})")


def _is_unfinished(text: str) -> bool:
    """This builds no value, because one past the limit would take many times the memory of its text."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        return "truncated" in str(error)
    return False
