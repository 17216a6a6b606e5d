"""A task's bound searches, one for each scope: here and now, or as jobs."""

from __future__ import annotations

from functools import partial

from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.workers import Job


def can_raise_bound(task: LabelledTask, scope: Scope) -> bool:
    return not task.standing.is_exhausted(scope) and not (scope in task.provers and task.provers[scope].is_too_large)


def prover_of(task: LabelledTask, scope: Scope) -> Prover:
    """The scope's own, told of all that has been proved elsewhere."""
    if scope not in task.provers:
        task.provers[scope] = Prover(task.callees.problem(scope), task.standing.aim.objective.provable, task.clock)
    search = task.provers[scope].search
    search.lower_bound = max(search.lower_bound, task.standing.bounds.lower_bound(scope))
    return task.provers[scope]


def prove(task: LabelledTask, scope: Scope, work: float, reserve: float = 0) -> int:
    """Returns the work spent."""
    prover = prover_of(task, scope)
    before = prover.spent
    _absorb(task, scope, prover.run(task.standing.limit, work, reserve))
    task.clock.check()
    return prover.spent - before


def prover_job(task: LabelledTask, scope: Scope, work: float, reserve: float = 0, is_local: bool = False) -> Job:
    """A solver cannot travel, so anywhere but in this process the current bound is started afresh."""
    prover = prover_of(task, scope)

    def merge(result: Prover | None) -> None:
        if task.callees.still_holds(prover.search.problem):
            if result is None and not task.clock.has_stopped():
                prover.is_too_large = True  # It keeps killing workers, most likely for want of memory.
            _absorb(task, scope, result or prover)

    if not is_local:
        prover.search.release_solver()
    search = partial(prover.run, task.standing.limit, work, reserve, keeps_solver=is_local)
    return Job("bound search", search, merge, is_local)


def _absorb(task: LabelledTask, scope: Scope, prover: Prover) -> None:
    """Take in what a bound search has found and proved. One that ran elsewhere comes back as a copy."""
    prover.search.problem, prover.search.budget.clock = task.provers[scope].search.problem, task.clock
    task.provers[scope] = prover
    task.standing.bounds.record(scope, prover.search.lower_bound)
    found, prover.found = prover.found, None
    if found is not None:
        task.standing.note(found)
        if task.is_better(found):
            task.take(found)
