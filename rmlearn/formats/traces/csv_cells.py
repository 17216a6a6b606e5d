"""What a cell of a table can hold: a truth value, a number, a time, or names of events."""

from __future__ import annotations

import ast
import json
import math
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from rmlearn.model.errors import InputError, quoted

_TRUE = re.compile(r"\+?1([.,]0+)?(e\+?0+)?|true|t|yes|y|x|wahr|vrai|verdadero|vero", re.IGNORECASE)
_FALSE = re.compile(r"-?0([.,]0+)?(e\+?0+)?|false|f|no|n|falsch|faux|falso", re.IGNORECASE)
_NOTHING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([\s'])\d{3}(?:[.,]\d+)?|([.,])\d{3}(?!\2)[.,]\d+)")
_NANOSECONDS = re.compile(r"\.\d{6}(\d{1,3})")
_DURATION = re.compile(r"(?=.)(?:(-?\d+) days?(?:,? \+?|$))?(?:(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?)?")
_EPOCH, _LOCAL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_COLLECTION = re.compile(r"(?:frozenset|set)\(\{?(.*?)\}?\)|\[(.*)\]|\{(.*)\}|\((.*)\)", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|b?'(?:[^'\\]|\\.)*'""")
_ARRAY_OF_ONE = re.compile(r"(?:(?:tensor|array)\(\[*|\[+) *([\w.+-]+) *(?:\]*(?:, \w+=[\w.:']+)*\)|\]+)")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b|\d{4}-\d\d$")


def is_missing(cell: str) -> bool:
    """Empty, or what pandas, R or a spreadsheet write for an empty cell."""
    return cell.strip().casefold() in _NOTHING


def _scalar(cell: str) -> str:
    """Buffers keep a reward or a flag as an array of one.

    >>> [_scalar(cell) for cell in (" 1", "[ True]", "tensor([-0.5], device='cuda:0')", "[1, 0]")]
    ['1', 'True', '-0.5', '[1, 0]']
    """
    cell = cell.strip()
    return array[1] if cell.endswith(("]", ")")) and (array := _ARRAY_OF_ONE.fullmatch(cell)) else cell


def flag(cell: str) -> bool | None:
    """None if it is no truth value.

    >>> [flag(cell) for cell in ("1", " TRUE", "0.0", "no", "2", "")]
    [True, True, False, False, None, None]
    """
    cell = _scalar(cell)
    return True if _TRUE.fullmatch(cell) else False if _FALSE.fullmatch(cell) else None


def are_flags(cells: Iterable[str]) -> bool:
    return all(flag(cell) is not None for cell in cells)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_scalar(cell)))


def is_date(cell: str) -> bool:
    """In any order of day, month and year, and with or without a time."""
    return bool(_DATE.match(cell.strip()))


def is_duration(cell: str) -> bool:
    """Or a time of day."""
    return bool(_DURATION.fullmatch(cell.strip()))


class Numbers:
    """Reads one column's numbers, which may have a decimal point or a decimal comma, but not now one, now the other."""

    def __init__(self, column: str, delimiter: str) -> None:
        self._column, self._expects_commas = column, delimiter == ";"
        self._examples: dict[str, str] = {}

    def read(self, cell: str) -> float:
        text = _scalar(cell).replace("\N{MINUS SIGN}", "-")
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1] or grouped[2], "")
        if not is_number(text) or not math.isfinite(number := float(text.replace(",", "."))):
            raise InputError(f"the {self._column} {quoted(cell)} is not a finite number")
        if not _MAYBE_THOUSANDS.fullmatch(text):
            self._expects_commas |= "," in text
        elif not self._expects_commas:
            raise InputError(
                f"the {self._column} {quoted(cell)} could be {number:g} or {text.replace(',', '')}: write one of these"
            )
        self._examples.update((mark, text) for mark in ".," if mark in text)
        if len(self._examples) > 1:
            point, comma = (quoted(self._examples[mark]) for mark in ".,")
            raise InputError(f"the {self._column} column has both {point} and {comma}: use one decimal mark throughout")
        return number


class Times:
    """Reads one column's times as numbers that sort alike. Times of different kinds cannot be compared.

    A duration is a number of seconds. Unless `takes_clocks`, it must give its days, because 00:10 may be a time of day,
    and then may come after 23:50.
    """

    def __init__(self, column: str, delimiter: str, takes_clocks: bool = False) -> None:
        self._numbers, self._takes_clocks = Numbers("time", delimiter), takes_clocks
        self._advice = f"If the rows are in order as they stand, add --ignore {quoted(column)}"
        self.examples: dict[str, str] = {}

    def read(self, cell: str) -> float:
        if is_number(cell):
            # Integers stay exact, because a float cannot hold a Unix time in nanoseconds.
            kind, time = "number", int(cell) if cell.isdecimal() and len(cell) < 30 else self._numbers.read(cell)
        elif (duration := _DURATION.fullmatch(cell.strip())) and (duration[1] or self._takes_clocks):
            parts = zip(duration.groups("0"), (86_400, 3_600, 60, 1), strict=True)
            kind, time = "number", sum(float(part) * seconds for part, seconds in parts)
        else:
            try:
                moment = datetime.fromisoformat(cell.strip().replace("/", "-").replace(" UTC", "Z"))
            except ValueError:
                raise InputError(
                    f"the time {quoted(cell)} is not a number, an ISO 8601 date such as 2024-03-01 14:30:00, "
                    f"or a duration such as 0 days 14:30:00. {self._advice}"
                ) from None
            kind, epoch = ("zoned", _EPOCH) if moment.tzinfo else ("local", _LOCAL_EPOCH)
            # pandas writes nanoseconds, which datetime drops.
            digits = "." in cell and _NANOSECONDS.search(cell)
            nanoseconds = int(digits[1].ljust(3, "0")) if digits else 0
            time = (moment - epoch) // timedelta.resolution * 1000 + nanoseconds
        self.examples.setdefault(kind, cell)
        if len(self.examples) > 1:
            pair = " and ".join(map(quoted, self.examples.values()))
            raise InputError(
                f"the times {pair} cannot be compared: write all alike, with a zone or without. {self._advice}"
            )
        return time


def unbracketed(cell: str) -> str:
    return "".join(filter(None, collection.groups())) if (collection := _COLLECTION.fullmatch(cell)) else cell


def are_vectors(cells: Iterable[str]) -> bool:
    """Whether a column's lists hold a truth value or a probability for each proposition, and so name no events.

    >>> [are_vectors(cells) for cells in (["[1, 0]", "", "[0. 1.]"], ["[true]"], ["[0, 1]", "[1]"], ["[3, 7]"])]
    [True, True, False, False]
    """
    lengths, has_truths = set(), False
    for cell in (cell.strip() for cell in cells if not is_missing(cell)):
        values = unbracketed(cell).casefold().replace(",", " ").split()
        others = set(values) - {"true", "false"}
        if cell == unbracketed(cell) or not all(is_missing(v) or (is_number(v) and 0 <= float(v) <= 1) for v in others):
            return False
        lengths.add(len(values))
        has_truths |= not others.issuperset(values)
    return has_truths or (len(lengths) == 1 and min(lengths) > 1)


def quoted_names(cell: str) -> list[str] | None:
    """None if the cell is no list of names in quotes. NumPy prints no commas, so they are read one by one.

    >>> [quoted_names(cell) for cell in ("key; door", "['a|b' 'c']", "set()", "b'key'")]
    [None, ['a|b', 'c'], [], ['key']]
    """
    cell = f"[{cell}]" if cell.startswith("b'") and _STRING.fullmatch(cell) else cell
    text = unbracketed(cell)
    if text == cell and "\n" in cell:
        raise InputError(f"the events {quoted(cell)} run over several lines. Is a quotation mark astray?")
    if text == cell or (text and "'" not in text and '"' not in text):
        return None
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="error"):
        if not _STRING.sub("", text).strip(", \n"):
            names = [(json.loads if s[0] == '"' else ast.literal_eval)(s) for s in _STRING.findall(text)]
            names = [name.decode() if isinstance(name, bytes) else name for name in names]
            "".join(names).encode()
            return list(filter(None, names))
    raise InputError(f'the events {quoted(cell)} are not the names of one step, such as ["key", "door"]')
