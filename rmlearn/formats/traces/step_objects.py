"""Steps written as JSON objects, in which logs keep their bookkeeping beside the propositions."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from rmlearn.formats.traces.names import Names, Vocabulary, may_be_logged
from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import is_action, is_ambiguous, is_counter, is_logging_field, plain
from rmlearn.model.rereading import COUNTS, Counters, about_ignored_key
from rmlearn.model.traces import Numbers, column_of, quoted, truth_of


class StepObjects:
    """Reads the step objects of one file."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._roles: dict[tuple[str, bool], str] = {}
        self._counters, self._proposition = Counters(), "number" if vocabulary.options.probabilities else "proposition"

    def read(self, steps: list[Any], has_rewards: bool) -> tuple[list[Names], Numbers, list[float] | None]:
        """The names that hold at each step, the readings or probabilities, and the rewards if they are to be read."""
        roles = {}
        for key in sorted(set().union(*[step for step in steps if type(step) is dict])):
            if (key, has_rewards) not in self._roles:
                self._roles[key, has_rewards] = self._role(key, has_rewards)
            roles[key] = self._roles[key, has_rewards]
            if roles[key] == "counter":
                counts = _has_numbers(steps, key) and self._counters.counts(key, _column(steps, key))
                roles[key] = self._ignored(key, COUNTS) if counts else self._proposition
        numeric = [key for key, role in roles.items() if role == "number" and _has_numbers(steps, key)]
        kept = {key for key, role in roles.items() if role in ("proposition", "number")}.difference(numeric)
        names: list[Names] = []
        try:
            for step in steps:
                if type(step) is dict:
                    true = []
                    for key, value in step.items():
                        if value is not False and value != 0 and key in kept and (value == 1 or truth_of(key, value)):
                            true.append(key)
                    step = tuple(true)
                names.append(step)
            numbers = {key: _column(steps, key) for key in numeric}
        except InputError as error:
            problem = str(error).replace(" is None,", " is null or NaN,")
            raise InputError(f"{problem}. --ignore leaves a key out") from None
        paid = next((key for key, role in roles.items() if role == "reward"), None)
        rewards = None if paid is None else [_reward(step, paid, number) for number, step in enumerate(steps, 1)]
        return names, numbers, rewards

    def _role(self, key: str, has_rewards: bool) -> str:
        options = self._vocabulary.options
        if self._vocabulary.ignores(key):
            return "ignored"
        if options.reads(key):
            return "number"
        if (role := options.role_of(key)) in ("proposition", "reward"):
            return self._proposition if role == "proposition" else "reward"
        if plain(key) == "reward" and not (has_rewards or options.named("reward")):
            return "reward"
        if is_ambiguous(key):
            raise may_be_logged("key", key)
        if is_logging_field(key) or is_action(key):
            return self._ignored(key, "is the agent's choice" if is_action(key) else "would give the outcome away")
        return "counter" if is_counter(key) else self._proposition

    def _ignored(self, key: str, cause: str) -> str:
        self._vocabulary.remark(key, about_ignored_key(key, cause))
        return "ignored"


def _has_numbers(steps: list[Any], key: str) -> bool:
    return any(type(step) is dict and type(step.get(key)) in (int, float) for step in steps)


def _column(steps: list[Any], key: str) -> Sequence[float]:
    try:
        return array("d", map(itemgetter(key), steps))
    except (KeyError, TypeError, OverflowError):
        return column_of(steps, key)


def _reward(step: Any, key: str, number: int) -> float:
    try:
        return float(step[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"step {number} has no number under {quoted(key)}: give each one, or --ignore {key}") from None
