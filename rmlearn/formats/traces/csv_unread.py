"""Reporting the columns that have no role.

One that may say what happened, or in what order, is an error, because a wrong machine can fit what is read without it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from rmlearn.formats.traces.csv_cells import Times, is_missing, is_number
from rmlearn.formats.traces.csv_columns import Columns, is_spelt_like
from rmlearn.formats.traces.names import Vocabulary, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_logging_field, plain

_ORDER = re.compile(r".*(time|stamp|date|step|tick|frame)|(seq|sequence|order|event)(no|nr|num|number|index|idx)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")
_EARLIEST_UNIX_TIME = 1e9

_Rows = Sequence[Sequence[str]]


def check_unread(columns: Columns, names: Sequence[str], rows: _Rows, vocabulary: Vocabulary) -> None:
    roles, options = columns.roles, vocabulary.options
    by_key = defaultdict[tuple[str, ...], list[Sequence[str]]](list)
    for row in rows if columns.unread else ():
        by_key[tuple(row[index] for index in columns.key)].append(row)
    episodes: Sequence[_Rows] = [episode for episode in by_key.values() if len(episode) > 1]
    in_order: Sequence[_Rows] = []
    for index in columns.unread:
        if is_logging_field(name := names[index]) or not name or options.role_of(name):
            continue
        cells = [[cell for row in episode if not is_missing(cell := row[index].strip())] for episode in episodes]
        is_rival = is_spelt_like(name, "events") and not (options.named("event") or options.named("events"))
        if ("events" not in roles or is_rival) and any(map(_are_names, cells)):
            raise InputError(
                f"the column {quoted(name)} has text that changes from row to row, so it may say what happened. "
                f"If so, add --column event={name}. If not, add --ignore {name}"
            )
        if "step" in roles or not any(cell[0].isdigit() for episode in cells for cell in episode):
            continue
        in_order = in_order or _by_time(episodes, roles.get("time"), bool(options.named("time")))
        if _may_order(index, name, in_order, "time" in roles):
            raise InputError(
                f"the column {quoted(name)} may give the order of the steps, and they would be read in another. "
                f"If so, add --column time={name}, with any date and time in one column. If not, add --ignore {name}"
            )
    if which := ", ".join(quoted(names[i]) if names[i] else f"number {i + 1}" for i in sorted(columns.unread)):
        advice = "Say what one is for with --column ROLE=NAME (event, time, reward, proposition, param), or --ignore it"
        advice += columns.about_unread_numbers
        warn(f"{vocabulary.where}: these columns are not taken for propositions, and are ignored: {which}. {advice}")


def _are_names(cells: Sequence[str]) -> bool:
    return len(set(cells)) > 1 and any(re.match(r"""[\[({'"/]*[^\W\d]""", cell) for cell in cells)


def _by_time(episodes: Sequence[_Rows], index: int | None, is_chosen: bool) -> Sequence[_Rows]:
    """The rows as they will be read. If the user chose the time column, only rows with equal times are in doubt."""
    if index is None:
        return episodes
    if is_chosen:
        return [list(rows) for episode in episodes for _, rows in groupby(episode, itemgetter(index))]
    read = Times("time", ";").read
    try:
        return [sorted(episode, key=lambda row: read(row[index])) for episode in episodes]
    except InputError:
        return []  # The time is refused later, with its line.


def _may_order(index: int, name: str, episodes: Sequence[_Rows], has_time: bool) -> bool:
    """Whether the column looks like a time or a counter, and disagrees with the order in which the rows are read."""
    read = Times(name, ";", takes_clocks=True).read
    cells = [row[index].strip() for episode in episodes for row in episode]
    try:
        times = [[read(cell) for row in episode if (cell := row[index].strip())] for episode in episodes]
    except InputError:
        # Dates such as 01/02/2024 have no sure order, so any change within an episode is in doubt.
        changes = any(len({row[index] for row in episode}) > 1 for episode in episodes)
        return not has_time and changes and all(map(_DATE.match, filter(None, cells)))
    falls = [earlier > later for episode in times for earlier, later in pairwise(episode)]
    if not any(falls):
        return False
    if not all(map(is_number, filter(None, cells))) or plain(name) == "date":
        return True
    is_unix_time = all(time >= _EARLIEST_UNIX_TIME for episode in times for time in episode)
    is_newest_first = all(falls) and len(episodes) > 1
    return not has_time and (is_unix_time or is_newest_first or bool(_ORDER.fullmatch(plain(name))))
