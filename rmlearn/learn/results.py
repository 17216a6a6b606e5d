"""What a run returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from rmlearn.analysis.likelihood import Likelihood
from rmlearn.analysis.verify import Mismatch, Tally
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.machines import FitObjective, Machine
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin
from rmlearn.model.witness import MachineClass

Refusal = Literal["no edges", "bloated", "callee", "baseline"]
"""A machine says nothing, spends states on a handful of lines, calls one that is refused, or fails when held out."""


@dataclass(frozen=True)
class Diagnosis:
    """A small machine that fits a task's traces once they are read with these options, and all but the suspects."""

    machine: Machine
    suspects: tuple[Origin, ...]
    noise: float
    fixed_horizon: bool
    ignores_rewards: bool
    size: int
    """With that of any machines that were invented for it."""
    shows_bloat: bool = False
    """The task's own machine spends states on the suspects alone."""


class Finding(NamedTuple):
    """A diagnosis that has yet to be weighed against the task's own machine."""

    diagnosis: Diagnosis
    library: Library
    mismatches: Sequence[Mismatch]
    blames_only_lines: bool
    is_plain: bool
    """Rare but real behaviour can look like a fault, so it takes plain signs to give a task up."""


class Way(NamedTuple):
    """Steps that lead to a reward, or with none to the goal. They hold only what the machine tests."""

    labels: tuple[Label, ...]
    reward: float | None
    is_shortest: bool = True
    """On the labels seen. Where parallel calls leave too many orders to search, it is a recorded way cut short."""


@dataclass(frozen=True)
class TaskResult:
    """`machine` is None if none was found. It fits all `traces` but those `set_aside`, and its `fit` has the proof."""

    machine: Machine | None
    lower_bound: int
    machine_class: MachineClass
    """The class for which the bound holds."""
    traces: int
    memorised: bool = False
    """Machines were found, but none that does more than list the traces."""
    set_aside: tuple[Origin, ...] = ()
    diagnosis: Diagnosis | None = None
    holdout: Tally | None = None
    """How a machine that was learned without some traces did on them, if one was found."""
    likelihood: Likelihood | None = None
    """How likely the outcomes were, if the labels were unreliable. A machine that was refused has one too."""
    invented: tuple[str, ...] = ()
    """The machines that were invented for it. No bound speaks of such a hierarchy."""
    rivals: tuple[Machine, ...] = ()
    """Other machines that fit, and that the search met on its way. They call only machines of the result's library."""
    refusal: Refusal | None = None
    """Why a machine that was found is not kept."""
    ways: tuple[Way, ...] = ()
    """To the goal, and to each other amount that a step earns."""
    is_fully_checked: bool = False
    """Every rival faced the traces. If not, for want of time or work, the verdict is open even without a doubt."""


@dataclass(frozen=True)
class Asking:
    """What a judge was asked in this run, and how many `steps` its answers have."""

    questions: int = 0
    steps: int = 0
    impossible: int = 0
    """The questions whose episodes cannot happen."""
    earlier_answers: int = 0
    unfinished: tuple[str, ...] = ()
    """The tasks that have no machine which survived every question."""


@dataclass(frozen=True)
class FitResult:
    library: Library
    """The verified machines of the solved tasks, and those that were given."""
    tasks: Mapping[str, TaskResult]
    """Callees first, unsolved tasks last. Empty if the time ran out while the traces were being read."""
    objective: FitObjective
    """Where tasks differ in it, this is "size", and each machine's `fit` has its own."""
    timed_out: bool = False
    advice: str = ""
    """Where a task has no machine, the options that may help, in a sentence or two."""
    asking: Asking | None = None

    @property
    def solved(self) -> bool:
        """Whether every task has a machine with an edge, proved minimal or not."""
        return bool(self.tasks) and all(task.machine and task.machine.edges for task in self.tasks.values())

    def covering(self, traces: Mapping[str, Sized]) -> FitResult:
        """Any of these tasks that it lacks is added as unsolved."""
        lacking = {name: TaskResult(None, 0, "all", len(traces[name])) for name in traces if name not in self.tasks}
        return replace(self, tasks={**self.tasks, **lacking})


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `fit`. `result` holds the verified machines found until then."""

    def __init__(self, result: FitResult) -> None:
        super().__init__()
        self.result = result


class JudgeError(InputError):
    """The judge of `fit(ask=...)` failed. `result` holds the verified machines found until then."""

    result: FitResult
