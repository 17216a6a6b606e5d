"""Reporting the columns that have no role.

One that may say what happened, in what order, or for what reward, is an error, because a wrong machine can fit what is
read without it. The first rows only show which columns need no watching. The others are judged on the whole table.

A column may give:

- the events, if its text changes within an episode, and there is no events column or it is named like one too;
- the lifecycle, if it says both `start` and `complete` in an episode, or only such words as `begin` and `end`;
- the environment, if only flags tell episodes apart, and its values take turns, as in 0, 1, 2, 0, 1, 2;
- the order, if there is no `step`, and its dates or times of day are in another order than the rows are read. With no
  `time` either, so may Unix times, numbers named like `seq` or `global_step`, numbers that fall in every episode, and
  changing dates that are not ISO 8601;
- the rewards, if there is no `reward`, and it holds numbers named like `r`, `env_reward` or `cost`. Costs must be
  negative.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, filterfalse, groupby, pairwise
from operator import itemgetter

from rmlearn.formats.traces.csv_cells import Times, is_date, is_duration, is_missing, is_number
from rmlearn.formats.traces.csv_columns import Columns, refuse_lost_rewards
from rmlearn.formats.traces.csv_episodes import Episode
from rmlearn.formats.traces.csv_lifecycle import is_transition, transition_in
from rmlearn.formats.traces.names import shortened
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_logging_field, meanings_of, plain
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import IgnoredFields

_ORDER = re.compile(
    r".*(time|stamp|date|step|tick|frame)|(seq|sequence|order|event)(no|nr|num|number|index|idx)?|stepcount"
)
_starts_like_a_name = re.compile(r"""\s*[\[({'"/]*[^\W\d]""").match
_EARLIEST_UNIX_TIME = 1e9
_ROWS_TO_LOOK_AT = 500
"""They only have to show what kind of values a column has."""
_ROUNDS_TO_BE_SURE = 5
_SHARE_IN_TURN = 0.75
"""An environment may miss its turn while it resets, or once it has finished."""

_Cells = Sequence[str]


class Unread:
    """An episode keeps the cells at `positions` of each row."""

    def __init__(self, columns: Columns, names: _Cells, rows: Sequence[_Cells], options: ReadingOptions) -> None:
        self._columns, self._names, self._options = columns, names, options
        episodes = columns.grouped(rows[:_ROWS_TO_LOOK_AT]) if columns.ignored else []
        unread = [index for index in columns.unread if not options.role_of(names[index])]
        self._rewards = [index for index in unread if self._may_pay(names[index])]
        others = [index for index in unread if not is_logging_field(names[index])]
        cells = {index: [[row[index] for row in episode] for episode in episodes] for index in columns.ignored}
        self._texts = [index for index in others if self._may_be_text(names[index], cells[index])]
        self._orders = [i for i in others if "step" not in columns.roles and _may_be_time(names[i], cells[i])]
        steady = [i for i in columns.ignored if not is_logging_field(names[i]) and _is_steady(cells[i])]
        self._steady = [index for index in steady if not names[index].startswith("#") or names[index][1:] not in names]
        is_one_stream = not columns.key and "step" not in columns.roles
        self._turns = [i for i in others if is_one_stream and _takes_turns([*chain(*cells[i])])]
        self._constants_in = lru_cache(256)(self._named)
        self.positions = list(dict.fromkeys([*self._steady, *self._rewards, *self._texts, *self._orders, *self._turns]))

    def _may_pay(self, name: str) -> bool:
        return "reward" not in self._columns.roles and "payment" in meanings_of(name)

    def _may_name_events(self, name: str) -> bool:
        is_rival = "events" in meanings_of(name) and not (self._options.named("event") or self._options.named("events"))
        return is_rival or "events" not in self._columns.roles

    def _may_be_text(self, name: str, episodes: Iterable[_Cells]) -> bool:
        cells = {cell for cell in set(chain(*episodes)) if not is_missing(cell)}
        if self._may_name_events(name):
            return not cells or any(map(_starts_like_a_name, cells))
        return "lifecycle" not in self._columns.roles and (not cells or any(map(is_transition, cells)))

    def constants_of(self, episode: Episode) -> IgnoredFields:
        """The ignored cells that are the same on all its rows."""
        if not self._steady:
            return ()
        rows = episode.unread
        constants = self._constants_in(rows[0][: len(self._steady)])
        if rows.count(rows[0]) == len(rows):
            return constants
        return tuple([each for place, each in enumerate(constants) if len(set(map(itemgetter(place), rows))) == 1])

    def _named(self, cells: _Cells) -> IgnoredFields:
        return tuple((self._names[index], shortened(cell)) for index, cell in zip(self._steady, cells, strict=True))

    def check(self, episodes: Sequence[Episode]) -> None:
        """They are in the order in which they will be read."""
        for index in self._rewards:
            refuse_lost_rewards(self._names[index], set(chain.from_iterable(self._cells(index, episodes))))
        for index in self._turns:
            # A column that counts the steps starts each episode alike.
            if len({cells[0] for cells in self._cells(index, episodes)}) > 1:
                raise InputError(
                    f"the values of the column {quoted(name := self._names[index])} take turns, so the rows may come "
                    f"from parallel environments. If so, add --column env={name}. If not, add --ignore {name}"
                )
        for index in self._texts:
            self._check_text(self._names[index], set(map(frozenset, self._cells(index, episodes))))
        for index in self._orders:
            runs: Iterable[list[str]] = self._cells(index, episodes)
            if self._options.named("time") and "time" in self._columns.roles:
                # Only the rows with equal times are then in doubt.
                timed = (zip(each.times, cells, strict=True) for each, cells in zip(episodes, runs, strict=True))
                runs = ([cell for _, cell in tied] for rows in timed for _, tied in groupby(rows, itemgetter(0)))
            if _may_order(name := self._names[index], list(runs), "time" in self._columns.roles):
                raise InputError(
                    f"the column {quoted(name)} may give the order of the steps, and they would be read in another. "
                    f"If so, add --column time={name}, with any date and time in one column. If not, add "
                    f"--ignore {name}"
                )

    def _cells(self, index: int, episodes: Sequence[Episode]) -> Iterator[list[str]]:
        cell_of = itemgetter(self.positions.index(index))
        return (list(map(cell_of, episode.unread)) for episode in episodes)

    def _check_text(self, name: str, episodes: Iterable[frozenset[str]]) -> None:
        for cells in ({cell.strip() for cell in each if not is_missing(cell)} for each in episodes if len(each) > 1):
            if len(cells) > 1 and self._may_name_events(name) and any(map(_starts_like_a_name, cells)):
                raise InputError(
                    f"the column {quoted(name)} has text that changes from row to row, so it may say what happened. "
                    f"If so, add --column event={name}. If not, add --ignore {name}"
                )
            said = map(transition_in, cells) if all(map(is_transition, cells)) else map(str.casefold, cells)
            if {"start", "complete"} <= set(said):
                raise InputError(
                    f"the column {quoted(name)} says start and complete, so an activity may have several rows. If so, "
                    f"add --column lifecycle={name}. If each row is a step, add --ignore {name}"
                )

    def warning(self) -> str | None:
        roles, unread = self._columns.roles, self._columns.unread
        if {"outcome", "episode"} <= roles.keys():
            unread = [*unread, *(roles[role] for role in ("terminated", "truncated", "done", "first") if role in roles)]
        if not unread:
            return None
        which = ", ".join(quoted(self._names[index]) for index in sorted(set(unread)))
        advice = "Say what one is for with --column ROLE=NAME (event, time, reward, proposition, param), or --ignore it"
        advice += self._columns.about_unread_numbers
        return f"these columns are not taken for propositions, and are ignored: {which}. {advice}"


def _is_steady(episodes: Iterable[_Cells]) -> bool:
    changes = [a != b for cells in episodes for a, b in pairwise(cells)]
    return 2 * sum(changes) <= len(changes)


def _takes_turns(cells: _Cells) -> bool:
    """Whether the same few values come round again and again, nearly always in one order."""
    values = len(set(cells))
    usual = Counter((a, b) for a, b in pairwise(cells) if a != b).most_common(values)
    return values * _ROUNDS_TO_BE_SURE <= len(cells) and sum(n for _, n in usual) > _SHARE_IN_TURN * len(cells)


def _may_be_time(name: str, episodes: Sequence[_Cells]) -> bool:
    """Plain numbers under a plain name are no time once they have failed to fall."""
    cells = set(filterfalse(is_missing, chain(*episodes)))
    if not all(map(is_number, cells)):
        return any(is_date(cell) or is_duration(cell) or cell[:8].isdigit() for cell in cells)
    try:
        times = _times(name, episodes)
    except InputError:
        return False
    return _is_clock(name, times) or all(a > b for episode in times for a, b in pairwise(episode))


def _is_clock(name: str, times: Iterable[Iterable[float]]) -> bool:
    return bool(_ORDER.fullmatch(plain(name))) or all(time >= _EARLIEST_UNIX_TIME for time in chain(*times))


def _times(name: str, episodes: Iterable[_Cells]) -> list[list[float]]:
    read = Times(name, ";", takes_clocks=True).read
    return [[read(cell.strip()) for cell in cells if not is_missing(cell)] for cells in episodes]


def _may_order(name: str, episodes: Sequence[list[str]], has_time: bool) -> bool:
    """Whether the column looks like a time or a counter, and disagrees with the order in which the rows are read."""
    episodes = [cells for cells in episodes if len(cells) > 1]
    try:
        _times(name, episodes[:1])
        # Reading every time is slow. Those that are written alike sort as their texts do.
        in_doubt = [cells for cells in episodes if cells != sorted(cells) or not _are_written_alike(cells)]
        times = _times(name, in_doubt)
    except InputError:
        # Dates such as 01/02/2024 have no sure order, so any change within an episode is in doubt.
        changes = any(len(set(cells)) > 1 for cells in episodes)
        return not has_time and changes and all(is_date(cell) or is_missing(cell) for cell in chain(*episodes))
    falls = [earlier > later for episode in times for earlier, later in pairwise(episode)]
    if not any(falls):
        return False
    if not all(is_number(cell) or is_missing(cell) for cell in chain(*in_doubt)) or plain(name) == "date":
        return True
    is_newest_first = all(falls) and len(in_doubt) == len(episodes) > 1
    return not has_time and (is_newest_first or _is_clock(name, times))


def _are_written_alike(cells: _Cells) -> bool:
    first, last = cells[0], cells[-1]
    has_zones = first[-6:-5] in "+-" and first[-3:-2] == ":"
    is_one_zone = first[-6:] == last[-6:] or not has_zones
    return is_one_zone and first[:1] != "-" and first.find(".") == last.find(".") and len(set(map(len, cells))) == 1
