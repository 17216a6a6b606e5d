"""Steps written as JSON objects, in which logs keep their bookkeeping beside the propositions."""

from __future__ import annotations

from typing import Any

from rmlearn.formats.traces.names import RawStep, Vocabulary, may_be_logged
from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import is_action, is_ambiguous, is_logging_field, plain
from rmlearn.model.traces import quoted, truth_of


class StepObjects:
    """Reads the step objects of one file."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._roles: dict[tuple[str, bool], str] = {}

    def read(self, steps: list[Any], has_rewards: bool) -> tuple[list[RawStep], list[float] | None]:
        """The names that hold at each step, and the steps' rewards if they are to be read."""
        roles = {}
        for key in sorted(set().union(*[step for step in steps if type(step) is dict])):
            if (key, has_rewards) not in self._roles:
                self._roles[key, has_rewards] = self._role(key, has_rewards)
            roles[key] = self._roles[key, has_rewards]
        kept = {key for key, role in roles.items() if role == "proposition"}
        names: list[RawStep] = []
        try:
            for step in steps:
                if type(step) is dict:
                    true = []
                    for key, value in step.items():
                        if value is not False and value != 0 and key in kept and (value == 1 or truth_of(key, value)):
                            true.append(key)
                    step = tuple(true)
                names.append(step)
        except InputError as error:
            problem = str(error).replace(" is None,", " is null or NaN,")
            raise InputError(f"{problem}. --ignore leaves a key out") from None
        paid = next((key for key, role in roles.items() if role == "reward"), None)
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
        if not is_logging_field(key) and not is_action(key):
            return "proposition"
        cause = "is the agent's choice" if is_action(key) else "would give the outcome away"
        advice = f"Add --ignore {key}, or say what it is with --column ROLE={key} (reward, proposition)"
        self._vocabulary.remark(key, f"the steps' key {quoted(key)} {cause}, and is ignored. {advice}")
        return "ignored"


def _reward(step: Any, key: str, number: int) -> float:
    try:
        return float(step[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"step {number} has no number under {quoted(key)}: give each one, or --ignore {key}") from None
