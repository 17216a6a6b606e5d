"""Whether a step is a goal. Gymnasium says that an episode terminated, but not whether that was good."""

from __future__ import annotations

from collections.abc import Callable

from rmlearn.model.errors import InputError
from rmlearn.model.traces import Outcome
from rmlearn.rl.labelling import Info

GoalTest = Callable[[float, Info], bool]
"""From the reward and info of a step that terminates an episode or claims success, to whether it is a goal."""


class Judge:
    """Asks `is_goal`, or else the step's info, or else the reward's sign. It must see every step of its environment."""

    def __init__(self, is_goal: GoalTest | None) -> None:
        self._is_goal = is_goal
        self._least_ordinary = self._most_ordinary = 0.0

    def outcome(self, terminated: bool, reward: float, info: Info) -> Outcome:
        """As in trace files, success needs no termination, and truncation plays no part."""
        verdict = self.verdict(terminated, reward, info)
        if not (verdict or terminated):
            return Outcome.INCOMPLETE
        if verdict is None and (verdict := self.guess(reward)) is None:
            ordinary = self._most_ordinary or self._least_ordinary
            raise InputError(
                f"the episode terminated with a reward of {reward:g}, but ordinary steps have paid {ordinary:g}, so "
                "the sign does not tell a goal from a dead end. Give is_goal=lambda reward, info: ..., or set "
                "info['is_success']. Any earlier endings were judged by the sign"
            )
        return Outcome.GOAL if verdict else Outcome.DEAD_END

    def verdict(self, terminated: bool, reward: float, info: Info) -> bool | None:
        """What `is_goal` or the environment says, if either does. Notes what ordinary steps pay."""
        key = "is_success" if info.get("is_success") is not None else "success"
        claim = info.get(key)
        if not (terminated or claim):
            if not self._least_ordinary <= reward <= self._most_ordinary:
                self._least_ordinary = min(self._least_ordinary, reward)
                self._most_ordinary = max(self._most_ordinary, reward)
        elif self._is_goal is not None:
            return bool(self._is_goal(reward, info))
        if claim is None:
            return None
        if claim not in (0, 1):
            raise InputError(f"info[{key!r}] is {claim!r}, not true or false. Give is_goal=lambda reward, info: ...")
        return bool(claim)

    def guess(self, reward: float) -> bool | None:
        """By the sign of an ending's reward, or None where that is ambiguous."""
        if self._most_ordinary > 0:
            return None  # CartPole pays for its fall as for any step.
        if reward > 0:
            return True
        # Where steps cost, as in MountainCar, an ending that costs no more than they do may well be the goal.
        return False if reward < self._least_ordinary or reward == self._least_ordinary == 0 else None
