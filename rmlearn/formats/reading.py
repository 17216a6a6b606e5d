"""Opening trace files, whatever their format."""

from __future__ import annotations

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from rmlearn.formats.abbadingo import read_abbadingo
from rmlearn.formats.files import STANDARD_STREAM, PathLike, trace_files, unreadable
from rmlearn.formats.jsonl import read_jsonl
from rmlearn.model.errors import InputError
from rmlearn.model.traces import Origin, Trace

READERS = {"jsonl": read_jsonl, "abbadingo": read_abbadingo}


def read_traces(*paths: PathLike, format: str = "jsonl") -> list[Trace]:
    """The traces in files, in folders, or on standard input ("-")."""
    return list(stream_traces(trace_files(paths, format), format))


def stream_traces(files: Iterable[Path], format: str) -> Iterator[Trace]:
    if format not in READERS:
        raise InputError(f"the input format {format!r} is none of {', '.join(READERS)}")
    for path in files:
        is_stdin = str(path) == STANDARD_STREAM
        origin = Origin("<stdin>", 0) if is_stdin else Origin(str(path), 0, _task_named_after(path))
        line = 0
        try:
            with _open(path) as lines:
                for trace in READERS[format](lines, origin):
                    line = trace.origin.line if trace.origin else line
                    yield trace
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{origin.file}:{line + 1}: the gzip data is damaged or cut off: {error}") from None
        except OSError as error:
            raise unreadable(origin.file, error) from None


def _open(path: Path) -> TextIO:
    # Bytes that are not UTF-8 are let through here, so that the error can name their line.
    if str(path) == STANDARD_STREAM:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", errors="surrogateescape")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8", errors="surrogateescape")


def _task_named_after(path: Path) -> str:
    name = re.sub(r"(?<=.)(\.jsonl|\.ndjson|\.json|\.txt|\.dat)?(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    return name.encode(errors="replace").decode()
