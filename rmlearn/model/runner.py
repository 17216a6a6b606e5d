"""Running a machine beside an agent, one label at a time."""

from __future__ import annotations

from typing import NamedTuple

from rmlearn.model import running
from rmlearn.model.flattening import place_after, unfold
from rmlearn.model.library import Library
from rmlearn.model.traces import Outcome, Step, as_label


class StepResult(NamedTuple):
    state: int
    reward: float
    outcome: Outcome

    @property
    def done(self) -> bool:
        return self.outcome is not Outcome.INCOMPLETE


class Runner:
    """Runs a task, by default the root. Its states, calls in progress included, are `range(n_states)`."""

    def __init__(self, library: Library, task: str | None = None) -> None:
        self._library, self.task = library, library.task(task)
        self._numbers = {place: number for number, place in enumerate(unfold(library, self.task))}
        self.n_states = len(self._numbers)
        self.reset()

    def reset(self) -> int:
        """Start an episode. Returns the initial state, 0."""
        self.stack = running.start(self._library, self.task)
        self.state, self.outcome = 0, Outcome.INCOMPLETE
        return self.state

    def step(self, label: Step) -> StepResult:
        """Read the propositions that are true now. Those that the machine does not test are ignored."""
        if self.outcome is not Outcome.INCOMPLETE:
            raise RuntimeError(f"the episode has ended as a {self.outcome}: call reset() before the next step")
        move = running.step(self._library, self.stack, as_label(label))
        self.stack, self.state, self.outcome = move.stack, self._numbers[place_after(move)], move.outcome
        return StepResult(self.state, move.reward, self.outcome)
