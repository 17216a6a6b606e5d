"""Steps written as JSON objects, in which logs keep their bookkeeping beside the propositions."""

from __future__ import annotations

from typing import Any

from rmlearn.formats.traces.names import RawStep, Vocabulary, may_be_logged
from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import is_ambiguous, is_logging_field, plain
from rmlearn.model.traces import quoted, truth_of


class StepObjects:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._roles: dict[str, str] = {}

    def read(self, steps: list[Any], has_rewards: bool) -> tuple[list[RawStep], list[float] | None]:
        """The names that hold at each step, and the rewards if the steps have them and the record does not."""
        keys = set().union(*(step for step in steps if isinstance(step, dict)))
        self._roles |= {key: self._role(key, has_rewards) for key in sorted(keys - self._roles.keys())}
        kept = {key for key in keys if self._roles[key] == "proposition"}
        try:
            names = [
                tuple(
                    key
                    for key, value in step.items()
                    if value != 0 and key in kept and (value == 1 or truth_of(key, value))
                )
                if isinstance(step, dict)
                else step
                for step in steps
            ]
        except InputError as error:
            raise InputError(
                f"{str(error).replace(' is None,', ' is null or NaN,')}. --ignore leaves a key out"
            ) from None
        paid = min((key for key in keys if self._roles[key] == "reward" and not has_rewards), default=None)
        return names, None if paid is None else [_reward(step, paid, number) for number, step in enumerate(steps, 1)]

    def _role(self, key: str, has_rewards: bool) -> str:
        if self._vocabulary.ignores(key):
            return "ignored"
        if (role := self._vocabulary.options.role_of(key)) in ("proposition", "reward"):
            return str(role)
        if plain(key) == "reward" and not (has_rewards or self._vocabulary.options.named("reward")):
            return "reward"
        if is_ambiguous(key):
            raise may_be_logged("key", key)
        if not is_logging_field(key):
            return "proposition"
        advice = f"Add --ignore {key}, or say what it is with --column ROLE={key} (reward, proposition)"
        self._vocabulary.remark(
            key, f"the steps' key {quoted(key)} would give the outcome away, and is ignored. {advice}"
        )
        return "ignored"


def _reward(step: Any, key: str, number: int) -> float:
    try:
        return float(step[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"step {number} has no number under {quoted(key)}: give each one, or --ignore {key}") from None
