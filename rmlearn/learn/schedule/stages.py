"""What a plan is made of: phases, the stages in each, and the tasks that they work on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Generic, TypeVar

from rmlearn.learn.budget import Clock
from rmlearn.learn.schedule.workers import Job


class Phase(IntEnum):
    """The tasks begin a phase only when none has a stage due in an earlier one."""

    TURN = auto()
    """Short searches, which are all that most tasks need."""
    SECOND_TURN = auto()
    """Every task has had a turn, so most subtasks have machines by now."""
    WIDENING = auto()
    PARTS = auto()
    DIAGNOSIS = auto()
    """Rounds that fail use all the time there is, so faults in the logs are looked for before them."""
    ROUND = auto()
    """Each task does one stage, and the jobs of all of them run side by side."""
    CLOSING = auto()
    """The search is over."""


EVERY_PHASE = frozenset(Phase)
ONLY_TURNS = frozenset([Phase.TURN, Phase.SECOND_TURN, Phase.CLOSING])
NO_SEARCH = frozenset([Phase.CLOSING])


class Task:
    """What the loop needs of a task. Each kind of learner adds what its own stages need."""

    def __init__(self, name: str, clock: Clock) -> None:
        self.name = name
        self.clock = clock
        """The one that the current stage keeps to."""
        self.done: dict[str, set[Hashable]] = {}
        """The stages that have run, by name, each with its occasions."""
        self.was_cut_short = False
        """A stage used up its share of the time."""
        self.found: float | None = None
        """For the log: the value of the last machine that the current stage or job came up with."""
        self.improvements = 0
        """For the log: how often the best machine was replaced."""

    @property
    def bounds(self) -> tuple[int, int | None]:
        """A proved lower bound, and the size of the best machine if there is one. Another thread may ask."""
        return 0, None

    def catch_up(self) -> None:
        """Take note of what the other tasks have found, before the loop asks what is due."""


AnyTask = TypeVar("AnyTask", bound=Task, contravariant=True)


@dataclass(frozen=True)
class Stage(Generic[AnyTask]):
    name: str
    do: Callable[[AnyTask], Sequence[Job] | None]
    """It works here and now, or returns jobs for the workers."""
    when: Sequence[Callable[[AnyTask], object]] = ()
    """All of these must hold. They are asked often, so they are cheap and change nothing."""
    once_per: Callable[[AnyTask], Hashable] = lambda task: task.name
    """Its occasion: it is due again only when this has a new value. Stages of one name share their occasions."""
    shares_time: bool = False
    """It may use any amount of time, so it gets a clock that leaves some to the tasks after it."""

    def only_if(self, *conditions: Callable[[AnyTask], object]) -> Stage[AnyTask]:
        return replace(self, when=[*self.when, *conditions])

    def is_due(self, task: AnyTask) -> bool:
        return self.once_per(task) not in task.done.get(self.name, ()) and all(holds(task) for holds in self.when)


Plan = Mapping[Phase, Sequence[Stage[AnyTask]]]
"""A task always does the first of its stages that is due."""


def only(plan: Plan[AnyTask], phases: Collection[Phase]) -> Plan[AnyTask]:
    """A shorter plan."""
    return {phase: stages for phase, stages in plan.items() if phase in phases}
