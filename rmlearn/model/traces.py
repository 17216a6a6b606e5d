"""Episodes: the labels an agent saw, and how it ended."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from rmlearn.model.errors import InputError

Label = frozenset[str]
"""The propositions that are true at one step."""

Step = str | Iterable[str]
"""A label as users write it: any collection of names, or one name on its own."""

REWARD_TOLERANCE = 1e-9
"""Rewards that differ by no more than this are equal."""


class Outcome(StrEnum):
    GOAL = "goal"
    DEAD_END = "dead-end"
    INCOMPLETE = "incomplete"

    @classmethod
    def parse(cls, text: str) -> Outcome:
        """Match without regard to case, spaces, `-` and `_`.

        >>> Outcome.parse(" Dead_End")
        <Outcome.DEAD_END: 'dead-end'>
        """
        outcome = _OUTCOMES.get(re.sub(r"[\s_-]", "", str(text)).lower())
        if outcome is None:
            raise InputError(f"the outcome {text!r} is none of goal, dead-end and incomplete")
        return outcome


_OUTCOMES = {outcome.replace("-", ""): outcome for outcome in Outcome}


class Origin(NamedTuple):
    """Where a trace was read."""

    file: str
    line: int
    task: str = "task"
    """The name that the file suggests for traces that give none."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def as_label(step: Step) -> Label:
    """A bare name is one proposition, and a mapping holds those whose value is true.

    >>> as_label("key") == as_label(["key"]) == as_label({"key": True, "door": False})
    True
    """
    if isinstance(step, str):
        return frozenset((step,) if step else ())
    if isinstance(step, dict):
        step = [name for name, value in step.items() if value]
    names = tuple(step) if isinstance(step, Iterable) else (step,)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"a step is a collection of proposition names, not {step!r}")
    return frozenset(names)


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

    def __init__(
        self,
        labels: Iterable[Step],
        outcome: str,
        task: str | None = None,
        rewards: Iterable[float] | None = None,
        origin: Origin | None = None,
    ) -> None:
        if isinstance(labels, str):
            raise InputError(f"a trace is a list of steps, not the text {labels!r}")
        steps = tuple(labels)
        if set(map(type, steps)) - {frozenset}:
            steps = tuple(map(as_label, steps))
        vars(self).update(
            labels=steps,
            outcome=outcome if isinstance(outcome, Outcome) else Outcome.parse(outcome),
            task=task,
            rewards=None if rewards is None else tuple(rewards),
            origin=origin,
        )
        if not steps and self.outcome is not Outcome.INCOMPLETE:
            raise InputError(f"a {self.outcome} trace needs at least the step on which it ended")
        if self.rewards is not None and len(self.rewards) != len(steps):
            raise InputError(f"there are {len(steps)} steps but {len(self.rewards)} rewards")


def numbered(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Give traces that come from no file their place in the sequence, so that messages can name them."""
    for number, trace in enumerate(traces, 1):
        if not isinstance(trace, Trace):
            raise InputError(f"item {number} is a {type(trace).__name__}, not a Trace: see Trace and read_traces")
        yield trace if trace.origin else replace(trace, origin=Origin("traces", number))
