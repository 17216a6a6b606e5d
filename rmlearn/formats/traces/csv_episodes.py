"""The rows of one episode, and the trace that they make."""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from rmlearn.formats.traces.csv_flags import Marks
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.steps import Facts, Label
from rmlearn.model.traces import IgnoredFields, Origin, Outcome, Trace

SHARED_NUMBER = "If these are two episodes, give each its own number, or add --column env=NAME"
REMOVE_RESETS = "Remove reset rows: a row holds an action's reward and the label after that action"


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
    objects: list[tuple[str, ...]] = field(default_factory=list)
    """What each parameter names on a row, if anything."""
    marks: list[Marks] = field(default_factory=list)
    transitions: list[str] = field(default_factory=list)
    """Where each row's activity is in its lifecycle."""
    unread: list[tuple[str, ...]] = field(default_factory=list)
    """The cells of those ignored columns that are still worth a look."""
    resets: int = 0
    """How many rows come before the first step."""

    @property
    def ends(self) -> list[bool]:
        return [marks.ends for marks in self.marks]

    def keep(self, rows: Sequence[int] | slice) -> None:
        """Only these rows, in this order."""
        for name in _BY_ROW:
            if column := getattr(self, name):
                setattr(self, name, _picked(column, rows))
        self.numbers = {name: _picked(column, rows) for name, column in self.numbers.items()}

    def part(self, start: int, stop: int) -> Episode:
        columns: dict[str, Any] = {name: getattr(self, name)[start:stop] for name in _BY_ROW}
        numbers = {name: column[start:stop] for name, column in self.numbers.items()}
        return Episode(self.task, numbers=numbers, **columns)

    def is_blank(self, row: int) -> bool:
        """Whether nothing holds on a row, and nothing is paid."""
        return not (any(self.step_at(row)) or self.pays(row))

    def step_at(self, row: int) -> list[object]:
        return [column[row] for column in self._contents()]

    def _contents(self) -> list[Sequence[object]]:
        return [self.labels, *([self.facts] if self.facts else []), *self.numbers.values()]

    def pays(self, row: int) -> bool:
        return bool(self.rewards) and abs(self.rewards[row]) > 0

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
                f"on line {self.lines[row]}. {SHARED_NUMBER}"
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
        steps = zip(*self._contents(), strict=True)
        pairs = pairwise(zip(self.times, steps, self.lines, strict=True))
        return next((b[2] for a, b in pairs if a[0] == b[0] and a[1] != b[1]), None)

    def trace(
        self,
        origin: Origin,
        vocabulary: Vocabulary,
        params: Sequence[str],
        ignored: IgnoredFields,
        rest: Mapping[str, Any],
    ) -> Trace:
        outcome, rewards = self.outcome(origin.file), self._rewards(origin.file)
        first, last = self.lines[0], max(self.lines)
        is_one_block = first == min(self.lines) == last - len(self.lines) + 1
        origin = Origin(origin.file, first, origin.task, last_line=last if is_one_block else 0)
        labels: Sequence[Label] = self.labels[self.resets :]
        if vocabulary.has_options:
            numbers = {name: column[self.resets :] for name, column in self.numbers.items()}
            labels, more = vocabulary.settled(labels, numbers)
            rest = {
                **rest,
                "params": self._params(params, origin.file),
                "facts": tuple(self.facts[self.resets :]),
                **more,
            }
        return Trace.of_labels(labels, outcome, self.task, rewards, origin, ignored, rest)

    def _params(self, names: Sequence[str], file: str) -> dict[str, str]:
        params: dict[str, str] = {}
        for objects in dict.fromkeys(self.objects):
            for name, named in zip(names, objects, strict=True):
                if named and params.setdefault(name, named) != named:
                    raise InputError(
                        f"{file}:{self.lines[self.objects.index(objects)]}: the parameter {quoted(name)} changes "
                        f"within an episode, from {quoted(params[name])} to {quoted(named)}. It names one object for "
                        "the whole episode"
                    )
        return params

    def outcome(self, file: str) -> Outcome:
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
                    f"{SHARED_NUMBER}"
                )
        raise InputError(
            f"{file}:{stated[0][0]}: the outcome is on some rows of this episode, which goes on to line "
            f"{self.lines[-1]}. Put it on every row or on the last. {SHARED_NUMBER}"
        )

    def _rewards(self, file: str) -> Sequence[float] | None:
        if not self.rewards:
            return None
        rewards = self.rewards[self.resets :]
        empty = list(map(math.isnan, rewards))
        if all(empty):
            return None
        if any(empty):
            row = empty.index(True, 1) if any(empty[1:]) else 0
            advice = "" if row else f", unless this is a reset row. {REMOVE_RESETS}"
            raise InputError(f"{file}:{self.lines[row]}: the reward is missing. Write 0 if there was none{advice}")
        return rewards


_BY_ROW = (
    "lines",
    "labels",
    "outcomes",
    "steps",
    "times",
    "rewards",
    "facts",
    "objects",
    "marks",
    "transitions",
    "unread",
)


def _picked(column: Any, rows: Sequence[int] | slice) -> Any:
    """A list or an array, as the column is."""
    if isinstance(rows, slice):
        return column[rows]
    picked = column[:0]
    picked.extend(map(column.__getitem__, rows))
    return picked
