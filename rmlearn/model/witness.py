"""A proof by example that a task needs so many states (Myhill and Nerode)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace

MachineClass = Literal["all", "ignores-empty-steps"]
Steps = tuple[Label, ...]


class Observation(NamedTuple):
    """How an episode stood after so many `steps` of a continuation."""

    steps: int
    outcome: Outcome
    rewards: tuple[float, ...] | None = None
    """Those of the whole episode, its prefix included."""


class Experiment(NamedTuple):
    """A prefix and then a continuation were played. Each is given by its place in the witness."""

    prefix: int
    continuation: int
    seen: Observation


@dataclass(frozen=True)
class Witness:
    """Any two `prefixes` are told apart by a continuation, and so lead to different states.

    So a machine of `machine_class` with no calls, counters or chances that fits the experiments has at least `states`:
    one for each prefix, and one for each way in which an experiment ended.
    """

    states: int
    machine_class: MachineClass
    prefixes: tuple[Steps, ...]
    continuations: tuple[Steps, ...]
    experiments: tuple[Experiment, ...]

    def episode(self, experiment: Experiment) -> Trace:
        prefix, continuation, seen = experiment
        labels = self.prefixes[prefix] + self.continuations[continuation][: seen.steps]
        return Trace(labels, seen.outcome, rewards=seen.rewards, labelled=True)
