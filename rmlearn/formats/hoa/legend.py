"""What our own HOA files have in common. What the format has no room for is in an item that other tools skip."""

from __future__ import annotations

import msgspec

from rmlearn.formats.legends import Legend as _Shared
from rmlearn.formats.legends import read_legend

LEGEND = "rmlearn-legend:"


def staying(labels: list[str], state: int) -> str:
    """The edge for the labels that a state's other edges leave. As conjunctions it can be exponentially long."""
    return f"[!({' | '.join(labels)})] {state}" if labels else f"[t] {state}"


class Legend(_Shared):
    accepting: int | None = None
    rejecting: int | None = None
    idle_reward: float = 0
    rewards: dict[int, list[float]] = msgspec.field(default_factory=dict)
    """For each state, what its edges pay, in order. A machine that just pays 1 at the goal has none."""


def legend_of(text: str) -> Legend:
    return read_legend(text, Legend)
