"""The one loop of the learner: if a stage is due, do it. `learn/plans.py` has the plans that it follows."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple

from rmlearn.learn.budget import Clock, Cost, Stopped, measured
from rmlearn.learn.schedule.stages import AnyTask, Phase, Plan, Stage, Task
from rmlearn.learn.schedule.workers import Job, Workers
from rmlearn.model.notation import printable

_log = logging.getLogger("rmlearn")


class Progress(NamedTuple):
    """The task being worked on, and the bounds on its size or states. `size` is None until a machine fits."""

    task: str
    lower_bound: int
    size: int | None
    solved: int
    tasks: int


class Status:
    """Where the loop is, for another thread to read."""

    at: tuple[Task, Sequence[Task]] | None = None

    @property
    def progress(self) -> Progress | None:
        if self.at is None:
            return None
        task, tasks = self.at
        return Progress(task.name, *task.bounds, sum(each.bounds[1] is not None for each in tasks), len(tasks))


class _Handed(NamedTuple):
    task: Task
    stage: str
    job: Job


@dataclass(frozen=True)
class Schedule(Generic[AnyTask]):
    plan: Plan[AnyTask]
    tasks: Sequence[AnyTask]
    """Easiest first."""
    clock: Clock
    workers: Workers
    status: Status
    purpose: str
    """For the log, which has the runs for a holdout or a diagnosis too."""

    def run(self) -> bool:
        """Until nothing is due, or the clock stops. Returns whether the search had ended by then."""
        phase = None
        with suppress(Stopped):
            while True:
                for phase in sorted(self.plan):
                    if self._sweep(phase):
                        break  # What one task has found may give any other something to do in an earlier phase.
                else:
                    return True
        return phase is Phase.CLOSING

    def _sweep(self, phase: Phase) -> bool:
        """Each task in turn does all that is due, up to this phase. Returns whether anything was."""
        was_due, for_the_round = False, list[_Handed]()
        for task in self.tasks:
            while due := self._first_due(task, phase):
                was_due, jobs = True, self._do(due[1], task)
                if due[0] is Phase.ROUND:
                    for_the_round += jobs
                    break
                self._run(jobs, task.clock)
                task.was_cut_short |= task.clock.has_stopped()
        self._run(for_the_round, self.clock)
        return was_due

    def _first_due(self, task: AnyTask, last: Phase) -> tuple[Phase, Stage[AnyTask]] | None:
        self.clock.check()
        task.clock = self.clock
        task.catch_up()
        stages = ((phase, stage) for phase in sorted(self.plan) if phase <= last for stage in self.plan[phase])
        return next(((phase, stage) for phase, stage in stages if stage.is_due(task)), None)

    def _do(self, stage: Stage[AnyTask], task: AnyTask) -> list[_Handed]:
        if stage.shares_time:
            # Twice an equal share, less for the last tasks: most need less, and leave the rest to the others.
            task.clock = self.clock.part(2 / (1 + sum(map(stage.is_due, self.tasks))))
        self.status.at = task, self.tasks
        task.done.setdefault(stage.name, set()).add(stage.once_per(task))
        task.found, improvements = None, task.improvements
        jobs, cost = measured(partial(stage.do, task))
        if not jobs:
            self._note(task, stage.name, None, cost, task.improvements > improvements)
        return [_Handed(task, stage.name, job) for job in jobs or ()]

    def _run(self, handed: Sequence[_Handed], clock: Clock) -> None:
        """Results are merged in the order of the jobs, so timing changes nothing."""
        if not handed:
            return
        self.status.at = handed[0].task, self.tasks
        self.workers.run([each.job for each in handed], clock)
        for task, stage, job in handed:
            task.found, improvements = None, task.improvements
            if not job.is_needless():
                job.merge(job.result)
                self._note(task, stage, job.name, job.cost, task.improvements > improvements)

    def _note(self, task: Task, stage: str, proposer: str | None, cost: Cost, became_best: bool) -> None:
        facts = {"purpose": self.purpose, "stage": stage, "task": task.name, "proposer": proposer}
        extra = {**facts, **cost._asdict(), "value": task.found, "became_best": became_best}
        found = "nothing new" if task.found is None else f"found {task.found:g}" + ", the best so far" * became_best
        doing = stage if proposer is None else f"{stage}, {proposer}"
        line = "%s  %s: %s: %.2f s, %s, lower bound %d"
        _log.info(line, self.purpose, printable(task.name), doing, cost.seconds, found, task.bounds[0], extra=extra)
