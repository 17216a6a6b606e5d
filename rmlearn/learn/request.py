"""What a run was asked to do, once its options are checked and its traces sorted into tasks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rmlearn.learn.budget import Clock
from rmlearn.learn.schedule.loop import Schedule, Status
from rmlearn.learn.schedule.stages import EVERY_PHASE, AnyTask, Phase, Plan, only
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.library import Library
from rmlearn.model.machines import ObjectiveName
from rmlearn.model.traces import Trace


@dataclass(frozen=True)
class Request:
    """The options mean what `fit` says."""

    tasks: Mapping[str, Sequence[Trace]]
    leniency: Leniency = STRICT
    clock: Clock = field(default_factory=Clock)
    seed: int = 0
    fatal: Sequence[str] = ()
    minimize: ObjectiveName | None = None
    flat: bool = False
    library: Library | None = None
    start: Library | None = None
    holdout: float = 0
    diagnose: bool = False
    uses_all_the_time: bool = False
    workers: Workers = field(default_factory=lambda: Workers(1, None))
    defined: Collection[str] = ()
    """The propositions that a search defined, of which the user knows nothing."""
    unreadable: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For each task, the definitions whose parameters or readings its traces lack."""
    insists: bool = False
    """The user gave `--noise`, if only as 0, so a machine is written even if it spends states on a few lines."""
    start_is_a_guess: bool = False
    """The machines to start from are that search's, so they need not be kept."""
    phases: Collection[Phase] = EVERY_PHASE
    """Of the plan. A loop that refits often leaves some out."""
    status: Status = field(default_factory=Status)
    chance: bool = False
    purpose: str = "fit"
    """For the log, which has the runs for a holdout or a diagnosis too."""

    def follow(self, plan: Plan[AnyTask], tasks: Sequence[AnyTask]) -> bool:
        """Returns whether the search ended before the clock stopped."""
        return Schedule(only(plan, self.phases), tasks, self.clock, self.workers, self.status, self.purpose).run()
