"""Running a machine beside an agent, one label at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar, overload

from rmlearn.analysis.onward import guide_to
from rmlearn.analysis.outlooks import Outlook, state_outlooks
from rmlearn.model import chances, running
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError
from rmlearn.model.flat import StepResult, numbered_step, place_after
from rmlearn.model.library import Library
from rmlearn.model.stacks import Stack
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import Outcome, Trace

__all__ = ["Runner", "StepResult"]

_Step = TypeVar("_Step", bound=Step)


class Runner:
    """Runs a task, by default the root. Its states, calls in progress included, are `range(n_states)`.

    They are those of the flat form. If that is too large, `n_states` is vast and some numbers go unused.
    Any `counters` are not part of the state's number. Recorded `traces` of the task give each state its outlook.
    """

    def __init__(self, library: Library, task: str | None = None, *, traces: Iterable[Trace] | None = None) -> None:
        self._states = numbered_states(library, task)
        self._library, self.task = library, library.task(task)
        self.outlooks = None if traces is None else state_outlooks(library, traces, self.task)
        """By number, for the states that the traces got to."""
        self._guide = guide_to(library, self.task)
        self._labeller, self._params = Labeller.of(library, self.task), dict[str, str]()
        self._counters, self._values = self._labeller.counters, self._labeller.counters.start
        self._move = self._start = running.Move(running.start(library, self.task), 0.0, Outcome.INCOMPLETE)

    @property
    def n_states(self) -> int:
        return self._states.n_states

    @property
    def state(self) -> int:
        return self._states.number_of(place_after(self._move))

    @property
    def counters(self) -> dict[str, int]:
        """What each holds now."""
        return self._counters.named(self._values)

    @property
    def stack(self) -> Stack:
        return self._move.stack

    @property
    def outcome(self) -> Outcome:
        return self._move.outcome

    @property
    def outlook(self) -> Outlook:
        """How the recorded episodes fared from the current state on."""
        if self.outlooks is None:
            raise InputError("an outlook comes from recorded episodes: give them as Runner(library, traces=...)")
        return self.outlooks.get(self.state, Outlook())

    def chances(self, label: Step) -> dict[Outcome, float]:
        """Of each outcome that this step could have now."""
        if self.outcome is not Outcome.INCOMPLETE:
            return {self.outcome: 1.0}
        read, _ = self._counters.step(self._values, self._labeller.label(label, self._params))
        return chances.chances(self._library, self.stack, read)

    def reset(self, params: Mapping[str, object] | None = None) -> int:
        """Start an episode, with the objects that its parameters name. Returns the initial state, 0."""
        self._params, self._move = self._labeller.checked_params(params), self._start
        self._values = self._counters.start
        return self.state

    def step(self, label: Step, outcome: str | None = None) -> StepResult:
        """Read the propositions and facts that are true now, and any readings. What no guard tests is ignored.

        Where the step's `outcome` is left to chance, give the one that came about. Otherwise the episode goes on if it
        can, and else ends in the likelier way.
        """
        if self.outcome is not Outcome.INCOMPLETE:
            raise RuntimeError(f"the episode has ended as a {self.outcome}: call reset() before the next step")
        read, self._values = self._counters.step(self._values, self._labeller.label(label, self._params))
        self._move = chances.step(self._library, self.stack, read, Outcome.parse(outcome) if outcome else None)
        return StepResult(self.state, self._move.reward, self.outcome)

    @overload
    def onward(self, labels: None = None) -> list[Label]: ...
    @overload
    def onward(self, labels: Iterable[_Step]) -> list[_Step]: ...
    def onward(self, labels: Iterable[_Step] | None = None) -> list[_Step] | list[Label]:
        """Those of the steps that would lead nearer the goal now, or with no goal in reach, towards a reward.

        They are given as to `step`. By default they are the least labels that the guards ask for.
        """
        if isinstance(labels, str):
            raise InputError(f"labels are a list of steps, not the text {labels!r}")
        if self.outcome is not Outcome.INCOMPLETE:
            return []
        if labels is None:
            return self._guide.onward(self.stack, self._values, self._guide.usual_labels)
        steps = [(step, self._labeller.label(step, self._params)) for step in labels]
        found = set(self._guide.onward(self.stack, self._values, [label for _, label in steps]))
        return [step for step, label in steps if label in found]

    def transition(self, state: int, label: Step, counters: Mapping[str, int] | None = None) -> StepResult:
        """What `step` would give in that state, for counterfactual updates. A final state stays, and pays nothing.

        By default the counters hold what they do now.
        """
        values = self._values if counters is None else self._counters.values_from(counters)
        read, _ = self._counters.step(values, self._labeller.label(label, self._params))
        return numbered_step(self._library, self._states, state, read)
