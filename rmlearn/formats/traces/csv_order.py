"""Putting the rows of each episode in order, and noticing when they cannot be one episode's steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from rmlearn.formats.traces.csv_episodes import SHARED_NUMBER, Episode
from rmlearn.formats.traces.names import warn
from rmlearn.model.errors import InputError, quoted

_LARGEST_SHARE_OF_LOSSES = 0.1
_EPISODES_TO_BE_SURE = 3


def check_tasks(episodes: Mapping[tuple[str, ...], Episode], file: str) -> None:
    """Each key starts with the task, as tasks may number their episodes apart. So a slip in it cuts one in two."""
    starts = Counter(min(episode.steps) for episode in episodes.values() if episode.steps)
    usual_starts = {start for start, count in starts.items() if count > len(episodes) / 2}
    earlier: dict[tuple[str, ...], Episode] = {}
    for key, episode in episodes.items():
        other, earlier[key[1:]] = earlier.get(key[1:]), episode
        if other is None or episode.lines[0] - 1 not in other.lines:
            continue
        counts_on = not episode.steps or min(episode.steps) - 1 in other.steps
        starts_late = usual_starts and min(episode.steps) not in usual_starts
        if counts_on and (starts_late or not any(other.outcomes) or not any(episode.outcomes)):
            raise InputError(
                f"{file}:{episode.lines[0]}: the task changes within an episode, from {quoted(other.task or '')} "
                f"to {quoted(episode.task or '')}. Write it alike on each of the episode's rows"
            )


def order_by_step(episodes: Sequence[Episode], file: str) -> None:
    for episode in episodes:
        episode.sort(episode.steps)
        episode.check_steps(file)


def without_lost_steps(episodes: list[Episode], file: str) -> list[Episode]:
    """A log may leave out its empty steps. In one that has them, a rare gap is a loss, as when a buffer overflows."""
    if not episodes:
        return episodes
    [(start, count)] = Counter(episode.steps[0] for episode in episodes).most_common(1)
    # Unless most episodes start at one number, the count runs on from each to the next.
    gaps = [episode.first_gap(start if count > len(episodes) / 2 else episode.steps[0]) for episode in episodes]
    if not (lines := list(filter(None, gaps))):
        return episodes
    problem = f"{file}:{lines[0]}: the step numbers skip"
    if len(lines) > _LARGEST_SHARE_OF_LOSSES * len(episodes) or all(all(each.labels) for each in episodes):
        warn(f"{problem}. Only steps that have a row are read")
        return episodes
    warn(f"{problem}, so rows were lost. The episodes that lack some are left out: {len(lines)} of {len(episodes)}")
    return [episode for episode, gap in zip(episodes, gaps, strict=True) if not gap]


def order_by_time(episodes: Sequence[Episode], file: str, column: str, may_be_durations: bool) -> None:
    is_newest_first = all(episode.times == sorted(episode.times, reverse=True) for episode in episodes)
    if may_be_durations:
        _refuse_durations(episodes, file, column, is_newest_first)
    moved = [episode for episode in episodes if episode.sort(episode.times)]
    ordered = f"the rows are put in the order of {quoted(column)}"
    if moved and (line := next(filter(None, map(Episode.first_tie, episodes)), None)):
        problem = f"{file}:{line}: {ordered}, but some have the same time"
        if is_newest_first:
            raise InputError(
                f"{problem}. The log is newest first, so these may be too. Save it oldest first, or number its rows "
                "and add --column step=NAME"
            )
        warn(f"{problem}, and stay in the order of the file")
    if moved and may_be_durations:
        warn(f"{file}:{moved[0].lines[0]}: {ordered}. If it holds durations or the time left, --ignore it")


def _refuse_durations(episodes: Sequence[Episode], file: str, column: str, is_falling: bool) -> None:
    """Rows that were shuffled would not keep their episodes together, and a clock would not fall from one value."""
    unsorted = [episode for episode in episodes if episode.times != sorted(episode.times)]
    if len(unsorted) < _EPISODES_TO_BE_SURE or any(a.lines[-1] > b.lines[0] for a, b in pairwise(episodes)):
        return
    if not is_falling or len({episode.times[0] for episode in unsorted}) == 1:
        raise InputError(
            f"{file}:{unsorted[0].lines[0]}: {quoted(column)} does not rise within episodes, so it may hold "
            f"{'the time left' if is_falling else 'durations'}. If so, add --ignore {column}. To put the rows in its "
            f"order, add --column time={column}"
        )


def check_order_of_rows(episodes: Sequence[Episode], file: str, needs_several_rows: bool) -> None:
    """Without step numbers or times, other layouts look much like a row per step."""
    if needs_several_rows and len(episodes) > 1 and all(len(episode.lines) == 1 for episode in episodes):
        raise InputError(
            f"{file}:{episodes[0].lines[0]}: every episode has one row, but a row is one step, not a whole trace. "
            "Name the right column with --column episode=NAME, or --ignore this one if end flags tell episodes apart. "
            "If every episode does have one step, add a step column"
        )
    if episode := next((one for one, later in pairwise(episodes) if one.lines[-1] > later.lines[0]), None):
        warn(
            f"{file}:{episode.lines[-1]}: this row is read as part of the episode that starts on line "
            f"{episode.lines[0]}, though others come between. {SHARED_NUMBER}"
        )
