"""Standard output and error, made so that trouble with them neither loses work nor passes for a result."""

from __future__ import annotations

import io
import os
import sys
from typing import Any, TextIO

import click

from rmlearn.cli.exits import Exit
from rmlearn.formats.files import unwritable


class _Unwritable(click.ClickException):
    """Click reports it even from `--help`, which runs before any command."""

    exit_code = Exit.BAD_INPUT


class _Stream(io.FileIO):
    """Drops all that follows a failed write. Only results that someone still waits for are worth an error."""

    carries_results = has_failed = False

    def write(self, data: Any, /) -> int:
        if not self.has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self.has_failed = True
                if self.carries_results and not isinstance(error, BrokenPipeError):
                    raise _Unwritable(str(unwritable("standard output", error))) from None
        return len(data)


def guard_streams() -> None:
    sys.stdout, sys.stderr = _guarded(sys.stdout, carries_results=True), _guarded(sys.stderr, carries_results=False)


def has_reader() -> bool:
    """False once standard output is a closed pipe. The command goes on, so that its files and exit code are right."""
    raw = getattr(sys.stdout.buffer, "raw", None)
    return not (isinstance(raw, _Stream) and raw.has_failed)


def _guarded(stream: TextIO | None, carries_results: bool) -> TextIO:
    if stream and stream.isatty():
        return stream
    # Python has None for a closed stream. Writing fails on a read-only descriptor as it would on that.
    raw = _Stream(stream.fileno() if stream else os.open(os.devnull, os.O_RDONLY), "w", closefd=False)
    raw.carries_results = carries_results
    encoding = stream.encoding if stream else None
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)
