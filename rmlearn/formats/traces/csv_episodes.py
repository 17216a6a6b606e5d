"""Putting the rows of one episode in order, and finding its outcome."""

from __future__ import annotations

import math
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from rmlearn.formats.traces.names import Vocabulary, shortened, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.steps import Facts, Label
from rmlearn.model.traces import Origin, Outcome, Trace

_SHARED_NUMBER = "If these are two episodes, give each its own number, or add --column env=NAME"
_REMOVE_RESETS = "Remove reset rows: a row holds an action's reward and the label after that action"


@dataclass(slots=True)
class Episode:
    """An entry per row in each list. Those for which the table has no column stay empty."""

    task: str | None
    lines: array[int] = field(default_factory=lambda: array("q"))
    labels: list[Label] = field(default_factory=list)
    outcomes: list[Outcome | None] = field(default_factory=list)
    steps: array[float] = field(default_factory=lambda: array("d"))
    times: list[float] = field(default_factory=list)
    """An array of floats would round nanoseconds away."""
    rewards: array[float] = field(default_factory=lambda: array("d"))
    """NaN for an empty cell."""
    facts: list[Facts] = field(default_factory=list)
    numbers: dict[str, array[float]] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    constants: dict[int, str] = field(default_factory=dict)
    """The ignored cells that have been the same on every row, by position."""
    resets: int = 0
    """How many rows come before the first step."""

    def keep(self, rows: Sequence[int]) -> None:
        """Only these rows, in this order."""
        self.labels, self.outcomes = [self.labels[row] for row in rows], [self.outcomes[row] for row in rows]
        self.lines = array("q", (self.lines[row] for row in rows))
        self.times = self.times and [self.times[row] for row in rows]
        self.facts = self.facts and [self.facts[row] for row in rows]
        for numbers in filter(None, (self.steps, self.rewards, *self.numbers.values())):
            numbers[:] = array("d", (numbers[row] for row in rows))

    def sort(self, keys: Sequence[float]) -> bool:
        """Whether any row moved."""
        if is_out_of_order := list(keys) != sorted(keys):
            self.keep(sorted(range(len(keys)), key=keys.__getitem__))
        return is_out_of_order

    def check_steps(self, file: str) -> None:
        if len(set(self.steps)) < len(self.steps):
            row = next(row for row, (a, b) in enumerate(pairwise(self.steps)) if a == b)
            raise InputError(
                f"{file}:{self.lines[row + 1]}: this episode already has a step {self.steps[row]:g}, "
                f"on line {self.lines[row]}. {_SHARED_NUMBER}"
            )

    def first_gap(self, start: float) -> int | None:
        """The line before which a step is missing, if steps are counted from `start`."""
        if self.steps[-1] - start <= len(self.steps) - 1:
            return None
        return next(
            (self.lines[row] for row, (a, b) in enumerate(pairwise([start - 1, *self.steps])) if b - a > 1), None
        )

    def first_tie(self) -> int | None:
        """The line of a row that has the time of the row before it, and another label."""
        steps = zip(self.labels, *filter(None, [self.facts]), *self.numbers.values(), strict=True)
        pairs = pairwise(zip(self.times, steps, self.lines, strict=True))
        return next((b[2] for a, b in pairs if a[0] == b[0] and a[1] != b[1]), None)

    def trace(
        self, origin: Origin, names: Sequence[str], vocabulary: Vocabulary, unread_numbers: Sequence[str]
    ) -> Trace:
        outcome, rewards = self._outcome(origin.file), self._rewards(origin.file)
        first, last = self.lines[0], max(self.lines)
        is_one_block = first == min(self.lines) == last - len(self.lines) + 1
        origin = origin._replace(line=first, last_line=last if is_one_block else 0)
        ignored = tuple((names[index], shortened(cell)) for index, cell in self.constants.items())
        labels: Sequence[Label] = self.labels[self.resets :]
        rest: dict[str, Any] = {"unread_numbers": unread_numbers} if unread_numbers else {}
        if vocabulary.has_options:
            numbers = {name: column[self.resets :] for name, column in self.numbers.items()}
            labels, more = vocabulary.settled(labels, numbers)
            rest |= {"params": self.params, "facts": tuple(self.facts[self.resets :]), **more}
        return Trace.of_labels(labels, outcome, self.task, rewards, origin, ignored, rest)

    def _outcome(self, file: str) -> Outcome:
        """It is on every row, on the first alone, or on the last with only `incomplete` or nothing before."""
        first, last, earlier = self.outcomes[0], self.outcomes[-1], set(self.outcomes[:-1])
        if last is not None and (earlier == {last} or earlier <= {None, Outcome.INCOMPLETE}):
            return last
        if first is not None and set(self.outcomes[1:]) == {None}:
            return first
        stated = [(line, outcome) for line, outcome in zip(self.lines, self.outcomes, strict=True) if outcome]
        if not stated:
            raise InputError(f"{file}:{self.lines[-1]}: this episode has no outcome on any row. Is the file cut off?")
        for (line, outcome), (later_line, later) in pairwise(stated):
            if later is not outcome:
                raise InputError(
                    f"{file}:{later_line}: the outcome is {later}, but on line {line} the same episode's is {outcome}. "
                    f"{_SHARED_NUMBER}"
                )
        raise InputError(
            f"{file}:{stated[0][0]}: the outcome is on some rows of this episode, which goes on to line "
            f"{self.lines[-1]}. Put it on every row or on the last. {_SHARED_NUMBER}"
        )

    def _rewards(self, file: str) -> Sequence[float] | None:
        rewards = self.rewards[self.resets :]
        empty = list(map(math.isnan, rewards))
        if all(empty):
            return None
        if any(empty):
            row = empty.index(True, 1) if any(empty[1:]) else 0
            advice = "" if row else f", unless this is a reset row. {_REMOVE_RESETS}"
            raise InputError(f"{file}:{self.lines[row]}: the reward is missing. Write 0 if there was none{advice}")
        return rewards


def pass_over_resets(episodes: Sequence[Episode], file: str) -> None:
    """Many logs start each episode with what `env.reset()` showed. That is no step, and so has no reward."""
    paid = [episode for episode in episodes if not all(map(math.isnan, episode.rewards))]
    if paid and all(math.isnan(e.rewards[0]) and not any(map(math.isnan, e.rewards[1:])) for e in paid):
        cause = "each episode starts with a row that has no reward, so it is a reset row"
        if labelled := next((episode for episode in paid if episode.labels[0]), None):
            raise InputError(
                f"{file}:{labelled.lines[0]}: {cause}, but this one has {quoted(min(labelled.labels[0]))} in its "
                f"label. {_REMOVE_RESETS}. If what holds at the start matters, add it to the next row"
            )
        warn(f"{file}:{paid[0].lines[0]}: {cause}, and is not read as a step")
        for episode in paid:
            episode.resets = 1
    elif len(paid) > 1 and not any(episode.rewards[0] or episode.labels[0] for episode in paid):
        rows = (row for episode in paid for row in zip(episode.labels[1:], episode.rewards[1:], strict=True))
        if (idle := {reward for label, reward in rows if not label}) and 0 not in idle:
            warn(
                f"{file}:{paid[0].lines[0]}: each episode starts with an empty step that pays 0, as no later one does. "
                f"If these are reset rows, they cost the machine a state. {_REMOVE_RESETS}"
            )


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
    for start, count in Counter(episode.steps[0] for episode in episodes).most_common(1):
        # Unless most episodes start at one number, the count runs on from each to the next.
        gaps = (episode.first_gap(start if count > len(episodes) / 2 else episode.steps[0]) for episode in episodes)
        if line := next(filter(None, gaps), None):
            warn(f"{file}:{line}: the step numbers skip. Only steps that have a row are read")


def order_by_time(episodes: Sequence[Episode], file: str, column: str, may_be_durations: bool) -> None:
    is_newest_first = all(episode.times == sorted(episode.times, reverse=True) for episode in episodes)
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


def end_at_first_success(episodes: Sequence[Episode], file: str) -> None:
    """Some environments go on after a success. But where it never sets in midway, it describes whole episodes."""
    goals = [
        (episode, episode.outcomes.index(Outcome.GOAL)) for episode in episodes if Outcome.GOAL in episode.outcomes
    ]
    early = [(episode, row) for episode, row in goals if row + 1 < len(episode.lines)]
    if early and any(row for _, row in goals):
        episode, row = early[0]
        warn(f"{file}:{episode.lines[row]}: an episode is a goal at its first success, and its later rows are not read")
        for episode, row in early:
            episode.keep(range(row + 1))


def check_order_of_rows(episodes: Sequence[Episode], file: str, needs_several_rows: bool) -> None:
    """Without step numbers or times, other layouts look much like a row per step."""
    if needs_several_rows and len(episodes) > 1 and all(len(episode.lines) == 1 for episode in episodes):
        raise InputError(
            f"{file}:{episodes[0].lines[0]}: every episode has one row, but a row is one step, not a whole trace. "
            "Name the right column with --column episode=NAME. If every episode does have one step, add a step column"
        )
    if episode := next((one for one, later in pairwise(episodes) if one.lines[-1] > later.lines[0]), None):
        warn(
            f"{file}:{episode.lines[-1]}: this row is read as part of the episode that starts on line "
            f"{episode.lines[0]}, though others come between. {_SHARED_NUMBER}"
        )
