"""Event logs with several rows for one activity, as in the standard lifecycle model of XES.

`complete`, `unknown` or an empty cell is the activity's step. A transition that leaves it open is no step, and its
reward goes to the next, but an activity that is never completed has its step at `start`. One that calls it off, or any
that reaches a goal or a dead end, is an event of its own.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from rmlearn.formats.traces.csv_cells import is_missing
from rmlearn.formats.traces.csv_episodes import Episode
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.traces import Outcome

_OPEN = "start", "schedule", "assign", "reassign", "resume", "suspend"
"""After these the activity is still to be finished. The first that a log has can stand in for a missing completion."""
_CALLED_OFF = "ate_abort", "pi_abort", "withdraw", "autoskip", "manualskip"
_TRANSITIONS = {name: name for name in ("complete", *_OPEN, *_CALLED_OFF)} | {"unknown": "complete"}
_TRANSITIONS |= {"started": "start", "scheduled": "schedule", "completed": "complete", "end": "complete"}
_TRANSITIONS |= {"begin": "start", "ended": "complete", "finish": "complete", "finished": "complete"}


def is_transition(cell: str) -> bool:
    return cell.strip().casefold() in _TRANSITIONS


@lru_cache(64)
def transition_in(cell: str) -> str:
    if not is_transition(cell) and not is_missing(cell):
        raise InputError(
            f"the lifecycle transition {quoted(cell)} is none of {', '.join(_TRANSITIONS)}. If each row is a step, "
            "--ignore its column"
        )
    return _TRANSITIONS.get(cell.strip().casefold(), "complete")


def keep_one_row_per_activity(
    episodes: Sequence[Episode], file: str, propositions: Collection[str], vocabulary: Vocabulary
) -> Iterator[Episode]:
    """An activity is a step when it is completed. One that is called off is another event, such as `pay:withdraw`."""
    seen: dict[frozenset[str], set[str]] = {}
    for label, transition in {row for e in episodes for row in zip(e.labels, e.transitions, strict=True)}:
        seen.setdefault(label.difference(propositions), set()).add(transition)
    counted = {activity: next(filter(had.__contains__, ("complete", *_OPEN)), "") for activity, had in seen.items()}
    for episode in episodes:
        outcome, rows = episode.outcome(file), []
        for row, (label, transition) in enumerate(zip(episode.labels, episode.transitions, strict=True)):
            is_last, activity = row + 1 == len(episode.lines), label.difference(propositions)
            if transition == counted[activity]:
                rows.append(row)
            elif transition in _CALLED_OFF or (is_last and (outcome is not Outcome.INCOMPLETE or episode.pays(row))):
                rows.append(row)
                episode.labels[row] = vocabulary[label - activity | {f"{name}:{transition}" for name in activity}]
            elif episode.pays(row):
                later = episode.rewards[row + 1] if episode.pays(row + 1) else 0
                episode.rewards[row + 1] = episode.rewards[row] + later
        if rows:
            episode.keep(rows)
            episode.outcomes = [outcome] * len(rows)
            yield episode
