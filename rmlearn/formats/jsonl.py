"""Traces as JSON Lines, optionally gzipped."""

from __future__ import annotations

import gzip
import io
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from rmlearn.formats.files import STANDARD_STREAM, PathLike, trace_files, unreadable
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.traces import Label, Origin, Trace, as_label

_EXAMPLE = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'

_RawStep = tuple[str, ...] | str


class _Record(msgspec.Struct):
    trace: list[_RawStep]
    outcome: str
    task: str | int | None = None
    rewards: list[float] | None = None


class _Labels(dict[_RawStep, Label]):
    """Equal steps share one label, which keeps long traces small."""

    def __missing__(self, step: _RawStep) -> Label:
        label = self[step] = as_label(step)
        return label


_decode = msgspec.json.Decoder(_Record).decode


def read_traces(*paths: PathLike) -> list[Trace]:
    """The traces in files, in folders, or on standard input ("-")."""
    return list(stream_traces(trace_files(paths)))


def stream_traces(files: list[Path]) -> Iterator[Trace]:
    labels = _Labels()
    for path in files:
        is_stdin = str(path) == STANDARD_STREAM
        origin = Origin("<stdin>", 0) if is_stdin else Origin(str(path), 0, _task_named_after(path))
        number, is_empty = 0, True
        try:
            with _open(path) as lines:
                for number, line in enumerate(lines, 1):
                    # Files that were joined have a byte-order mark at the start of each part.
                    if (line := line.lstrip("\ufeff")).strip():
                        is_empty = False
                        yield _parse(line, Origin(origin.file, number, origin.task), labels)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{origin.file}:{number + 1}: the gzip data is damaged or cut off: {error}") from None
        except OSError as error:
            raise unreadable(origin.file, error) from None
        if is_empty:
            warnings.warn(f"{origin.file} holds no traces", InputWarning, 2)


def _open(path: Path) -> TextIO:
    # Bytes that are not UTF-8 are let through here, so that the error can name their line.
    if str(path) == STANDARD_STREAM:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", errors="surrogateescape")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8", errors="surrogateescape")


def _task_named_after(path: Path) -> str:
    name = re.sub(r"(?<=.)(\.jsonl|\.ndjson|\.json)?(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    return name.encode(errors="replace").decode()


def _parse(line: str, origin: Origin, labels: _Labels) -> Trace:
    try:
        record = _decode(line)
        task = None if record.task is None else str(record.task)
        return Trace(map(labels.__getitem__, record.trace), record.outcome, task, record.rewards, origin)
    except InputError as error:
        problem = str(error)
    except UnicodeError:
        problem = "this is not UTF-8 text. Save the file as UTF-8, or if it is gzipped give it a name that ends in .gz"
    except RecursionError:
        problem = "the JSON is nested too deeply"
    except msgspec.DecodeError as error:
        if "truncated" in str(error) and not line.endswith("\n"):
            problem = "the last line stops in mid-record, so the file looks cut off. Remove that line or complete it"
        else:
            problem = f"{error}.\nEach line must be one whole record, such as {_EXAMPLE}"
    raise InputError(f"{origin}: {problem}")
