"""Where episodes end, by a table's end flags: cutting a replay buffer, and dropping the rows past an end.

With no mask, rows after an end flag are left out, with a warning, if they are empty or the flag stays true. Others are
an error, except after a success or beside an `outcome` column. If `success` is true from the first row of every episode
that has it, all rows are read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from rmlearn.formats.traces.csv_episodes import Episode
from rmlearn.formats.traces.names import listed, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import meanings_of
from rmlearn.model.traces import Outcome

Named = Mapping[str, str]
"""The name of the column that has each role."""

_FINAL = Outcome.GOAL, Outcome.DEAD_END


def _cuts(rows: Episode) -> list[int]:
    """The rows, other than the first, with which an episode starts."""
    return [row for row, (before, marks) in enumerate(pairwise(rows.marks), 1) if before.ends or marks.starts]


def _goes_on(rows: Episode) -> bool:
    """A flag that stays true, or that is on every row, describes one episode."""
    return any((a.ends and not b.ends) or (b.starts and not a.starts) for a, b in pairwise(rows.marks))


def holds_several(streams: Sequence[Episode]) -> bool:
    return any(map(_goes_on, streams))


def cut_at_flags(streams: Sequence[Episode], file: str, named: Named) -> list[Episode]:
    """A stream is all the rows of one environment."""
    if named.keys().isdisjoint({"done", "truncated", "first", "reset"}):
        line = next(stream.lines[cuts[0] - 1] for stream in streams if (cuts := _cuts(stream)))
        raise InputError(
            f"{file}:{line}: an episode ends here by {quoted(named['terminated'])} and the rows go on, but nothing "
            "marks an episode that timed out, so it would be joined to the next. Name a column that marks the "
            f"time-outs with --column truncated=NAME. If there are none, add --column done={named['terminated']}"
        )
    episodes = []
    for stream in streams:
        _put_in_order(stream, file, named)
        episodes += [stream.part(*span) for span in pairwise([0, *_cuts(stream), len(stream.lines)])]
    return sorted(episodes, key=lambda episode: episode.lines[0])


def _put_in_order(stream: Episode, file: str, named: Named) -> None:
    """A clock that starts anew with each episode says nothing about their order."""
    falls = [row for row, (a, b) in enumerate(pairwise(stream.times), 1) if b < a]
    if falls and (inside := set(falls).difference(_cuts(stream))):
        if len(set(stream.times)) < len(stream.times):
            raise InputError(
                f"{file}:{stream.lines[min(inside)]}: {quoted(named['time'])} falls here, though no flag ends an "
                "episode, and some rows have the same time. Add --column episode=NAME or --column env=NAME, or save "
                "the rows oldest first"
            )
        stream.sort(stream.times)


def drop_rows_past_the_end(episodes: Sequence[Episode], file: str, named: Named) -> None:
    """Batches are padded, and some environments go on after a success.

    An outcome that never sets in midway describes whole episodes. One that a column states is not overruled.
    """
    is_stated, notes = "outcome" in named, dict[str, int]()
    lasts = [(episode, last) for episode in episodes if (last := _last_step(episode, is_stated)) is not None]
    sets_in_midway = {episode.outcomes[last] for episode, last in lasts if last}
    for episode, last in lasts:
        outcome, later = episode.outcomes[last], range(last + 1, len(episode.lines))
        if not later or (outcome not in sets_in_midway and _is_all_alike(episode, is_stated)):
            continue
        line, is_goal = episode.lines[last], outcome is Outcome.GOAL and not is_stated
        is_padded = all(episode.is_blank(row) or _repeats(episode, row) for row in later)
        if is_goal and (is_padded or not _may_be_several(episode, last, named)):
            notes.setdefault("an episode is a goal at its first success, and its later rows are not read", line)
        elif not is_stated and Outcome.GOAL in episode.outcomes and not is_goal:
            raise _goes_on_error(episode, last, file, named)
        elif is_padded or (outcome is Outcome.DEAD_END and not is_stated and not _goes_on(episode)):
            notes.setdefault("the end flags say that this episode ends here, and its later rows are not read", line)
            episode.outcomes[last] = episode.outcome(file) if is_stated and episode.outcomes[-1] else outcome
        elif is_stated or not _goes_on(episode):
            continue
        else:
            raise _goes_on_error(episode, last, file, named)
        episode.keep(slice(last + 1))
    for note, line in notes.items():
        warn(f"{file}:{line}: {note}")


def _last_step(episode: Episode, is_stated: bool) -> int | None:
    """The first row with an outcome, unless an end flag comes earlier and falls again."""
    final = [] if is_stated else [episode.outcomes.index(each) for each in _FINAL if each in episode.outcomes]
    ends = episode.ends
    if True not in ends:
        return min(final, default=None)
    end = ends.index(True)
    return min(final) if final and all(ends[end : min(final)]) else end


def _is_all_alike(episode: Episode, is_stated: bool) -> bool:
    if is_stated or episode.outcomes[0] not in _FINAL:
        return all(episode.ends)
    return set(episode.outcomes) <= {episode.outcomes[0], None}


def _repeats(episode: Episode, row: int) -> bool:
    """Padding may be copies of the last step, flags and all."""
    return episode.marks[row].ends and episode.step_at(row) == episode.step_at(row - 1)


def _may_be_several(episode: Episode, last: int, named: Named) -> bool:
    """Its number may be that of a run, or be used again further down, as in files that were joined."""
    is_run = any(meaning.startswith("env") for meaning in meanings_of(named.get("episode", "")))
    lines = episode.lines
    comes_back = 0 < last == lines[last] - lines[0] and lines[last + 1] > lines[last] + 1
    return (is_run or comes_back) and _goes_on(episode)


def _goes_on_error(episode: Episode, last: int, file: str, named: Named) -> InputError:
    flags = listed(dict.fromkeys(named[role] for role in ("terminated", "truncated", "done") if role in named))
    advice = f"--column env={named['episode']}" if "episode" in named else f"--ignore {named.get('step')}"
    return InputError(
        f"{file}:{episode.lines[last]}: the flags ({flags}) end an episode here, but it has more steps, up to line "
        f"{episode.lines[-1]}. If those are further episodes, add {advice}, and the rows are cut at the flags. If "
        "they are padding, name its mask with --column mask=NAME. If a flag ends no episode, --ignore it"
    )


def refuse_doubtful_outcomes(episodes: Sequence[Episode], file: str, named: Named) -> None:
    doubtful = [episode for episode in episodes if episode.marks[-1].doubt]
    if not doubtful:
        return
    where, name = f"{file}:{doubtful[0].lines[-1]}", named.get("terminated") or named["done"]
    fatal = " ".join(f"--column fatal={each}" for each in _only_at_the_ends_of(doubtful, episodes))
    if doubtful[0].marks[-1].doubt == "terminated" and "success" in named:
        raise InputError(
            f"{where}: the episode terminated, which could be a goal or a dead end, but {quoted(named['success'])} is "
            "empty. Write 0 or 1 on the row that ends an episode"
        )
    if "success" not in named:
        raise InputError(
            f"{where}: the episode terminated, which could be a goal or a dead end: add an 'outcome' or a 'success' "
            f"column. If every such end is a goal, add --column success={name}, and if a dead end, --column "
            f"fatal={name}. Beside the first, --column fatal=NAME names a proposition that makes a dead end instead"
        )
    shortest, longest = (pick(len(episode.lines) for episode in doubtful) for pick in (min, max))
    lengths = f"{shortest} to {longest}" if shortest < longest else f"exactly {longest}"
    raise InputError(
        f"{where}: {quoted(name)} ends {len(doubtful)} of the {len(episodes)} episodes without success, after "
        f"{lengths} steps, and a dead end cannot be told from a time-out. If all are time-outs, add --column "
        f"truncated={name}, and if all are dead ends, --column terminated={name}. If a proposition marks the dead "
        f"ends, add --column fatal=NAME" + f". What holds only at these ends suggests {fatal}" * bool(fatal)
    )


def _only_at_the_ends_of(some: Sequence[Episode], episodes: Sequence[Episode]) -> list[str]:
    elsewhere = {label for each in episodes for label in each.labels[: -1 if each.marks[-1].doubt else None]}
    return sorted(frozenset[str]().union(*(each.labels[-1] for each in some)).difference(*elsewhere))[:3]
