"""The names in trace files: those of keys and columns, however they are spelt, and those of propositions and tasks."""

from __future__ import annotations

import sys
import unicodedata
import warnings
import zlib
from collections.abc import Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from typing import Any

from rmlearn.model.errors import InputError, InputWarning, quoted
from rmlearn.model.facts import FactTable, fact_of
from rmlearn.model.logging_fields import plain
from rmlearn.model.notation import abridged
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.rereading import sorted_out
from rmlearn.model.steps import Facts, Label, Numbers, as_label
from rmlearn.model.traces import Origin

MAX_PROPOSITIONS = 10_000
_MOST_WARNINGS = _MOST_TO_LIST = 10
_LONGEST_VALUE = 60

Names = tuple[str, ...] | str


def resembles(name: str, word: str) -> bool:
    """Whether a name may be a slip for a word.

    >>> [resembles(name, "task") for name in ("tsak", "Tasks", "mask")]
    [True, True, False]
    """
    name = plain(name)
    if abs(len(name) - len(word)) > 2:
        return False
    return sorted(name) == sorted(word) or SequenceMatcher(None, name, word).ratio() >= 0.8


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, 3)


def listed(names: Iterable[str]) -> str:
    return abridged([quoted(name) for name in names], _MOST_TO_LIST) or "none"


def shortened(value: str) -> str:
    """A checksum keeps apart long values that start alike."""
    is_short = len(value) <= _LONGEST_VALUE
    return sys.intern(value if is_short else f"{value[:_LONGEST_VALUE]}... #{zlib.crc32(value.encode()):08x}")


def may_be_logged(kind: str, name: str) -> InputError:
    return InputError(
        f"the {kind} {quoted(name)} may be a reward or an ending that was logged, which would give the outcome away. "
        f"Add --ignore {name} or --column reward={name}. If it is a real proposition, add --column proposition={name}"
        f", and if a measurement, --readings {name}"
    )


def _about_many(names: set[str]) -> str:
    if 2 * sum(fact_of(name) is not None for name in names) > len(names):
        return "If names such as on(a,b) are relations between objects, add --relational. Or --ignore leaves them out"
    return "Do the labels hold positions, times or other measurements? --ignore leaves them out"


class Vocabulary(dict[Names | Label, Label]):
    """The label of each step in the files of one run. Equal steps share one label, which keeps long traces small.

    Readers keep `where` at the place that they are reading. It is named in warnings.
    """

    def __init__(self, options: ReadingOptions = NO_OPTIONS) -> None:
        self.where, self.options = Origin("traces", 0), options
        self.unmatched = set(options.expected)
        self._remarked: set[Hashable] = set()
        self._propositions: set[str] = set()
        self._tasks: set[str] = set()
        self._first_spellings: dict[tuple[str, str], tuple[str, Origin]] = {}
        self._look_alikes = 0
        self._facts = FactTable(self.ignores)
        self.has_options = options != NO_OPTIONS
        self._recorded = {"reading": options} if self.has_options else {}

    def __missing__(self, step: Names | Label) -> Label:
        label = as_label(step)
        if self.options.ignore or self.unmatched:
            label = frozenset(name for name in label if not self.ignores(name))
        self[step] = label
        if not label <= self._propositions:
            new = label - self._propositions
            if len(self._propositions) + len(new) > MAX_PROPOSITIONS:
                raise InputError(
                    f"there are more than {MAX_PROPOSITIONS:,} different propositions, which is the limit. "
                    + _about_many(self._propositions | new)
                )
            self._propositions |= new
            for name in sorted(new):
                self._compare("proposition", name)
        return label

    def split(self, step: Names) -> tuple[Label, Facts]:
        """Under --relational: its plain propositions, and its facts."""
        self._facts.where = self.where
        plain, facts = self._facts.split(as_label(step) if isinstance(step, str) else step)
        return self[plain], facts

    def settled(self, labels: Sequence[Label], numbers: Numbers) -> tuple[Sequence[Label], dict[str, Any]]:
        """A trace's labels once the truth values among these numbers are in them, and its further fields."""
        if not numbers:
            return labels, self._recorded
        if self.unmatched:
            self.unmatched -= {each for each in self.options.readings for name in numbers if fnmatchcase(name, each)}
        for name in numbers:
            self[name]  # They count towards the limit, and may be misspelt, as any other name.
        labels, numbers = sorted_out(labels, numbers, self.options)
        return list(map(self.__getitem__, labels)), {**self._recorded, "numbers": numbers}

    def ignores(self, name: str) -> bool:
        """Every name passes through here, so that options that match none are known at the end."""
        if self.unmatched:
            self.unmatched -= {name, *self.options.patterns_for(name)}
        return self.options.ignores(name)

    def remark(self, topic: Hashable, message: str) -> None:
        """Warn once in a file."""
        if (self.where.file, topic) not in self._remarked:
            self._remarked.add((self.where.file, topic))
            warn(f"{self.where}: {message}")

    def task(self, name: str) -> str:
        if name not in self._tasks:
            self._tasks.add(name)
            self._compare("task", name)
        return name

    def _compare(self, kind: str, name: str) -> None:
        look = unicodedata.normalize("NFKC", name).strip().strip("\ufeff\u200b").casefold()
        first, where = self._first_spellings.setdefault((kind, look), (name, self.where))
        if first == name:
            return
        self._look_alikes += 1
        if self._look_alikes <= _MOST_WARNINGS:
            warn(
                f"{self.where}: {quoted(name)} and {quoted(first)} ({where}) differ only in case, surrounding space "
                f"or Unicode form, and are probably one {kind}. They are read as two: if they are one, spell them alike"
                + (". Further pairs are not listed" if self._look_alikes == _MOST_WARNINGS else "")
            )
