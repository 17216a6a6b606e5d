"""Traces as a table with a row per step. Episodes may be interleaved, so none is known before the last row is read."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from rmlearn.formats.traces import csv_ends, csv_order, csv_resets
from rmlearn.formats.traces.csv_cells import Numbers, Times, is_missing
from rmlearn.formats.traces.csv_episodes import Episode
from rmlearn.formats.traces.csv_flags import RowFlags
from rmlearn.formats.traces.csv_labels import RowLabels
from rmlearn.formats.traces.csv_layout import Layout, blaming, layout_of
from rmlearn.formats.traces.csv_lifecycle import keep_one_row_per_activity, transition_in
from rmlearn.formats.traces.csv_rows import MAX_ROW, Header, Row, find_header, read_rows
from rmlearn.formats.traces.names import Vocabulary, warn
from rmlearn.formats.traces.opening import numbered_lines
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import check_probability
from rmlearn.model.steps import Facts, Label
from rmlearn.model.traces import Origin, Trace

_CELLS_TO_JUDGE_COLUMNS_BY = 100_000
_ROWS_OF_FACTS_TO_REMEMBER = 256
"""Such rows are long, and seldom come back once they have changed."""
_WIDE_DIGITS = {0xFF10 + digit: str(digit) for digit in range(10)}
_is_plain_number = re.compile(r"-?[0-9]{1,99}(\.[0-9]*)?(e-[0-9]+)?").fullmatch
_Cells = tuple[str, ...]


def read_csv(pieces: Iterable[str], origin: Origin, vocabulary: Vocabulary) -> Iterator[Trace]:
    lines = numbered_lines(pieces, origin.file, MAX_ROW)
    if (header := find_header(lines, origin.file, vocabulary.options)) is not None:
        yield from read_table(header, read_rows(lines, header, origin.file), origin, vocabulary)


def read_table(header: Header, rows: Iterator[Row], origin: Origin, vocabulary: Vocabulary) -> Iterator[Trace]:
    first_rows = list(islice(rows, _CELLS_TO_JUDGE_COLUMNS_BY // len(header.names) + 1))
    vocabulary.where = Origin(origin.file, header.line)
    layout = layout_of(header.names, first_rows, vocabulary)
    table, rows = _Table(header, layout, origin, vocabulary), chain(first_rows, rows)
    table.add(layout.padding.steps(rows) if layout.padding else rows)
    yield from table.traces()


class _Table:
    def __init__(self, header: Header, layout: Layout, origin: Origin, vocabulary: Vocabulary) -> None:
        self._header, self._origin, self._vocabulary = header, origin, vocabulary
        names, columns = layout.names, layout.columns
        self._names, self._columns, self._unread = names, columns, layout.unread
        self._roles, self._key = columns.roles, columns.key
        self._named = {role: names[index] for role, index in columns.roles.items()}
        self._labels = RowLabels(columns, names, vocabulary)
        fatal = [index for index, name in enumerate(names) if vocabulary.options.role_of(name) == "fatal"]
        self._flags = RowFlags(columns.roles, fatal, names)
        self._params = {index: names[index] for index in columns.params}
        self._numbers = {
            index: (names[index], _number_reader(names[index], header.delimiter, vocabulary.options))
            for index in columns.numbers
        }
        self._times = Times(self._named.get("time", ""), header.delimiter)
        self._episodes: list[Episode] = []
        self._by_key: dict[_Cells, Episode] = {}
        self._empty_keys: list[bool] = []

    def add(self, rows: Iterable[Row]) -> None:
        """Most cells repeat, so each distinct one is read once."""
        key_of, label_cells_of = _picker(self._key), _picker(self._labels.positions)
        flag_cells_of, unread_cells_of = _picker(self._flags.positions), _picker(self._unread.positions)
        step_at, time_at, reward_at, lifecycle_at = map(self._roles.get, ("step", "time", "reward", "lifecycle"))
        steps, rewards = (Numbers(name, self._header.delimiter) for name in ("step", "reward"))
        read_step = lru_cache(2**16)(steps.read)
        read_reward = lru_cache(2**16)(lambda cell: math.nan if is_missing(cell) else rewards.read(cell))
        read_flags, has_flags = cache(self._flags.read), self._flags.has_flags
        is_numbered, has_unread = "episode" in self._roles, bool(self._unread.positions)
        episodes: dict[_Cells, Episode] = {}
        labels: dict[_Cells, tuple[Label, Facts]] = {}
        unread: _Cells = ()
        is_relational = self._vocabulary.options.relational
        has_more = bool(is_relational or self._params or self._numbers) or lifecycle_at is not None
        for line, cells in rows:
            try:
                if (episode := episodes.get(key := key_of(cells))) is None:
                    episode = episodes[key] = self._episode(key, line)
                if step_at is not None:
                    step = read_step(cells[step_at])
                    if not is_numbered and episode.steps and step <= episode.steps[-1]:
                        episode = episodes[key] = self._next_episode(episode, step)
                    episode.steps.append(step)
                if time_at is not None:
                    episode.times.append(self._times.read(cells[time_at]))
                if has_unread:
                    # Rows that are alike share their cells, which keeps a large table small.
                    episode.unread.append(unread := unread if (now := unread_cells_of(cells)) == unread else now)
                if reward_at is not None:
                    episode.rewards.append(read_reward(cells[reward_at]))
                if (label := labels.get(label_cells := label_cells_of(cells))) is None:
                    label = labels[label_cells] = self._labels.read(label_cells, Origin(self._origin.file, line))
                episode.labels.append(label[0])
                if has_more:
                    self._add_numbers_and_params(episode, cells)
                    if lifecycle_at is not None:
                        episode.transitions.append(transition_in(cells[lifecycle_at]))
                    if is_relational:
                        episode.facts.append(label[1])
                        if len(labels) > _ROWS_OF_FACTS_TO_REMEMBER:
                            labels.clear()
                outcome, marks = read_flags(flag_cells_of(cells))
                episode.outcomes.append(outcome)
                if has_flags:
                    episode.marks.append(marks)
                episode.lines.append(line)
            except InputError as error:
                raise InputError(f"{self._origin.file}:{line}: {error}") from None

    def _add_numbers_and_params(self, episode: Episode, cells: list[str]) -> None:
        if not episode.numbers:
            episode.numbers = {name: array("d") for name, _ in self._numbers.values()}
        for index, (name, read) in self._numbers.items():
            episode.numbers[name].append(read(cells[index]))
        if self._params:
            episode.objects.append(_objects_in(*[cells[index] for index in self._params]))

    def _episode(self, cells: _Cells, line: int) -> Episode:
        key = tuple(map(_as_name, cells))
        if key in self._by_key:
            return self._by_key[key]
        self._empty_keys = self._empty_keys or [
            not cell and index != self._roles.get("episode") for index, cell in zip(self._key, key, strict=True)
        ]
        for index, cell, was_empty in zip(self._key, key, self._empty_keys, strict=True):
            if was_empty == bool(cell) or (index == self._roles.get("episode") and _is_lost(cell)):
                name = quoted(self._names[index])
                raise InputError(f"the column {name} lacks a value on some rows, so their episode is not known")
        self._vocabulary.where = Origin(self._origin.file, line)
        task = self._vocabulary.task(cells[0].strip()) if "task" in self._roles and key[0] else None
        self._episodes.append(self._by_key.setdefault(key, Episode(task)))
        return self._episodes[-1]

    def _next_episode(self, previous: Episode, step: float) -> Episode:
        if step != previous.steps[0]:
            raise InputError(
                f"step {step:g} follows step {previous.steps[-1]:g}. With no episode column, "
                f"the steps must rise, and each episode must start at step {previous.steps[0]:g}. If the rows come "
                "from several environments, name their column with --column env=NAME"
            )
        self._episodes.append(Episode(previous.task))
        return self._episodes[-1]

    def traces(self) -> Iterator[Trace]:
        compounds, file, vocabulary = self._labels.compounds(), self._origin.file, self._vocabulary
        episodes = self._in_order()
        where = Origin(file, self._header.line)
        with blaming(where):
            self._unread.check(episodes)
        if warning := self._unread.warning():
            warn(f"{where}: {warning}")
        episodes = self._steps_only(episodes)
        propositions = [self._names[index] for index in self._columns.propositions]
        rest: dict[str, Any] = {"keyed": frozenset([*propositions, *(name for name, _ in self._numbers.values())])}
        rest |= {"unread_numbers": self._columns.unread_numbers} if self._columns.unread_numbers else {}

        @cache
        def split(label: Label) -> Label:
            return vocabulary[tuple(word for name in label for word in compounds.get(name, [name]))]

        params = list(self._params.values())
        for episode in episodes:
            episode.labels = list(map(split, episode.labels)) if compounds else episode.labels
            yield episode.trace(self._origin, vocabulary, params, self._unread.constants_of(episode), rest)

    def _in_order(self) -> list[Episode]:
        episodes, file, named = self._episodes, self._origin.file, self._named
        if {"task", "episode"} <= named.keys():
            csv_order.check_tasks(self._by_key, file)
        if "step" in named:
            csv_order.order_by_step(episodes, file)
        # A step column that never starts anew counts the rows of a buffer.
        may_be_buffer = "episode" not in named and len(episodes) == len(self._by_key)
        if may_be_buffer and ("step" not in named or csv_ends.holds_several(episodes)):
            episodes = csv_ends.cut_at_flags(episodes, file, named)
        if "step" in named:
            episodes = csv_order.without_lost_steps(episodes, file)
        if "time" in named:
            is_vague = named["time"].lower() == "time" and not self._vocabulary.options.named("time")
            csv_order.order_by_time(episodes, file, named["time"], is_vague and "number" in self._times.examples)
        return episodes

    def _steps_only(self, episodes: list[Episode]) -> list[Episode]:
        """Without the rows that are no steps, and with an outcome for each."""
        file, named = self._origin.file, self._named
        if "episode" in named and named.keys().isdisjoint({"step", "time"}):
            csv_order.check_order_of_rows(episodes, file, "events" in named or named["episode"].lower() == "id")
        if self._flags.has_flags:
            csv_resets.align_with_last_observations(episodes, file, "outcome" in named)
            csv_ends.drop_rows_past_the_end(episodes, file, named)
            csv_ends.refuse_doubtful_outcomes(episodes, file, named)
        if "lifecycle" in named:
            propositions = {self._names[index] for index in self._columns.propositions}
            episodes = list(keep_one_row_per_activity(episodes, file, propositions, self._vocabulary))
        csv_resets.pass_over_resets(episodes, file, bool(self._vocabulary.options.named("reset")))
        # A buffer may stop right after a reset.
        return [each for each in episodes if each.resets < len(each.lines)]


def _number_reader(name: str, delimiter: str, options: ReadingOptions) -> Callable[[str], float]:
    kind = "probability" if options.probabilities else "reading"
    carefully = Numbers(f"{kind} {quoted(name)}:", delimiter).read

    def read(cell: str) -> float:
        # Where commas part the cells, nearly every number is written as Python reads it.
        number = float(cell) if delimiter == "," and _is_plain_number(cell) else None
        if number is None and not cell.strip():
            raise InputError(f"the {kind} {quoted(name)} is missing: give it on every row")
        number = carefully(cell) if number is None else number
        if options.probabilities:
            check_probability(name, number)
        return number

    return read


def _as_name(cell: str) -> str:
    """A column of whole numbers turns into 1.0, 2.0 in a data frame that once had a gap."""
    name = cell.strip() if cell.isascii() else cell.strip().translate(_WIDE_DIGITS)
    return name[:-2] if name.endswith((".0", ",0")) and name[:-2].isdecimal() else name


def _is_lost(cell: str) -> bool:
    """Missing, or a spreadsheet's error such as #REF!."""
    return is_missing(cell) or (cell.startswith("#") and cell.endswith(("!", "?")))


@lru_cache(2**12)
def _objects_in(*cells: str) -> _Cells:
    return tuple("" if is_missing(name) else name for name in map(_as_name, cells))


def _picker(positions: Sequence[int]) -> Callable[[list[str]], _Cells]:
    # With fewer than two positions, itemgetter gives no tuple.
    if len(positions) > 1:
        return itemgetter(*positions)
    return (lambda cells: (cells[positions[0]],)) if positions else (lambda cells: ())
