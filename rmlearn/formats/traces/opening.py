"""From a file to its text, in pieces of bounded size, so that nothing too large is ever held."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from rmlearn.model.errors import InputError

PIECE = 2**20
MAX_LINE = 32 * 2**20
"""In characters. It also bounds one record of a JSON array, whose lines may have any length."""
MAX_UNPACKED = 4 * 2**30
MAX_UNPACKED_AT_ANY_RATIO = 256 * 2**20
MAX_RATIO = 100
MAX_UNPACKED_BLANK = 16 * 2**20
"""Blank lines pack best of all, and take longest to read for their size."""

GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
BYTE_ORDER_MARK = "\ufeff"
_NOT_TEXT = (
    "this is not UTF-8 text. Save it as UTF-8 (in PowerShell, with -Encoding utf8), and a workbook or a data frame as "
    "CSV UTF-8. Unpack an archive, unless it is gzip with a name that ends in .gz"
)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_text(path: Path, errors: str = "strict") -> TextIO:
    return (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig", errors=errors)


def check_unpacked_size(path: Path) -> None:
    """Unpack once and keep nothing: the traces of a file that is too large would fill memory long before its end."""
    if not is_gzipped(path) or not path.is_file():
        return
    limit = min(MAX_UNPACKED, max(MAX_UNPACKED_AT_ANY_RATIO, MAX_RATIO * path.stat().st_size))
    blank = 0
    # Damage is left for the reader, which can name the line.
    with suppress(*GZIP_ERRORS), gzip.open(path) as file:
        while piece := file.read(PIECE):
            if (blank := blank + len(piece) * piece.isspace()) > MAX_UNPACKED_BLANK:
                most = MAX_UNPACKED_BLANK // 2**20
                raise InputError(f"{path}: it unpacks to more than {most} MiB of blank lines or spaces, the limit")
            if file.tell() > limit:
                raise InputError(
                    f"{path}: it unpacks to more than {limit // 2**20:,} MiB, the limit for a gzip file of its size. "
                    "If that is intended, unpack it first"
                )


def pieces_of(file: TextIO, name: str) -> Iterator[str]:
    """The lines, with long ones cut into several pieces."""
    line = 1
    try:
        while piece := file.readline(PIECE):
            yield piece
            if "\n" in piece:
                line += 1
    except UnicodeDecodeError as error:
        line += len(error.object[: error.start + 1].splitlines()) - 1
        cut = "the text stops in mid-character, so the file looks cut off, or " * ("end of data" in error.reason)
        raise InputError(f"{name}:{line}: {cut}{_NOT_TEXT}") from None
    except GZIP_ERRORS as error:
        raise InputError(f"{name}:{line}: the gzip data is damaged or cut off: {error}") from None


def numbered_lines(
    pieces: Iterable[str], file: str, limit: int = MAX_LINE, start: int = 1
) -> Iterator[tuple[int, str]]:
    """The pieces joined into whole lines again."""
    pieces = iter(pieces)
    for number, line in enumerate(pieces, start):
        while len(line) >= PIECE and not line.endswith("\n") and (piece := next(pieces, "")):
            if len(line := line + piece) - line.endswith("\n") > limit:
                raise InputError(f"{file}:{number}: the line is longer than the limit of {limit:,} characters")
        # Files that were joined have a byte-order mark at the start of each part.
        yield number, line.removeprefix(BYTE_ORDER_MARK)
