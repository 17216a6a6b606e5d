"""A pandas or polars data frame with a row per step, read as the CSV file that it could be saved as."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from rmlearn.formats.traces.csv_rows import find_header
from rmlearn.formats.traces.csv_steps import read_table
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError
from rmlearn.model.traces import Origin, Trace

FRAME = Origin("frame", 0)
"""Messages count its rows from 1. Its header has no number."""

_NOTHING = {"nan", "NaT", "<NA>", "None"}


def is_frame(source: object) -> bool:
    """By what it can do, so that neither library is imported."""
    return hasattr(type(source), "columns")


def read_frame(frame: Any, vocabulary: Vocabulary) -> Iterator[Trace]:
    if hasattr(frame, "itertuples"):
        # An index that has a name is data, such as the episode.
        index = [level for level, name in enumerate(frame.index.names) if name and name not in frame.columns]
        frame = frame.reset_index(index) if index else frame
        rows = frame.itertuples(index=False, name=None)
    elif hasattr(frame, "iter_rows"):
        rows = frame.iter_rows()
    else:
        raise InputError(f"this takes a data frame of pandas or polars, not a {type(frame).__name__}: convert it first")
    csv.writer(line := io.StringIO()).writerow(frame.columns)
    if header := find_header(iter([(FRAME.line, line.getvalue())]), FRAME.file, vocabulary.options):
        texts = enumerate((list(map(_text, row)) for row in rows), 1)
        yield from read_table(header, (row for row in texts if any(row[1])), FRAME, vocabulary)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Iterable) and not isinstance(cell, bytes):
        return json.dumps(cell, default=_for_json)
    return "" if (text := str(cell)) in _NOTHING else text


def _for_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)
