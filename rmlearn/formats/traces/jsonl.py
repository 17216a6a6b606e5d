"""Traces as JSON Lines, and telling them from the other forms that JSON takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from rmlearn.formats.traces.json_cursor import CUT_OFF, Cursor
from rmlearn.formats.traces.json_documents import read_documents
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.opening import numbered_lines
from rmlearn.formats.traces.recognition import holds_chats, holds_csv, holds_words
from rmlearn.formats.traces.record_keys import EXAMPLE
from rmlearn.formats.traces.records import Records
from rmlearn.model.errors import InputError
from rmlearn.model.traces import Origin, Trace


def read_json(pieces: Iterable[str], origin: Origin, vocabulary: Vocabulary) -> Iterator[Trace]:
    """JSON Lines, an array of records or an example file. All are saved as .json, so the first line decides."""
    pieces, line, records = iter(pieces), 1, Records(vocabulary)
    for piece in pieces:
        if first := piece.strip():
            text = chain([piece], pieces)
            if _starts_a_document(first):
                return read_documents(Cursor(text, origin._replace(line=line)), records)
            return _read_lines(numbered_lines(text, origin.file, start=line), origin, records)
        line += piece.endswith("\n")
    return iter(())


def _starts_a_document(line: str) -> bool:
    if line.startswith("{"):
        return not line.endswith("}") or (
            '"trace"' not in line and "examples" in line.lower() and not holds_chats(line)
        )
    return line.startswith("[")


def _read_lines(lines: Iterable[tuple[int, str]], origin: Origin, records: Records) -> Iterator[Trace]:
    for number, line in lines:
        if line and not line.isspace():
            where = Origin(origin.file, number, origin.task)
            try:
                yield records.trace(line, where)
            except msgspec.DecodeError as error:
                raise InputError(f"{where}: {_describe(error, line)}") from None


def _describe(error: msgspec.DecodeError, line: str) -> str:
    if "truncated" in str(error):
        return CUT_OFF
    if holds_words(line):
        return "this looks like an Abbadingo file: add --input-format abbadingo"
    if re.match(r"\s*\{\s*'", line):
        return "this looks like a printed Python dict. Write records with json.dumps, which uses double quotes"
    if not line.lstrip().startswith("{") and holds_csv(line):
        return "this looks like a CSV file: add --input-format csv"
    return f"{error}.\nEach line must be one whole record, such as {EXAMPLE}"
