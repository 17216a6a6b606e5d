"""Steps written as JSON objects, in which logs keep their bookkeeping beside the propositions."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from types import NoneType
from typing import Any, NamedTuple

from rmlearn.formats.traces.names import Names, Vocabulary, may_be_logged
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_action, is_ambiguous, is_counter, is_logging_field, plain
from rmlearn.model.rereading import COUNTS, Counters, about_ignored_key
from rmlearn.model.steps import Numbers, column_of, truth_of


class _Layout(NamedTuple):
    """What the keys of one trace's steps are for."""

    read: frozenset[str]
    may_count: list[str]
    may_be_numbers: list[str]
    reward: str | None


class _Steps(NamedTuple):
    names: list[Names]
    """Those that hold at each step."""
    numbers: Numbers
    rewards: list[float] | None
    keys: frozenset[str]


class StepObjects:
    """Reads the step objects of one file."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._layout, self._role = lru_cache(128)(self._new_layout), cache(self._new_role)
        self._counters = Counters()

    def read(self, steps: list[Any], has_rewards: bool) -> _Steps:
        keys = frozenset[str]().union(*[step for step in steps if type(step) is dict])
        kept, counters, numeric, paid = layout = self._layout(keys, has_rewards)
        for key in counters:
            if _has_numbers(steps, key) and self._counters.counts(key, _column(steps, key)):
                self._ignored(key, COUNTS)
                kept -= {key}
        if numeric:
            numeric = [key for key in numeric if key in kept and _has_numbers(steps, key)]
            kept = kept.difference(numeric)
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
        rewards = None if paid is None else [_reward(step, paid, number) for number, step in enumerate(steps, 1)]
        return _Steps(names, numbers, rewards, layout.read)

    def _new_layout(self, keys: frozenset[str], has_rewards: bool) -> _Layout:
        roles = {key: self._role(key, has_rewards) for key in sorted(keys)}
        kept = [key for key, role in roles.items() if role not in ("ignored", "reward")]
        return _Layout(
            frozenset(kept),
            [key for key in kept if roles[key] == "counter"],
            [key for key in kept if roles[key] == "reading" or self._vocabulary.options.probabilities],
            next((key for key, role in roles.items() if role == "reward"), None),
        )

    def _new_role(self, key: str, has_rewards: bool) -> str:
        options = self._vocabulary.options
        if self._vocabulary.ignores(key):
            return "ignored"
        if options.reads(key):
            return "reading"
        if (role := options.role_of(key)) in ("proposition", "reward"):
            return str(role)
        if plain(key) == "reward" and not (has_rewards or options.named("reward")):
            return "reward"
        if is_ambiguous(key):
            raise may_be_logged("key", key)
        if is_logging_field(key) or is_action(key):
            return self._ignored(key, "is the agent's choice" if is_action(key) else "would give the outcome away")
        return "counter" if is_counter(key) else "proposition"

    def _ignored(self, key: str, cause: str) -> str:
        self._vocabulary.remark(key, about_ignored_key(key, cause))
        return "ignored"


def _has_numbers(steps: list[Any], key: str) -> bool:
    """NaN has become None by now."""
    return any(type(step) is dict and type(step.get(key, "")) in (int, float, NoneType) for step in steps)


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
