"""How far a machine may differ from the traces and still fit them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rmlearn.model.errors import InputError
from rmlearn.model.traces import REWARD_TOLERANCE

_SINGLE_PRECISION = 2e-7
"""Many environments log rewards as 32-bit floats, whose relative error is below this."""
_WHOLE_IN_SINGLE_PRECISION = 2**24
"""Those hold every whole number below this."""


@dataclass(frozen=True)
class Leniency:
    noise: float = 0
    """The share of a task's traces that need not fit."""
    fixed_horizon: bool = False
    """An episode may end early: its outcome was decided at or before its last step."""
    reward_tolerance: float = 0
    shrinking_prize: bool = False
    """The reward for reaching the goal depends on the time, and is not checked. `fit` finds this out by itself."""

    def __post_init__(self) -> None:
        if not 0 <= self.noise < 1:
            raise InputError(f"the noise is a share from 0 to below 1, such as 0.05 for 5%, not {self.noise:g}")
        if not self.reward_tolerance >= 0:
            raise InputError(f"the reward tolerance must be 0 or more, not {self.reward_tolerance:g}")

    def overridden(
        self,
        noise: float | None,
        fixed_horizon: bool | None,
        reward_tolerance: float | None,
        shrinking_prize: bool | None = None,
    ) -> Leniency:
        """With the options that are given in place of its own."""
        return replace(
            self,
            noise=self.noise if noise is None else noise,
            fixed_horizon=self.fixed_horizon if fixed_horizon is None else fixed_horizon,
            reward_tolerance=self.reward_tolerance if reward_tolerance is None else reward_tolerance,
            shrinking_prize=self.shrinking_prize if shrinking_prize is None else shrinking_prize,
        )

    def max_wrong_traces(self, traces: int) -> int:
        """How many of so many traces may be set aside.

        >>> Leniency(noise=0.29).max_wrong_traces(100), Leniency(noise=0.01).max_wrong_traces(199)
        (29, 1)
        """
        return math.floor(round(self.noise * traces, 6))

    def margin(self, reward: float) -> float:
        """How far a machine's reward may be from this one of a trace. Rounding errors are always forgiven.

        >>> Leniency().accepts(10_000_000.0, 10_000_001.0), Leniency().accepts(-5.699999809265137, -5.7)
        (False, True)
        """
        is_exact = reward % 1 == 0 and abs(reward) < _WHOLE_IN_SINGLE_PRECISION
        return self.reward_tolerance + REWARD_TOLERANCE + (0 if is_exact else _SINGLE_PRECISION * abs(reward))

    def accepts(self, reward: float, paid: float) -> bool:
        return abs(reward - paid) <= self.margin(reward)

    def accepts_late(self, rewards: Sequence[float], step: int, paid: float, idle: float) -> bool:
        """Whether what a machine paid for ending on this step, counted from 1, was logged at a fixed horizon."""
        if not self.accepts(rewards[-1], paid):
            return False
        return all(self.accepts(reward, idle) for reward in set(rewards[step - 1 : -1]))


STRICT = Leniency()


def share_for(count: int, traces: int) -> float:
    """A round value of the noise that allows for so many of the traces.

    >>> share_for(1, 400), share_for(20, 400), share_for(21, 400)
    (0.01, 0.05, 0.06)
    """
    return min(-(-100 * count // traces), 99) / 100
