"""Traces as a table with a row per step. Episodes may be interleaved, so none is known before the last row is read."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import itemgetter

from rmlearn.formats.traces import csv_episodes
from rmlearn.formats.traces.csv_cells import Numbers, Times, flag, is_missing
from rmlearn.formats.traces.csv_columns import Columns, assign
from rmlearn.formats.traces.csv_episodes import Episode
from rmlearn.formats.traces.csv_labels import RowLabels
from rmlearn.formats.traces.csv_rows import MAX_ROW, Header, Row, find_header, read_rows
from rmlearn.formats.traces.csv_unread import check_unread
from rmlearn.formats.traces.endings import FLAGS, outcome_of
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.opening import numbered_lines
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_logging_field
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import check_probability
from rmlearn.model.steps import Facts, Label
from rmlearn.model.traces import Origin, Outcome, Trace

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
    try:
        columns = assign(header.names, sample := [cells for _, cells in first_rows], vocabulary)
        check_unread(columns, header.names, sample, vocabulary)
    except InputError as error:
        raise type(error)(f"{Origin(origin.file, header.line)}: {error}") from None
    table = _Table(header, columns, origin, vocabulary)
    table.add(chain(first_rows, rows))
    yield from table.traces()


class _Table:
    def __init__(self, header: Header, columns: Columns, origin: Origin, vocabulary: Vocabulary) -> None:
        self._header, self._roles, self._origin, self._vocabulary = header, columns.roles, origin, vocabulary
        self._labels = RowLabels(columns, header.names, vocabulary)
        self._key, self._unread = columns.key, columns.unread_numbers
        self._params = {index: header.names[index] for index in columns.params}
        self._numbers = {
            index: (name := header.names[index], _number_reader(name, header.delimiter, vocabulary.options))
            for index in columns.numbers
        }
        self._ignored = [index for index in columns.ignored if not is_logging_field(header.names[index])]
        self._time_column = header.names[self._roles["time"]] if "time" in self._roles else ""
        self._times = Times(self._time_column, header.delimiter)
        self._episodes: list[Episode] = []
        self._by_key: dict[_Cells, Episode] = {}
        self._empty_keys: list[bool] = []

    def add(self, rows: Iterable[Row]) -> None:
        """Most cells repeat, so each distinct one is read once."""
        key_of, label_cells_of = _picker(self._key), _picker(self._labels.positions)
        outcome_cells_of = _picker([self._roles[role] for role in ("outcome", *FLAGS) if role in self._roles])
        step_at, time_at, reward_at = map(self._roles.get, ("step", "time", "reward"))
        steps, rewards = (Numbers(name, self._header.delimiter) for name in ("step", "reward"))
        read_step = lru_cache(2**16)(steps.read)
        read_reward = lru_cache(2**16)(lambda cell: rewards.read(cell) if cell.strip() else math.nan)
        read_outcome = cache(_stated_outcome if "outcome" in self._roles else _flagged_outcome)
        is_numbered = "episode" in self._roles
        episodes: dict[_Cells, Episode] = {}
        labels: dict[_Cells, tuple[Label, Facts]] = {}
        is_relational = self._vocabulary.options.relational
        has_more = bool(is_relational or self._params or self._numbers)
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
                if self._ignored and not episode.lines:
                    episode.constants = {index: cells[index] for index in self._ignored}
                elif episode.constants:
                    episode.constants = {i: cell for i, cell in episode.constants.items() if cell == cells[i]}
                if reward_at is not None:
                    may_be_reset = not episode.rewards and is_missing(cells[reward_at])
                    episode.rewards.append(math.nan if may_be_reset else read_reward(cells[reward_at]))
                if (label := labels.get(label_cells := label_cells_of(cells))) is None:
                    label = labels[label_cells] = self._labels.read(label_cells, Origin(self._origin.file, line))
                episode.labels.append(label[0])
                if has_more:
                    self._add_numbers_and_params(episode, cells)
                    if is_relational:
                        episode.facts.append(label[1])
                        if len(labels) > _ROWS_OF_FACTS_TO_REMEMBER:
                            labels.clear()
                episode.outcomes.append(read_outcome(outcome_cells_of(cells)))
                episode.lines.append(line)
            except InputError as error:
                raise InputError(f"{self._origin.file}:{line}: {error}") from None

    def _add_numbers_and_params(self, episode: Episode, cells: list[str]) -> None:
        if not episode.numbers:
            episode.numbers = {name: array("d") for name, _ in self._numbers.values()}
        for index, (name, read) in self._numbers.items():
            episode.numbers[name].append(read(cells[index]))
        for index, name in self._params.items():
            if not is_missing(cell := _as_name(cells[index])) and episode.params.setdefault(name, cell) != cell:
                raise InputError(
                    f"the parameter {quoted(name)} changes within an episode, from {quoted(episode.params[name])} to "
                    f"{quoted(cell)}. It names one object for the whole episode"
                )

    def _episode(self, cells: _Cells, line: int) -> Episode:
        key = tuple(map(_as_name, cells))
        if key in self._by_key:
            return self._by_key[key]
        self._empty_keys = self._empty_keys or [
            not cell and index != self._roles.get("episode") for index, cell in zip(self._key, key, strict=True)
        ]
        for index, cell, was_empty in zip(self._key, key, self._empty_keys, strict=True):
            if was_empty == bool(cell) or (index == self._roles.get("episode") and _is_lost(cell)):
                name = quoted(self._header.names[index])
                raise InputError(f"the column {name} lacks a value on some rows, so their episode is not known")
        self._vocabulary.where = Origin(self._origin.file, line)
        task = self._vocabulary.task(cells[0].strip()) if "task" in self._roles and key[0] else None
        self._episodes.append(self._by_key.setdefault(key, Episode(task)))
        return self._episodes[-1]

    def _next_episode(self, previous: Episode, step: float) -> Episode:
        if step != previous.steps[0]:
            raise InputError(
                f"step {step:g} follows step {previous.steps[-1]:g}. With no episode column, "
                f"the steps must rise, and each episode must start at step {previous.steps[0]:g}"
            )
        self._episodes.append(Episode(previous.task))
        return self._episodes[-1]

    def traces(self) -> Iterator[Trace]:
        compounds, episodes, file = self._labels.compounds(), self._episodes, self._origin.file
        if {"task", "episode"} <= self._roles.keys():
            csv_episodes.check_tasks(self._by_key, file)
        if "step" in self._roles:
            csv_episodes.order_by_step(episodes, file)
        if "time" in self._roles:
            is_vague = self._time_column.lower() == "time" and not self._vocabulary.options.named("time")
            csv_episodes.order_by_time(episodes, file, self._time_column, is_vague and "number" in self._times.examples)
        elif "step" not in self._roles:
            is_vague = self._header.names[self._roles["episode"]].lower() == "id"
            csv_episodes.check_order_of_rows(episodes, file, "events" in self._roles or is_vague)
        if "success" in self._roles:
            csv_episodes.end_at_first_success(episodes, file)
        csv_episodes.pass_over_resets(episodes, file)

        @cache
        def split(label: Label) -> Label:
            return self._vocabulary[tuple(word for name in label for word in compounds.get(name, [name]))]

        for episode in episodes:
            episode.labels = list(map(split, episode.labels)) if compounds else episode.labels
            yield episode.trace(self._origin, self._header.names, self._vocabulary, self._unread)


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


@lru_cache(2**12)
def _as_name(cell: str) -> str:
    """A column of whole numbers turns into 1.0, 2.0 in a data frame that once had a gap."""
    return re.sub(r"^([0-9]+)[.,]0$", r"\1", cell.strip().translate(_WIDE_DIGITS))


def _is_lost(cell: str) -> bool:
    """Missing, or a spreadsheet's error such as #REF!."""
    return is_missing(cell) or (cell.startswith("#") and cell.endswith(("!", "?")))


def _stated_outcome(cells: _Cells) -> Outcome | None:
    return None if is_missing(cells[0]) else Outcome.parse(cells[0])


def _flagged_outcome(cells: _Cells) -> Outcome | None:
    for name, cell in zip(FLAGS, cells, strict=False):
        if flag(cell) is None and not is_missing(cell):
            raise InputError(f"the column {name!r} has {quoted(cell)}, which is neither 0 nor 1")
    terminated, success, *_ = *map(flag, cells), None
    return None if terminated is None and not success else outcome_of(bool(terminated), success)


def _picker(positions: Sequence[int]) -> Callable[[list[str]], _Cells]:
    # With fewer than two positions, itemgetter gives no tuple.
    if len(positions) > 1:
        return itemgetter(*positions)
    return (lambda cells: (cells[positions[0]],)) if positions else (lambda cells: ())
