"""What a run returns, once every machine has been replayed on the raw traces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal, NamedTuple

from rmlearn.analysis.likelihood import Likelihood
from rmlearn.analysis.verify import Tally, verify
from rmlearn.learn.invention.judging import parts_of
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.learn.schedule.keeping import keep_earlier_machines
from rmlearn.model.errors import InputError, InternalError
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import FitObjective, Machine, MachineClass
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin

Refusal = Literal["no edges", "bloated", "callee"]
"""A machine says nothing, spends states on a handful of lines, or calls one that does."""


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


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `fit`. `result` holds the verified machines found until then."""

    def __init__(self, result: FitResult) -> None:
        super().__init__()
        self.result = result


class JudgeError(InputError):
    """The judge of `fit(ask=...)` failed. `result` holds the verified machines found until then."""

    result: FitResult


def verified_result(curriculum: Curriculum) -> FitResult:
    machines, tasks = curriculum.hierarchy.machines(), curriculum.tasks
    keep_earlier_machines(curriculum, machines)
    checked = Library(machines)
    solved = [name for name in checked.starts if name in tasks]
    results = {}
    for name in solved:
        data, fit = tasks[name].data, machines[name].fit
        assert fit is not None
        mismatches = verify(checked, data.traces, default_task=name, **asdict(data.leniency)).mismatches
        if len(mismatches) > fit.set_aside:
            raise InternalError(f"the machine learned for {name!r} fails verification: {mismatches[0]}")
        # A reward may turn out to be within the tolerance of a trace that the search had given up.
        value = fit.value - tasks[name].claimed.price * (fit.set_aside - len(mismatches))
        if value < fit.lower_bound:
            raise InternalError(f"the lower bound for {name!r} is {fit.lower_bound}, but a machine of {value} fits")
        machines[name] = replace(machines[name], fit=replace(fit, value=value, set_aside=len(mismatches)))
        origins = tuple(mismatch.origin for mismatch in mismatches if mismatch.origin)
        claim, parts = (fit.lower_bound, fit.machine_class), () if fit.lower_bound else tuple(parts_of(checked, name))
        results[name] = TaskResult(machines[name], *claim, len(data.traces), set_aside=origins, invented=parts)
        results[name] = replace(results[name], rivals=curriculum.hierarchy.rivals(name))
    for name, state in tasks.items():
        if name not in results:
            traces, machine_class = len(state.data.traces), state.main_scope.machine_class
            lower_bound = state.reported_bound(state.lower_bound)
            results[name] = TaskResult(None, lower_bound, machine_class, traces, state.memorised)
    propositions = set(curriculum.given.library.propositions).union(*(tasks[n].sample.propositions for n in solved))
    library = Library(machines, on_top(solved, machines), tuple(propositions))
    objectives = {state.claimed.name for state in tasks.values()}
    return FitResult(library, results, objectives.pop() if len(objectives) == 1 else "size")
