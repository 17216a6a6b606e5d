"""What a trace demands of a machine on each step. Whoever runs a machine on a trace asks here whether it fits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rmlearn.model.counters import Counters
from rmlearn.model.leniency import Leniency
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


class Demands(NamedTuple):
    """Steps count from 1. Before the last, a step that goes on and pays exactly what was logged always fits."""

    steps: int
    outcome: Outcome
    rewards: tuple[float, ...] | None
    leniency: Leniency
    may_end_early: bool
    """The outcome may come before the last step, and the steps after it are then not read."""
    reward_after_end: float | None = None
    """If the reward for ending may be logged as late as the last step, this is what the steps between must show."""
    repeats_removed: bool = False
    empty_steps_removed: bool = False

    def outcome_due(self, step: int, has_ended: bool) -> Outcome:
        return self.outcome if step == self.steps or (has_ended and self.may_end_early) else Outcome.INCOMPLETE

    def unmet(self, step: int, outcome: Outcome, paid: float) -> tuple[Outcome | float, Outcome | float] | None:
        """What was expected and what was found, if a machine may not have this outcome and reward on this step."""
        has_ended, rewards, between = outcome is not Outcome.INCOMPLETE, self.rewards, self.reward_after_end
        if (expected := self.outcome_due(step, has_ended)) is not outcome:
            return expected, outcome
        if not rewards or self.leniency.accepts(rewards[step - 1], paid):
            return None
        if outcome is Outcome.GOAL and self.leniency.shrinking_prize:
            return None
        if has_ended and between is not None and self.leniency.accepts_late(rewards, step, paid, between):
            return None
        return rewards[step - 1], paid

    def removed_after(self, label: Label | None) -> list[Label]:
        """The labels that the file may have left out after this one, or at the start. They must not move a machine."""
        repeated = [label] if self.repeats_removed and label is not None else []
        return [*repeated, frozenset()] if self.empty_steps_removed else repeated

    def removed_along(self, labels: Sequence[Label], counters: Counters) -> Iterator[list[tuple[Label, bool]]]:
        """At the start and after each step: those labels as a machine reads them, and whether they change a counter."""
        for logged, values in ((None, counters.start), *counters.along(labels)):
            steps = (counters.step(values, label) for label in self.removed_after(logged))
            yield [(read, after != values) for read, after in steps]
