"""From the cells of a row to the label of its step.

With `--column event=NAME`, a cell of events is one name as written. Otherwise a list of quoted names is those names,
and `|` separates events. Under a plural such as `events`, so do `,` and `;`, except within `on(a,b)`. `key door` and
`key+door`, and under `event` also `key,door` and `key;door`, are two events if each word also occurs alone. A reading
that the user may not have meant gets a warning.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from rmlearn.formats.traces.csv_cells import flag, is_number, quoted_names, unbracketed
from rmlearn.formats.traces.csv_columns import Columns
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.steps import Facts, Label, about_numbers
from rmlearn.model.traces import Origin

_flag = lru_cache(256)(flag)
_words = re.compile(r"[^\s+&,;]+").findall
_facts_and_names = re.compile(r"[^\s(),;|][^(),;|]{0,200}\((?:[^()]|\([^()]*\))*+\)|[^\s,;|][^,;|]*").findall
"""Space parts a fact from what follows it, but not the words of a name."""
_spaced_relation = re.compile(r"[^\s(),;|] +[^\s(),;|]{1,200}\(").search
_SEPARATORS = re.compile(r"\||[,;](?![^()]*\))")
_NO_EVENT = {"-", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "none", "NONE", "null", "NULL"}


class RowLabels:
    """Reads the cells at `positions`: those of the propositions, then that of the events if there is one."""

    def __init__(self, columns: Columns, names: Sequence[str], vocabulary: Vocabulary) -> None:
        self._names, self._vocabulary = [names[index] for index in columns.propositions], vocabulary
        self._column = names[columns.roles["events"]] if "events" in columns.roles else ""
        self._role = vocabulary.options.role_of(self._column)
        self._is_plural = self._role == "events" or self._column.lower().endswith("s")
        self.positions = columns.propositions + ([columns.roles["events"]] if self._column else [])
        self._falsehoods: dict[str, tuple[bool, int]] = {}
        self._events: dict[str, Origin] = {}
        self._quoted: set[str] = set()

    def read(self, cells: Sequence[str], where: Origin) -> tuple[Label, Facts]:
        self._vocabulary.where = where
        true = [name for name, cell in zip(self._names, cells, strict=False) if self._holds(name, cell, where.line)]
        events = self._events_in(cells[-1].strip()) if self._column else ()
        if self._vocabulary.options.relational:
            label, facts = self._vocabulary.split((*true, *events))
            events = sorted(label.difference(true))
        else:
            label, facts = self._vocabulary[(*true, *events)], ()
        for name in events:
            self._events.setdefault(name, where)
        return label, facts

    def _holds(self, name: str, cell: str, line: int) -> bool:
        value, is_empty = _flag(cell), not cell.strip()
        if value is None and not is_empty:
            raise InputError(
                f"the column {quoted(name)} has {quoted(cell)}, which is neither 0 nor 1. "
                "If it is no proposition, --ignore it, or say what it is with --column, such as reward=NAME"
                + f". {about_numbers(name)}"
                * is_number(cell)
            )
        if not value:
            # A column of ticks is empty where it is false. Among zeros, an empty cell is a value that was lost.
            was_empty, first = self._falsehoods.setdefault(name, (is_empty, line))
            if was_empty != is_empty:
                empty, zero = (line, first) if is_empty else (first, line)
                raise InputError(
                    f"the column {quoted(name)} is empty on line {empty} but says false on line {zero}, "
                    "so a value may be missing. Write 0 or 1 in every cell"
                )
        return bool(value)

    def _events_in(self, cell: str) -> Sequence[str]:
        if self._role == "event" or not cell:
            self._quoted.add(cell)
            return [cell] if cell else []
        if (names := quoted_names(cell)) is not None:
            self._quoted.update(names)
            return names
        if cell in _NO_EVENT:
            self._remark("empty", f"{quoted(cell)} is read as a step with no event")
            return []
        if self._vocabulary.options.relational and "(" in cell:
            if " " in cell and _spaced_relation(cell):
                reading = f"in {quoted(cell)}, the words before a bracket are read as one relation"
                self._vocabulary.remark("spaced", f"{reading}. For several names, put | between them")
            return list(map(str.rstrip, _facts_and_names(unbracketed(cell))))
        parts = _SEPARATORS.split(unbracketed(cell)) if self._is_plural else cell.split("|")
        if len(parts) > 1 and not self._role and not (self._is_plural and len(parts) == cell.count("|") + 1):
            self._remark("cut", f"{quoted(cell)} and the like are read as several events")
        return list(filter(None, map(str.strip, parts)))

    def _remark(self, kind: str, reading: str) -> None:
        advice = f"If each cell is one event's name, add --column event={self._column}"
        self._vocabulary.remark((kind, self._column), f"{reading}. {advice}")

    def compounds(self) -> dict[str, list[str]]:
        """The names that are several events, which only the whole file shows: `key door`, but not `open door`."""
        compounds = {}
        for name, where in self._events.items():
            self._vocabulary.where = where
            if name not in self._quoted and len(words := _words(name)) > 1:
                if all(word in self._events for word in words):
                    compounds[name] = words
                    self._remark("words", f"{quoted(name)} is read as several events, as each word also occurs alone")
                elif any(word in self._events for word in words):
                    self._remark("word", f"{quoted(name)} is read as one event. For several, put | between them")
        return compounds
