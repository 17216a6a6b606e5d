"""A budget for work on guards. Questions about formulas can take exponential time, whatever the file's size."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from rmlearn.model.errors import InputError


@dataclass
class GuardBudget:
    """Work is counted in steps of about 0.1 microseconds, so that every computer refuses the same machines."""

    steps: int
    refusal: str

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise InputError(self.refusal)


GUARD_BUDGET: ContextVar[GuardBudget | None] = ContextVar("guard_budget", default=None)


@contextmanager
def limited_work(steps: int, purpose: str) -> Iterator[None]:
    """Within this, guards raise InputError rather than go beyond that many steps."""
    refusal = f"there are too many guards, or they are too intricate, to {purpose} within the limit of {steps:,} steps"
    token = GUARD_BUDGET.set(GuardBudget(steps, refusal))
    try:
        yield
    finally:
        GUARD_BUDGET.reset(token)
