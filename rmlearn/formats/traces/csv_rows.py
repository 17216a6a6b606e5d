"""Finding a table's header and delimiter, and reading its rows."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from rmlearn.formats.traces.csv_columns import NotSteps
from rmlearn.formats.traces.csv_roles import missing_from_header
from rmlearn.formats.traces.names import listed, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Origin

MAX_ROW = 2**20
"""In characters."""
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_NEEDS = {
    "outcome": "an outcome column, which says goal, dead-end or incomplete. Done or success alone does not tell a dead "
    "end from a time-out: success and terminated together do",
    "episode": "an episode or step column, to tell episodes apart. End flags do too, if they mark the time-outs: name "
    "that column with --column truncated=NAME, or one that marks every end with --column done=NAME",
}

Row = tuple[int, list[str]]
"""A line number and the cells."""


class Header(NamedTuple):
    line: int
    names: list[str]
    delimiter: str


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


def find_header(lines: Iterator[tuple[int, str]], file: str, options: ReadingOptions) -> Header | None:
    """Pass the header and what is above it. None if the file is empty."""
    above: list[tuple[int, str]] = []
    for number, line in lines:
        for delimiter in _DELIMITERS:
            # NumPy writes its header as a comment.
            if not missing_from_header(names := _cells(line.removeprefix("# "), delimiter), options):
                for place, title in above:
                    if not title.lower().startswith(("#", "sep=")):
                        warn(f"{file}:{place}: {quoted(title)} is above the header, and is ignored")
                return Header(number, names, delimiter)
        if text := line.strip().strip(_DELIMITERS):
            above.append((number, text))
        if len(above) > _MOST_TITLE_LINES:
            break
    if not above:
        return None
    number, first = next((item for item in above if not item[1].lower().startswith(("#", "sep="))), above[0])
    if first.startswith(("{", "[")):
        raise NotSteps(f"{file}:{number}: this looks like JSON: add --input-format json")
    names = max((_cells(first, delimiter) for delimiter in _DELIMITERS), key=len)
    missing = missing_from_header(names, options) or list(_NEEDS)
    problem = "there is no header with an outcome column and an episode or step column"
    problem = f"the header lacks {_NEEDS[missing[0]]}" if len(missing) == 1 else problem
    advice = " ".join(f"--column {role}=NAME" for role in missing)
    raise NotSteps(
        f"{Origin(file, number)}: {problem}. If the names differ, add {advice}. The line has {listed(names)}"
    )


def read_rows(lines: Iterator[tuple[int, str]], header: Header, file: str) -> Iterator[Row]:
    """Each row that has anything in it, with as many cells as the header."""
    texts = map(itemgetter(1), lines)
    reader = csv.reader(texts, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width, last, number = len(header.names), header.names[-1], header.line + 1
    try:
        for cells in reader:
            if len(cells) != width and "".join(cells).strip():
                cells = _fitted(cells, header, f"{file}:{number}", texts)
            end = cells[-1].strip() if cells else ""
            # Files that were joined have the header once for each part.
            if (end or "".join(cells).strip()) and (end != last or list(map(str.strip, cells)) != header.names):
                yield number, cells
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}:{number}: the row cannot be read: {error}. Is a quotation mark astray, or the file cut off?"
        ) from None


def _fitted(cells: list[str], header: Header, where: str, rest: Iterator[str]) -> list[str]:
    """Delimiters at the end of a row or of the header mean nothing."""
    width = len(header.names)
    if not "".join(cells[width:] + header.names[len(cells) :]).strip():
        return (cells + [""] * width)[:width]
    problem = f"{where}: the row has {len(cells)} cells, but the header on line {header.line} has {width}"
    if len(cells) > width:
        raise InputError(f"{problem}. A cell with {header.delimiter!r} in it needs double quotes around it")
    raise InputError(problem if next(rest, "") else f"{problem}, so the file looks cut off")
