"""A pandas or polars data frame with a row per step, read as the CSV file that it could be saved as."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import chain, islice
from typing import Any

from rmlearn.formats.traces.csv_rows import find_header
from rmlearn.formats.traces.csv_steps import read_table
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError
from rmlearn.model.steps import is_collection
from rmlearn.model.traces import Origin, Trace

FRAME = Origin("frame", 0)
"""Messages count its rows from 1. Its header has no number."""

_NOTHING = {"nan", "NaT", "<NA>", "None"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta"}


def is_frame(source: object) -> bool:
    """By what it can do, so that neither library is imported."""
    return hasattr(type(source), "columns")


def read_frame(frame: Any, vocabulary: Vocabulary) -> Iterator[Trace]:
    # Dask's frames and polars' lazy ones only say how to work a frame out.
    for method in ("compute", "collect"):
        frame = getattr(frame, method)() if hasattr(type(frame), method) else frame
    if hasattr(frame, "itertuples"):
        frame = _with_its_index(frame)
        rows = frame.itertuples(index=False, name=None)
    elif hasattr(frame, "iter_rows"):
        slices = (map(_polars_cells, part.get_columns()) for part in frame.iter_slices())
        rows = (row for columns in slices for row in zip(*columns, strict=True))
    else:
        raise InputError(f"this takes a data frame of pandas or polars, not a {type(frame).__name__}: convert it first")
    first = list(islice(rows, 1))
    if any(_holds_messages(cell) for row in first for cell in row):
        raise InputError(
            "a data frame has a row per step, but this one has a chat log in each row. Save it as JSON Lines, as with "
            "pandas' to_json(path, orient='records', lines=True) or polars' write_ndjson(path), and read that"
        )
    csv.writer(line := io.StringIO()).writerow(map(_name, frame.columns))
    if header := find_header(iter([(FRAME.line, line.getvalue())]), FRAME.file, vocabulary.options):
        texts = enumerate((list(map(_text, row)) for row in chain(first, rows)), 1)
        yield from read_table(header, (row for row in texts if any(row[1])), FRAME, vocabulary)


def _holds_messages(cell: Any) -> bool:
    items = _plain(cell)
    return isinstance(items, list) and any(isinstance(item, dict) and "role" in item for item in items)


def _with_its_index(frame: Any) -> Any:
    """A level that has a name is data, such as the episode. So is one that holds times."""
    parts, names = [], list(map(_name, frame.columns))
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        values = values.to_timestamp() if hasattr(values, "to_timestamp") else values
        if name not in names if name else values.inferred_type in _TIMES:
            parts.append((name or "", values))
    frame = frame.set_axis(names, axis="columns")
    for name, values in reversed(parts):
        frame.insert(0, name, values, allow_duplicates=True)
    return frame


def _name(column: object) -> str:
    """A nested key, such as TorchRL's ("next", "done"), gets dots."""
    return ".".join(filter(None, map(_name, column))) if isinstance(column, tuple) else str(_scalar(column))


def _polars_cells(column: Any) -> Iterable[object]:
    """Polars gives times as Python's, which drop nanoseconds."""
    if getattr(column.dtype, "time_unit", None) == "ns":
        if not hasattr(column.dtype, "time_zone"):
            return [None if count is None else _duration(count) for count in column.to_physical()]
        column = column.dt.to_string("%F %T%.9f%:z" if column.dtype.time_zone else "%F %T%.9f")
    return list(column.to_list())


def _duration(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return f"{_text(timedelta(seconds=seconds))}.{fraction:09}"


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return str(_scalar(cell))
    if isinstance(cell, timedelta) and "day" not in str(cell):
        return f"0 days {cell}"  # Without its days, it would look like a time of day.
    if is_collection(cell):
        return json.dumps(_plain(cell), default=str)
    text = str(_scalar(cell))
    return "" if text in _NOTHING else text


def _plain(value: Any) -> Any:
    """In the types of JSON."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return list(map(_plain, value)) if is_collection(value) else _scalar(value)


def _scalar(value: Any) -> Any:
    """HDF5 and TensorFlow keep text as bytes. A gap turns integers into floats, but the event 1 must not become 1.0."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return int(value) if hasattr(value, "is_integer") and not isinstance(value, int) and value.is_integer() else value
