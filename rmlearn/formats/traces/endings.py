"""Outcomes as Gymnasium reports them. It says that an episode terminated, but not whether that was good."""

from __future__ import annotations

from rmlearn.model.errors import InputError
from rmlearn.model.traces import Outcome


def outcome_of(terminated: bool, success: bool | None) -> Outcome:
    """`truncated` adds nothing: an episode that did not terminate is incomplete, and termination wins over it."""
    if success:
        return Outcome.GOAL
    if terminated and success is None:
        raise InputError("the episode terminated, which could be a goal or a dead end: add an 'outcome' or a 'success'")
    return Outcome.DEAD_END if terminated else Outcome.INCOMPLETE
