"""Reading trace files, whatever their format."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TextIO, TypeVar, cast

from rmlearn.formats.files import STANDARD_STREAM, PathLike, trace_files, unreadable
from rmlearn.formats.traces.abbadingo import read_abbadingo
from rmlearn.formats.traces.csv_steps import read_csv
from rmlearn.formats.traces.frames import FRAME, is_frame, read_frame
from rmlearn.formats.traces.jsonl import read_json
from rmlearn.formats.traces.names import Vocabulary, warn
from rmlearn.formats.traces.opening import BYTE_ORDER_MARK, check_unpacked_size, open_text, pieces_of
from rmlearn.formats.traces.recognition import (
    family_in,
    family_named_by,
    family_of,
    other_than_traces,
    task_named_after,
)
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library, require_library
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.traces import Origin, Trace

_LINES_THAT_SHOW_THE_FORMAT = 40
_OPTIONS = "ignore", "columns", "relational", "readings", "probabilities"

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Reader = Callable[[Iterable[str], Origin, Vocabulary], Iterator[Trace]]
_READERS: dict[str, _Reader] = {"json": read_json, "csv": read_csv, "abbadingo": read_abbadingo}


def read_traces(
    *paths: PathLike | TextIO | Any,
    format: str | None = None,
    ignore: str | Iterable[str] = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    relational: bool = False,
    readings: str | Iterable[str] = (),
    probabilities: bool = False,
    like: Library | None = None,
) -> list[Trace]:
    """The traces in files, folders, standard input ("-"), open text files, or data frames with a row per step.

    By default each file's name gives its format.
    With `like`, they are read as the traces that those machines were learned from were.
    """
    options = ReadingOptions.given(ignore, columns, relational, readings, probabilities)
    if like is not None:
        require_library(like)
        options = options.over(like.reading)
    sources: list[Any] = []
    for are_paths, group in groupby(paths, lambda source: isinstance(source, str | os.PathLike)):
        alike: list[Any] = list(group)
        sources += trace_files(alike, format, options) if are_paths else alike
    return list(stream_traces(sources, format, options))


def reading_tables(function: Callable[Concatenate[Iterable[Trace], _P], _R]) -> Callable[Concatenate[Any, _P], _R]:
    """In place of traces it then also takes a data frame or an open file, which its keywords say how to read."""

    @wraps(function)
    def with_tables(traces: Any, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        if is_frame(traces) or hasattr(traces, "readline"):
            options: dict[str, Any] = {name: keywords[name] for name in _OPTIONS if name in keywords}
            traces = stream_traces([traces], None, ReadingOptions.given(**options))
        return function(traces, *arguments, **keywords)

    return cast("Callable[Concatenate[Any, _P], _R]", with_tables)


def stream_traces(
    sources: Iterable[Any], format: str | None = None, options: ReadingOptions = NO_OPTIONS
) -> Iterator[Trace]:
    """Each source is a file's Path, an open text file, or a data frame."""
    family, vocabulary = family_of(format), Vocabulary(options)
    for source in sources:
        origin, trace = _origin_of(source), None
        try:
            for trace in _read(source, origin, family, vocabulary):
                yield trace
        except InputError:
            is_file = isinstance(source, Path) and str(source) != STANDARD_STREAM
            if trace is None and is_file and (other := other_than_traces(source)):
                raise InputError(f"{source}: {other}") from None
            raise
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


def _origin_of(source: object) -> Origin:
    if isinstance(source, Path):
        is_stdin = str(source) == STANDARD_STREAM
        return Origin("<stdin>", 0) if is_stdin else Origin(str(source), 0, task_named_after(source))
    if is_frame(source):
        return FRAME
    if not hasattr(source, "readline"):
        advice = ". If it holds a column under each name, pass pandas.DataFrame(it)" * isinstance(source, Mapping)
        raise InputError(
            f"traces are read from a path, an open file or a data frame, not a {type(source).__name__}{advice}"
        )
    if getattr(source, "closed", False) or not hasattr(source, "encoding"):
        raise InputError("the file must be open, and in text mode")
    name = getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike) or str(name).startswith("<"):
        return Origin(str(name or "<text>"), 0)
    return Origin(str(name), 0, task_named_after(Path(name)))


def _read(source: Any, origin: Origin, family: str | None, vocabulary: Vocabulary) -> Iterator[Trace]:
    family = family or family_named_by(Path(origin.file))
    if isinstance(source, Path):
        check_unpacked_size(source)
        with _standard_input() if str(source) == STANDARD_STREAM else open_text(source) as file:
            yield from _READERS[family or "json"](pieces_of(file, origin.file), origin, vocabulary)
    elif is_frame(source):
        yield from read_frame(source, vocabulary)
    else:
        pieces = pieces_of(source, origin.file)
        head = [piece.removeprefix(BYTE_ORDER_MARK) for piece in islice(pieces, _LINES_THAT_SHOW_THE_FORMAT)]
        family = family or family_in("".join(head), vocabulary.options) or "json"
        yield from _READERS[family](chain(head, pieces), origin, vocabulary)


@contextmanager
def _standard_input() -> Iterator[TextIO]:
    text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
    try:
        yield text
    finally:
        text.detach()
