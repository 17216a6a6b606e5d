"""Outcomes as other programs report them: by Gymnasium's flags, or as the grade of an agent's run."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.traces import Outcome

_PASSED = "1", "1.0", "true", "yes", "pass", "passed", "succeeded", "successful", "solved", "resolved", "correct"
_FAILED = "0", "0.0", "false", "no", "fail", "failed", "failure", "unsuccessful", "unsolved", "unresolved", "incorrect"
_GRADES = dict.fromkeys(_PASSED, Outcome.GOAL) | dict.fromkeys(_FAILED, Outcome.DEAD_END)


def outcome_of(terminated: bool, success: bool | None) -> Outcome:
    """`truncated` adds nothing: an episode that did not terminate is incomplete, and termination wins over it."""
    if success:
        return Outcome.GOAL
    if terminated and success is None:
        raise InputError("the episode terminated, which could be a goal or a dead end: add an 'outcome' or a 'success'")
    return Outcome.DEAD_END if terminated else Outcome.INCOMPLETE


def outcome_of_a_run(values: Mapping[str, Any]) -> Outcome:
    """From the keys of a chat log that may hold it. The first must, and no other may say otherwise."""
    (key, value), *others = values.items()
    if (outcome := _graded(value)) is None:
        shown = "null or NaN" if value is None else reprlib.repr(value)
        raise InputError(
            f"{quoted(key)} is {shown}, but an outcome is 1 or 0, true or false, or a word such as "
            "pass, fail or timeout. If another key holds it, add --column outcome=KEY"
        )
    for other, value in others:
        if _graded(value) not in (None, outcome):
            raise InputError(
                f"{quoted(key)} and {quoted(other)} give different outcomes ({outcome}, {_graded(value)}). "
                f"Add --column outcome={key} or --column outcome={other}"
            )
    return outcome


def _graded(value: Any) -> Outcome | None:
    """A failure is not ambiguous here, as it is in an episode: the run is over."""
    if isinstance(value, str):
        with suppress(InputError):
            return _GRADES.get(value.strip().casefold()) or Outcome.parse(value)
    return None if value not in (0, 1) else Outcome.GOAL if value else Outcome.DEAD_END
