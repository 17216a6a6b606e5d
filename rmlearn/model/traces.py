"""Episodes: the labels an agent saw, and how it ended."""

from __future__ import annotations

import math
import os
import re
import reprlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_ambiguous, is_logging_field
from rmlearn.model.steps import (
    Facts,
    Label,
    Numbers,
    Step,
    as_label,
    as_params,
    column_of,
    has_keys,
    is_collection,
    is_number,
    reward_of,
)

if TYPE_CHECKING:
    from rmlearn.model.reading_options import ReadingOptions

IgnoredFields = tuple[tuple[str, str], ...]
"""The keys or columns of an episode that were not read, each with a short text of its value."""

REWARD_TOLERANCE = 1e-9
"""Rewards that differ by no more than this are equal."""


class Outcome(StrEnum):
    GOAL = "goal"
    DEAD_END = "dead-end"
    INCOMPLETE = "incomplete"

    @classmethod
    def parse(cls, text: str) -> Outcome:
        """Match without regard to case, spaces, `-` and `_`. Words that can mean only one outcome count too.

        >>> Outcome.parse(" Dead_End")
        <Outcome.DEAD_END: 'dead-end'>
        """
        outcome = _outcome_spelt(str(text))
        if outcome is None:
            raise InputError(f"the outcome {quoted(str(text))} is none of goal, dead-end and incomplete")
        return outcome


_OUTCOMES = {outcome.replace("-", ""): outcome for outcome in Outcome}
_OUTCOMES |= {"success": Outcome.GOAL, "truncated": Outcome.INCOMPLETE, "timeout": Outcome.INCOMPLETE}


@lru_cache(64)
def _outcome_spelt(text: str) -> Outcome | None:
    return _OUTCOMES.get(re.sub(r"[\s_\u2010-\u2015-]", "", text).lower())


class Origin(NamedTuple):
    """Where a trace was read."""

    file: str
    line: int
    task: str = "task"
    """The name that the file suggests for traces that give none."""
    column: int = 0
    """Where the trace starts, counted from 1, if it shares its line with an earlier one."""
    last_line: int = 0
    """Where the trace ends, if it is a table's rows with no others between them."""

    def __str__(self) -> str:
        return ":".join(map(str, [self.file, *filter(None, (self.line, self.column))]))


@dataclass(frozen=True, init=False)
class Trace:
    """One episode. It stopped when it ended, so every proper prefix of it is incomplete.

    >>> Trace([["key"], [], "door"], "goal").labels
    (frozenset({'key'}), frozenset(), frozenset({'door'}))
    >>> Trace([[1, 0], [0, 1]], "goal", names=["key", "door"]) == Trace(["key", "door"], "goal")
    True
    """

    labels: tuple[Label, ...]
    outcome: Outcome
    task: str | None
    rewards: tuple[float, ...] | None
    origin: Origin | None = field(compare=False)
    _: KW_ONLY
    repeats_removed: bool = field(default=False, repr=False)
    """Whether steps with the same label as the one before were left out."""
    empty_steps_removed: bool = field(default=False, repr=False)
    ignored_fields: IgnoredFields = field(default=(), compare=False, repr=False)
    unread_numbers: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The columns of its table that were left out for holding numbers."""
    params: Mapping[str, str] = field(hash=False, repr=False)
    """The episode's named objects."""
    numbers: Numbers = field(hash=False, repr=False)
    """The readings, which are not in the labels. Or the probabilities, and then a label has those above a half."""
    facts: tuple[Facts, ...] = field(default=(), repr=False)
    """Those of each step, if the trace was read as relational. They are then not in the labels."""
    labelled: bool = field(default=False, repr=False)
    """Whether the labels hold the defined propositions already, so that there are no raw steps to evaluate."""
    asked: bool = field(default=False, compare=False, repr=False)
    """Whether it answers a question, so that its outcome is evidence but its steps were no agent's choice."""
    reading: ReadingOptions | None = field(default=None, compare=False, repr=False)
    """The options that it was read with. Until it has some, `numbers` has each key that is not just 0 or 1."""
    zero_one_keys: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The keys that every step gave as 0 or 1. They are in the labels, but may yet turn out to be readings."""
    keyed: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The names that came as columns or as keys of steps, among which a log also keeps its bookkeeping."""

    def __init__(
        self,
        labels: Iterable[Step] | Iterable[Iterable[float]],
        outcome: str,
        task: str | None = None,
        rewards: Iterable[float] | None = None,
        origin: Origin | None = None,
        *,
        names: Iterable[str] | None = None,
        repeats_removed: bool = False,
        empty_steps_removed: bool = False,
        ignored_fields: IgnoredFields = (),
        unread_numbers: tuple[str, ...] = (),
        params: Mapping[str, object] | None = None,
        numbers: Numbers | None = None,
        facts: tuple[Facts, ...] = (),
        labelled: bool = False,
        asked: bool = False,
        reading: ReadingOptions | None = None,
        zero_one_keys: frozenset[str] = frozenset(),
        keyed: frozenset[str] = frozenset(),
    ) -> None:
        _refuse_what_is_not_steps(labels := labels if names is None else _rows_with_names(labels, names))
        steps: tuple[Any, ...] = tuple(labels)
        if set(map(type, steps)) - {frozenset}:
            keyed = _checked_keys(steps)
            steps, found, zero_one_keys = _without_numbers(steps)
            numbers = {**found, **(numbers or {})}
        if any(len(each) != len(steps) for each in (*(numbers or {}).values(), facts or steps)):
            raise InputError(f"there are {len(steps)} steps, but not as many numbers or sets of facts")
        if not isinstance(task, str | Integral | None):
            raise InputError(f"a task is a name, not {reprlib.repr(task)}")
        task = None if task is None else str(task)
        self._fill(steps, outcome, task, None if rewards is None else _as_rewards(rewards), origin)
        vars(self).update(
            repeats_removed=repeats_removed, empty_steps_removed=empty_steps_removed, ignored_fields=ignored_fields
        )
        vars(self).update(keyed=keyed)
        vars(self).update(params=as_params(params) or _NOTHING, numbers=numbers or _NOTHING, facts=facts, asked=asked)
        vars(self).update(
            labelled=labelled, reading=reading, zero_one_keys=zero_one_keys, unread_numbers=unread_numbers
        )

    @property
    def is_uncertain(self) -> bool:
        """Whether its `numbers` are probabilities."""
        return bool(self.numbers and self.reading and self.reading.probabilities)

    def column(self, name: str) -> Sequence[float]:
        """A name's number at each step. One that has none is 1 where the label holds it, and else 0."""
        if name in self.numbers:
            return self.numbers[name]
        return array("d", [name in label for label in self.labels])

    def with_labels(self, labels: Iterable[Label]) -> Trace:
        """The same episode with these labels, one to a step, in place of its raw steps."""
        trace = Trace.__new__(Trace)
        vars(trace).update(vars(self), labels=tuple(labels), numbers=_NOTHING, facts=(), labelled=True, reading=None)
        return trace

    @classmethod
    def of_labels(
        cls,
        labels: Iterable[Label],
        outcome: str,
        task: str | None,
        rewards: Iterable[float] | None,
        origin: Origin,
        ignored_fields: IgnoredFields = (),
        rest: Mapping[str, Any] | None = None,
    ) -> Trace:
        """For readers, whose steps are labels already. Neither they nor the `rest` of the fields are checked."""
        trace = cls.__new__(cls)
        trace._fill(tuple(labels), outcome, task, rewards, origin)
        if ignored_fields:
            vars(trace)["ignored_fields"] = ignored_fields
        if rest:
            vars(trace).update(rest)
        return trace

    def _fill(
        self,
        labels: tuple[Label, ...],
        outcome: str,
        task: str | None,
        rewards: Iterable[float] | None,
        origin: Origin | None,
    ) -> None:
        outcome = Outcome.parse(outcome)
        if not labels and outcome is not Outcome.INCOMPLETE:
            raise InputError(f"a {outcome} trace needs at least the step on which it ended")
        if rewards is not None:
            _check_rewards(rewards := tuple(rewards), len(labels))
        vars(self).update(labels=labels, outcome=outcome, task=task, rewards=rewards, origin=origin)


# Most traces have neither, and so need no room for them. A dataclass takes no mapping as a default.
_NOTHING: Mapping[str, Any] = {}
Trace.params = Trace.numbers = _NOTHING


def _rows_with_names(table: Any, names: Iterable[str]) -> list[dict[str, Any]]:
    if isinstance(names, Mapping | set | frozenset):
        raise InputError(f"the names are a list in the order of the columns, not a {type(names).__name__}")
    names = list(names) if is_collection(names) else []
    if not names or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise InputError("the names are a list of different texts, one for each column of the steps")
    _refuse_what_is_not_steps(table)
    rows = table.tolist() if hasattr(table, "tolist") else list(table)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Sized) or isinstance(row, str | Mapping | Set) or len(row) != len(names):
            raise InputError(f"step {number} is {reprlib.repr(row)}, not a value for each of the {len(names)} names")
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]


def _without_numbers(steps: Sequence[Any]) -> tuple[tuple[Label, ...], Numbers, frozenset[str]]:
    """The labels, the keys with other numbers than 0 and 1, and the keys with just those."""
    steps = [
        dict(step.items()) if has_keys(step) and not hasattr(step, "columns") else as_label(step) for step in steps
    ]
    keys = {key: None for step in steps if type(step) is dict for key, value in step.items() if is_number(value)}
    columns = {key: column_of(steps, key) for key in keys if isinstance(key, str)}
    numbers = {key: column for key, column in columns.items() if any(v == v and v not in (0, 1) for v in column)}
    if numbers:
        steps = [
            {key: step[key] for key in step.keys() - numbers} if type(step) is dict else step.difference(numbers)
            for step in steps
        ]
    zero_one_keys = frozenset(key for key, column in columns.items() if set(column) <= {0, 1})
    return tuple(map(as_label, steps)), numbers, zero_one_keys


def _refuse_what_is_not_steps(labels: object) -> None:
    """Each of these can be iterated over, but would give letters, names of columns, or steps in no order."""
    if isinstance(labels, str):
        raise InputError(f"a trace is a list of steps, not the text {quoted(labels)}")
    if hasattr(labels, "columns"):
        raise InputError(
            "a trace is a list of steps, not a data frame: pass its propositions' columns as frame.to_dict('records')"
        )
    if isinstance(labels, Mapping | set | frozenset):
        raise InputError(
            f"a trace is a list of steps, not a {type(labels).__name__}: if that is one step, put it in []"
        )
    if not is_collection(labels):
        raise InputError(f"a trace is a list of steps, not {reprlib.repr(labels)}")


def _checked_keys(steps: Iterable[Any]) -> frozenset[str]:
    """The rows of a log come with their rewards and flags, from which a machine would just read off the outcome."""
    found = dict.fromkeys(key for step in steps if hasattr(step, "keys") for key in step.keys())  # noqa: SIM118
    for key in (keys := [key for key in found if isinstance(key, str)]):
        if is_logging_field(key) and not is_ambiguous(key):
            raise InputError(
                f"the steps' key {quoted(key)} may be a reward or an ending that was logged, which would give the "
                "outcome away. Leave it out. If it is a real proposition, give each step as a list of names"
            )
    return frozenset(keys)


def _as_rewards(rewards: Iterable[float]) -> tuple[float, ...]:
    """A mapping would give its keys, and a data frame the names of its columns."""
    if (
        is_collection(rewards)
        and not isinstance(rewards, Mapping | set | frozenset)
        and not hasattr(rewards, "columns")
    ):
        with suppress(InputError):
            return tuple([reward if type(reward) is float else reward_of(reward) for reward in rewards])
    raise InputError(f"the rewards are a list with a finite number for each step, not {reprlib.repr(rewards)}")


def _check_rewards(rewards: tuple[float, ...], steps: int) -> None:
    if len(rewards) != steps:
        raise InputError(f"there are {steps} steps but {len(rewards)} rewards")
    if not all(map(math.isfinite, rewards)):
        step = list(map(math.isfinite, rewards)).index(False)
        raise InputError(f"the reward of step {step + 1} is {rewards[step]}, not a finite number")


def numbered(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Give traces that come from no file their place in the sequence, so that messages can name them."""
    if isinstance(traces, str | os.PathLike):
        raise InputError(f"this takes traces, not a file's name: pass rmlearn.read_traces({os.fspath(traces)!r})")
    if hasattr(traces, "columns"):
        raise InputError("this takes traces, not a data frame: pass rmlearn.read_traces(frame)")
    if hasattr(traces, "readline"):
        raise InputError("this takes traces, not an open file: pass rmlearn.read_traces(file)")
    for number, trace in enumerate(traces, 1):
        if not isinstance(trace, Trace):
            raise InputError(f"item {number} is a {type(trace).__name__}, not a Trace: see Trace and read_traces")
        yield trace if trace.origin else replace(trace, origin=Origin("traces", number))
