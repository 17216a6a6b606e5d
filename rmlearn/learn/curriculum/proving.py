"""A task's bound searches, one for each scope: here and now, or as jobs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.exact.cubes import Cube
from rmlearn.learn.exact.splits import Progress
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.workers import Job


class Stretch(NamedTuple):
    """The jobs of one bound search in one round."""

    jobs: list[Job]
    result: Callable[[], Prover | None]
    """The search as they leave it, or None until all that are needed have ended."""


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


def whole_job(task: LabelledTask, scope: Scope, work: float, reserve: float = 0, is_local: bool = False) -> Stretch:
    """A solver cannot travel, so anywhere but in this process the current bound is started afresh."""
    prover = prover_of(task, scope)
    if not is_local:
        prover.search.release_solver()
    search = partial(prover.run, task.standing.limit, work, reserve, keeps_solver=is_local)
    job = Job("bound search", search, lambda result: _merge(task, scope, result or prover, result is None), is_local)
    return Stretch([job], lambda: job.result)


def cube_jobs(task: LabelledTask, scope: Scope, work: float, skips_ahead: bool = False) -> Stretch | None:
    """None if the bound is not worth splitting. The first cube with a machine calls off all after it."""
    prover, jobs = prover_of(task, scope), dict[Cube, Job]()

    def needed() -> dict[Cube, Progress | None]:
        results: dict[Cube, Progress | None] = {}
        for cube, job in jobs.items():
            results[cube] = job.result
            if job.result is not None and job.result.found is not None:
                break
        return results

    @cache
    def advanced() -> Prover:
        return prover.after({cube: result for cube, result in needed().items() if result is not None})

    def merge(cube: Cube, _: Progress | None) -> None:
        if cube == next(reversed(needed())):
            _merge(task, scope, advanced(), None in needed().values())

    for cube, search in prover.cubes(task.standing.limit, work, skips_ahead).items():
        name = "cube " + "".join("01"[holds] for holds in cube)
        jobs[cube] = Job(name, search, partial(merge, cube), needless_if=[partial(lambda c: c not in needed(), cube)])
    return Stretch(list(jobs.values()), lambda: None if None in needed().values() else advanced()) if jobs else None


def _merge(task: LabelledTask, scope: Scope, prover: Prover, has_lost_a_job: bool) -> None:
    if task.callees.still_holds(task.provers[scope].search.problem):
        # A job that keeps killing workers most likely does so for want of memory.
        prover.is_too_large |= has_lost_a_job and not task.clock.has_stopped()
        _absorb(task, scope, prover)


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
