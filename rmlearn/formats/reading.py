"""Reading trace files, whatever their format."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rmlearn.formats.files import STANDARD_STREAM, PathLike, trace_files, unreadable
from rmlearn.formats.traces.abbadingo import read_abbadingo
from rmlearn.formats.traces.csv_steps import read_csv
from rmlearn.formats.traces.jsonl import read_json
from rmlearn.formats.traces.names import Vocabulary, warn
from rmlearn.formats.traces.opening import check_unpacked_size, open_text, pieces_of
from rmlearn.formats.traces.recognition import family_named_by, family_of, task_named_after
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library, require_library
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.traces import Origin, Trace

_Reader = Callable[[Iterable[str], Origin, Vocabulary], Iterator[Trace]]
_READERS: dict[str, _Reader] = {"json": read_json, "csv": read_csv, "abbadingo": read_abbadingo}


def read_traces(
    *paths: PathLike,
    format: str | None = None,
    ignore: str | Iterable[str] = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    relational: bool = False,
    readings: str | Iterable[str] = (),
    probabilities: bool = False,
    like: Library | None = None,
) -> list[Trace]:
    """The traces in files, in folders, or on standard input ("-"). By default each file's name gives its format.

    With `like`, they are read as the traces that those machines were learned from were.
    """
    options = ReadingOptions.given(ignore, columns, relational, readings, probabilities)
    if like is not None:
        require_library(like)
        options = options.over(like.reading)
    return list(stream_traces(trace_files(paths, format, options), format, options))


def stream_traces(
    files: Iterable[Path], format: str | None = None, options: ReadingOptions = NO_OPTIONS
) -> Iterator[Trace]:
    family, vocabulary = family_of(format), Vocabulary(options)
    for path in files:
        is_stdin = str(path) == STANDARD_STREAM
        origin = Origin("<stdin>", 0) if is_stdin else Origin(str(path), 0, task_named_after(path))
        read = _READERS[family or family_named_by(path) or "json"]
        trace = None
        try:
            check_unpacked_size(path)
            with _standard_input() if is_stdin else open_text(path) as file:
                for trace in read(pieces_of(file, origin.file), origin, vocabulary):
                    yield trace
        except OSError as error:
            raise unreadable(origin.file, error) from None
        except MemoryError:
            raise InputError(f"{origin.file}: there is not enough memory to read it") from None
        if trace is None:
            warn(f"{origin.file} holds no traces")
    for name in sorted(vocabulary.unmatched):
        option = f"--readings {name}" if name in options.readings else f"--ignore {name}"
        option = f"--column {role}={name}" if (role := options.role_of(name)) else option
        warn(f"{option} matches no column, key of a step or proposition")


@contextmanager
def _standard_input() -> Iterator[TextIO]:
    text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
    try:
        yield text
    finally:
        text.detach()
