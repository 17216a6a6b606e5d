"""The file of answers. It is a trace file whose lines also name their questions, so none need be asked again."""

from __future__ import annotations

import codecs
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from rmlearn.formats.files import STANDARD_STREAM, PathLike, append, check_output_of_lines, unreadable, unwritable
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.records import EXAMPLE, Records
from rmlearn.learn.results import JudgeError
from rmlearn.model.errors import InputError, InputWarning, quoted
from rmlearn.model.questions import Question
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin, Trace

_KEYS_OF_A_QUESTION = "prediction", "predicted_rewards", "reason", "explanation"
"""A judge may answer by adding an outcome to the question's own line."""
_NO_EPISODE = {"possible": False, "outcome": "incomplete", "trace": []}
"""It stands for `null`. An episode with no steps fits every machine, so the file stays a trace file."""


class Answer(NamedTuple):
    question: tuple[Label, ...] | None
    """None for a line that the user wrote."""
    trace: Trace


class Answers:
    """Without a path they are only read, and not kept."""

    def __init__(self, path: PathLike | None) -> None:
        if str(path) == STANDARD_STREAM:
            raise InputError("--answers takes a file that the next run can read again, not -")
        self._path = None if path is None else Path(path)
        self._name, self._lines = "answers" if path is None else str(path), list[bytes]()
        if self._path is not None:
            check_output_of_lines(self._path, [], overwrite=True)
            self._lines = _whole_lines(self._path)

    def others_among(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        """Without those that were read from this very file, as when it lies in a folder of traces."""
        is_ours = cache(lambda file: self._path is not None and _is_same_file(self._path, file))
        for trace in traces:
            if not (trace.origin and is_ours(trace.origin.file)):
                yield trace
            elif not trace.asked:
                raise InputError(f"{self._path} is also an input, and holds other traces than answers: choose another")

    def earlier(self, reading: ReadingOptions) -> list[Answer]:
        """Those of earlier runs. From here on, all lines are read with these options."""
        self._records = Records(Vocabulary(reading))
        lines = enumerate(self._lines, 1)
        return [self._read(line.decode(), Origin(self._name, number)) for number, line in lines if line.strip()]

    def add(self, question: Question, line: str) -> Trace:
        """The judge's line as a trace, once it is safe in the file. For `null` the trace has no steps."""
        try:
            record = _record_of(question, line)
            line = json.dumps(record, separators=(",", ":"))
            trace = self._read(line, Origin("it cannot be read", 0)).trace
            if trace.task != question.task:
                raise InputError(f"it is about the task {trace.task!r}, not {question.task!r}")
        except InputError as error:
            asked = quoted(json.dumps([sorted(label) for label in question.labels], separators=(",", ":")))
            raise JudgeError(f"the judge was asked for {asked}, and its answer is of no use: {error}") from None
        if self._path is not None:
            try:
                append(self._path, f"{line}\n".encode())
            except InputError as error:
                raise JudgeError(f"{error}. The judge's last answer was {line}") from None
        self._lines.append(b"")
        return replace(trace, origin=Origin(self._name, len(self._lines)))

    def _read(self, line: str, origin: Origin) -> Answer:
        trace = self._records.trace(line, origin)
        try:
            steps = json.loads(line).get("question")
            question = None if steps is None else tuple(map(frozenset, msgspec.convert(steps, list[list[str]])))
        except msgspec.ValidationError:
            raise InputError(f"{origin}: the key 'question' must hold a list of steps, each a list of names") from None
        return Answer(question, replace(trace, asked=True, ignored_fields=()))


def _record_of(question: Question, line: str) -> dict[str, Any]:
    given = _parsed(line) if line.strip() != "null" else _NO_EPISODE
    if given is None:
        raise InputError(f"{quoted(line.strip())} is neither null nor a trace on one line, such as {EXAMPLE}")
    own = {"asked": True, "question": [sorted(label) for label in question.labels]}
    kept = {key: value for key, value in given.items() if key not in _KEYS_OF_A_QUESTION}
    return {"task": question.task} | {key: value for key, value in kept.items() if value is not None} | own


def _parsed(line: str | bytes) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line if isinstance(line, str) else line.decode()), dict):
            return record
    return None


def _whole_lines(path: Path) -> list[bytes]:
    """A last line that a crash cut off is removed from the file, but only if all before it are records."""
    try:
        if not path.exists():
            return []
        if not path.is_file():
            raise InputError(f"{path} is not a regular file, so answers could not be read from it again")
        content = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    cut_off = lines.pop() if lines and _is_cut_off(lines[-1]) else b""
    for number, line in enumerate(lines, 1):
        if line.strip() and _parsed(line) is None:
            raise InputError(f"{path}:{number}: this is no answer, which is one trace in JSON. The file is left alone")
    if cut_off:
        try:
            os.truncate(path, len(content) - len(cut_off))
        except OSError as error:
            raise unwritable(path, error) from None
        warnings.warn(f"{path}:{len(lines) + 1}: this last line was cut off, and is removed", InputWarning, 5)
    return lines


def _is_cut_off(line: bytes) -> bool:
    """Only the start of a record counts, and not one that is broken in any other way."""
    # After a power failure, what was not yet on the disk reads as zeros.
    if line.startswith((b"{", b"\0")) and not line.endswith((b"\n", b"\r")):
        try:
            msgspec.json.decode(line.rstrip(b"\0+-.e"), type=msgspec.Raw)  # Half a number would be an invalid one.
        except (msgspec.DecodeError, RecursionError) as error:
            return "truncated" in str(error)
    return False


def _is_same_file(path: Path, other: str) -> bool:
    try:
        return path.samefile(other)
    except (OSError, ValueError):
        return False
