"""Potential-based shaping, with the machine's own state values as the potential."""

from __future__ import annotations

from dataclasses import dataclass

from rmlearn.analysis.values import DEFAULT_DISCOUNT, state_values
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library

_STEPS_PER_EDGE = 20
"""Erring on the long side: potentials above the true values make an agent try everything first, and low ones do not."""


@dataclass(frozen=True)
class Shaping:
    """Adds `discount * potential(next state) - potential(state)` to each reward. Ended episodes have no potential.

    `discount` must be the agent's. Then the optimal policy stays as it was, in ordinary and in entropy-regularised
    learning. `machine_discount`, per edge, and `temperature` only decide the potentials: see `state_values`.
    By default `machine_discount` is that of 20 steps, or 0.9 if that is less.
    """

    discount: float
    machine_discount: float | None = None
    temperature: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.discount <= 1:
            raise InputError(f"the discount must be between 0 and 1, not {self.discount}")

    @property
    def per_edge(self) -> float:
        usual = min(self.discount**_STEPS_PER_EDGE, DEFAULT_DISCOUNT)
        return usual if self.machine_discount is None else self.machine_discount

    def potentials(self, library: Library, task: str | None = None) -> list[float]:
        """For each state of `Runner(library, task)`."""
        return state_values(library, task, discount=self.per_edge, temperature=self.temperature)


def check_shaping(shaping: object) -> None:
    if not isinstance(shaping, Shaping | None):
        raise InputError(f"shaping must be None or a Shaping, such as Shaping(discount=0.99), not {shaping!r}")
