"""Labelled words in the format of the Abbadingo competition: `count alphabet`, then `label length symbols...`.

A rejected word may extend an accepted one, which no episode can do. So each word gets one more step, END, on which
accepted words become goals and rejected ones dead ends. A DFA of n states is then a machine of n + 2.

FlexFringe adds attributes: `count alphabet:attributes` in the header, and `symbol:values/data` in the words.

>>> for trace in read_abbadingo(["2 2", "1 2 a b", "0 0"], Origin("words.txt", 0)):
...     print(trace.origin, trace.outcome, *map(sorted, trace.labels))
words.txt:2 goal ['a'] ['b'] ['end of word']
words.txt:3 dead-end ['end of word']
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rmlearn.formats.traces.names import Vocabulary, warn
from rmlearn.formats.traces.opening import numbered_lines
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin, Outcome, Trace

END = "end of word"
"""No symbol can have this name, because spaces separate symbols."""

_OUTCOMES = {"1": Outcome.GOAL, "0": Outcome.DEAD_END, "-1": None, "?": None}
_HEADER = "the number of words and the size of the alphabet, such as '500 2'"
_is_number = re.compile(r"[0-9]{1,18}").fullmatch


def read_abbadingo(lines: Iterable[str], origin: Origin, vocabulary: Vocabulary | None = None) -> Iterator[Trace]:
    """One trace per labelled word. Unlabelled words say nothing of the language, and are left out with a warning."""
    vocabulary = Vocabulary() if vocabulary is None else vocabulary
    numbered = numbered_lines(lines, origin.file)
    rows = ((origin._replace(line=number), fields) for number, line in numbered if (fields := line.split()))
    header, count, alphabet_size, has_attributes = _header(rows, origin)
    end = frozenset([END])
    labels: dict[str, Label] = {}
    words, unlabelled, first_unlabelled = 0, 0, header
    first_attribute = None
    for where, fields in rows:
        if (words := words + 1) > count:
            raise InputError(f"{where}: this is word {words}, but line {header.line} announces {count}")
        if has_attributes and (bare := [_bare(field) for field in fields]) != fields:
            fields, first_attribute = bare, first_attribute or where
        outcome, symbols = _word(fields, where)
        for symbol in symbols:
            if symbol not in labels:
                if len(labels) == alphabet_size:
                    hint = f". If : or / starts FlexFringe's attributes, end the header with {alphabet_size}:0"
                    raise InputError(
                        f"{where}: the symbol {quoted(symbol)} is one too many for the alphabet of {alphabet_size} "
                        f"that line {header.line} announces{hint if _bare(symbol) != symbol else ''}"
                    )
                vocabulary.where = where
                try:
                    labels[symbol] = vocabulary[symbol]
                except InputError as error:
                    raise InputError(f"{where}: {error}") from None
        if outcome is not None:
            yield Trace([*map(labels.__getitem__, symbols), end], outcome, origin=where)
        elif (unlabelled := unlabelled + 1) == 1:
            first_unlabelled = where
    if words < count:
        raise InputError(f"{header}: the header announces {count} words, but there are {words}. Is the file cut off?")
    if words and unlabelled == words:
        raise InputError(f"{first_unlabelled}: no word is labelled 1 or 0. Is this a test set without its answers?")
    if unlabelled:
        warn(f"{first_unlabelled}: unlabelled words (-1 or ?) are left out: {unlabelled} of {words}")
    if first_attribute:
        warn(f"{first_attribute}: FlexFringe's attributes and data, after : or /, are left out. Only symbols are read")


def _bare(field: str) -> str:
    return field[:1] + re.split("[:/]", field[1:], maxsplit=1)[0]


def _header(rows: Iterator[tuple[Origin, list[str]]], origin: Origin) -> tuple[Origin, int, int, bool]:
    where, fields = next(rows, (origin._replace(line=1), []))
    numbers = [field.partition(":")[0] for field in fields]
    if len(fields) != 2 or not all(map(_is_number, numbers)):
        found = f"not {quoted(' '.join(fields))}" if fields else "but this one is empty"
        raise InputError(f"{where}: an Abbadingo file starts with {_HEADER}, {found}")
    return where, int(numbers[0]), int(numbers[1]), numbers != fields


def _word(fields: list[str], where: Origin) -> tuple[Outcome | None, list[str]]:
    label, length, symbols = fields[0], "".join(fields[1:2]), fields[2:]
    if label not in _OUTCOMES:
        raise InputError(f"{where}: the label {quoted(label)} is none of 1 (accepted), 0 (rejected), -1 and ?")
    if not _is_number(length):
        found = f"not by {quoted(length)}" if length else "which is missing"
        raise InputError(f"{where}: the label must be followed by the word's length, {found}")
    if int(length) != len(symbols):
        raise InputError(f"{where}: the length is given as {length}, but the word's length is {len(symbols)}")
    return _OUTCOMES[label], symbols
