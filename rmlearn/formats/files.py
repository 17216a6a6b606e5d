"""Finding input files, and writing output files so that nothing is ever lost."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rmlearn.formats.traces.folders import files_in
from rmlearn.formats.traces.opening import is_gzipped
from rmlearn.formats.traces.recognition import family_in, family_named_by, family_of, head_of, is_always_traces
from rmlearn.model.errors import InputError
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions

PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"


def trace_files(
    paths: Iterable[PathLike], format: str | None = None, options: ReadingOptions = NO_OPTIONS
) -> list[Path]:
    """Each file once. A folder stands for the trace files directly in it, or for those of `format` if one is given."""
    family = family_of(format)
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        if str(path) == STANDARD_STREAM and sys.stdin is None:
            raise InputError("standard input is closed, so - cannot be read: name a file, or pipe the traces in")
        try:
            is_folder = str(path) != STANDARD_STREAM and path.is_dir()
            for file in files_in(path, family, options) if is_folder else [path]:
                files.setdefault(os.path.realpath(file), file)
        except OSError as error:
            raise unreadable(path, error) from None
    return list(files.values())


def unreadable(path: PathLike, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read: {error.strerror or error}")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is an input or a trace file."""
    _refuse_inputs(path, inputs)
    if is_always_traces(path):
        raise InputError(f"{path} is named like a trace file, and will not be written. Is the name after -o missing?")
    if family_in(head_of(path)):
        raise InputError(f"{path} holds traces, and will not be overwritten. Is the name after -o missing?")
    _check_writable(path)


def check_output_of_lines(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """As `check_output`, for JSON Lines. A file that is there may hold recorded traces, or answers to questions."""
    _refuse_inputs(path, inputs)
    if family_named_by(path) == "csv" or is_gzipped(path):
        raise InputError(f"{path}: the output is plain JSON Lines, so give it a name that ends in .jsonl")
    _check_writable(path)
    if not overwrite and path.is_file() and path.stat().st_size:
        raise InputError(f"{path} exists: choose another name, or add --overwrite")


def _refuse_inputs(path: Path, inputs: Iterable[Path]) -> None:
    for other in inputs:
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if str(other) == STANDARD_STREAM else other.stat()
            if path.is_file() and os.path.samestat(path.stat(), status):
                raise InputError(f"{path} is also an input, and will not be overwritten: choose another name")


def _check_writable(path: Path) -> None:
    try:
        folder = _target_of(path).parent
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file to write")
        if not folder.is_dir():
            raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(f"{path}: cannot be written: permission denied")
    except OSError as error:
        raise unwritable(path, error) from None


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """The file holds either what it held before or all of the content, whatever happens meanwhile."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A device or a pipe must not be replaced.
        else:
            _replace(_target_of(Path(path)), data)
    except OSError as error:
        raise unwritable(path, error) from None


def append(path: Path, data: bytes) -> None:
    try:
        with path.open("a+b") as file:
            if data and file.tell() and not is_gzipped(path):
                # Editors and other programs may leave the last line open. A spare blank line is harmless.
                file.seek(-1, os.SEEK_END)
                data = data if file.read(1) == b"\n" else b"\n" + data
            file.write(data)
    except OSError as error:
        raise unwritable(path, error) from None


def _target_of(path: Path) -> Path:
    """Where any symbolic links lead. A loop of them is an OSError, which `Path.resolve` does not raise."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
    return Path(os.path.realpath(path))


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".rmlearn-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def unwritable(path: PathLike, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be written: {error.strerror or error}")
