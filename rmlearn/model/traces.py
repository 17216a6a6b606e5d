"""Episodes: the labels an agent saw, and how it ended."""

from __future__ import annotations

import math
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import is_ambiguous, is_logging_field

Label = frozenset[str]
"""The propositions that are true at one step."""

Step = str | Iterable[str]
"""A label as users write it: any collection of names, or one name on its own."""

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


def quoted(text: str) -> str:
    """Users' text for a message, which stays short however long the text is."""
    return repr(text if len(text) <= 60 else text[:60] + "...")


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
        return f"{self.file}:{self.line}:{self.column}" if self.column else f"{self.file}:{self.line}"


def as_label(step: Step) -> Label:
    """A bare name is one proposition, and a mapping holds those whose value is true.

    >>> as_label("key") == as_label(["key"]) == as_label({"key": True, "door": False})
    True
    """
    if isinstance(step, str):
        return frozenset((step,) if step else ())
    if hasattr(step, "columns"):
        raise InputError("a step is one row of a data frame, not the frame")
    names: tuple[object, ...]
    # A pandas Series is no Mapping, but has items too. One that holds only names is a collection of them.
    if hasattr(step, "items") and (isinstance(step, Mapping) or not all(map(_may_be_name, step))):
        names = tuple(name for name, value in step.items() if truth_of(name, value))
    else:
        names = tuple(step) if _is_collection(step) else (step,)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"a step is a collection of proposition names, not {step!r}")
    return frozenset(cast("tuple[str, ...]", names))


def _may_be_name(value: object) -> bool:
    """A row that was read as text holds truth values such as "0", which are no names."""
    return isinstance(value, str) and value.lower() not in ("0", "1", "0.0", "1.0", "true", "false")


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def truth_of(name: object, value: Any) -> bool:
    """Python would take a measurement, NaN and the text "False" for true."""
    with suppress(TypeError, ValueError):  # Arrays and pandas' NA have no truth value.
        if value in (0, 1):
            return bool(value)
    advice = ". Compare a measurement with a threshold first" if isinstance(value, Real) and value == value else ""
    raise InputError(
        f"{quoted(str(name))} is {reprlib.repr(value)}, but a proposition is true or false, 1 or 0{advice}"
    )


@dataclass(frozen=True, init=False)
class Trace:
    """One episode. It stopped when it ended, so every proper prefix of it is incomplete.

    >>> Trace([["key"], [], "door"], "goal").labels
    (frozenset({'key'}), frozenset(), frozenset({'door'}))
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

    def __init__(
        self,
        labels: Iterable[Step],
        outcome: str,
        task: str | None = None,
        rewards: Iterable[float] | None = None,
        origin: Origin | None = None,
        *,
        repeats_removed: bool = False,
        empty_steps_removed: bool = False,
        ignored_fields: IgnoredFields = (),
    ) -> None:
        _refuse_what_is_not_steps(labels)
        steps: tuple[Any, ...] = tuple(labels)
        if set(map(type, steps)) - {frozenset}:
            _refuse_logging_fields(steps)
            steps = tuple(map(as_label, steps))
        if not isinstance(task, str | Integral | None):
            raise InputError(f"a task is a name, not {reprlib.repr(task)}")
        task = None if task is None else str(task)
        self._fill(steps, outcome, task, None if rewards is None else _as_rewards(rewards), origin)
        vars(self).update(
            repeats_removed=repeats_removed, empty_steps_removed=empty_steps_removed, ignored_fields=ignored_fields
        )

    @classmethod
    def of_labels(
        cls,
        labels: Iterable[Label],
        outcome: str,
        task: str | None,
        rewards: Iterable[float] | None,
        origin: Origin,
        ignored_fields: IgnoredFields = (),
    ) -> Trace:
        """For readers, whose steps are labels already and need not be looked at again."""
        trace = cls.__new__(cls)
        trace._fill(tuple(labels), outcome, task, rewards, origin)
        if ignored_fields:
            vars(trace)["ignored_fields"] = ignored_fields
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
    if not _is_collection(labels):
        raise InputError(f"a trace is a list of steps, not {reprlib.repr(labels)}")


def _refuse_logging_fields(steps: Iterable[Any]) -> None:
    """The rows of a log come with their rewards and flags, from which a machine would just read off the outcome."""
    for key in dict.fromkeys(key for step in steps if hasattr(step, "keys") for key in step.keys()):  # noqa: SIM118
        if isinstance(key, str) and is_logging_field(key) and not is_ambiguous(key):
            raise InputError(
                f"the steps' key {quoted(key)} may be a reward or an ending that was logged, which would give the "
                "outcome away. Leave it out. If it is a real proposition, give each step as a list of names"
            )


def _as_rewards(rewards: Iterable[float]) -> tuple[float, ...]:
    """A mapping would give its keys, and a data frame the names of its columns."""
    if (
        _is_collection(rewards)
        and not isinstance(rewards, Mapping | set | frozenset)
        and not hasattr(rewards, "columns")
    ):
        with suppress(TypeError, ValueError, OverflowError):
            return tuple(map(float, rewards))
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
        raise InputError("this takes traces, not a data frame: save it as CSV, and pass rmlearn.read_traces(path)")
    for number, trace in enumerate(traces, 1):
        if not isinstance(trace, Trace):
            raise InputError(f"item {number} is a {type(trace).__name__}, not a Trace: see Trace and read_traces")
        yield trace if trace.origin else replace(trace, origin=Origin("traces", number))
