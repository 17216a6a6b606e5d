"""Attempts of proposers: here and now, or as jobs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cache, partial

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.proposers import Use
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.proposer import Proposer, Request, best_proposal
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.memorising import typical_support
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.schedule.workers import Job


def proposal(
    task: LabelledTask, proposer: Proposer, problem: Problem, work: float, start: Candidate = ()
) -> Candidate | None:
    standing = task.standing
    request = Request(problem, standing.aim.objective, standing.limit, start, task.request.seed)
    return best_proposal(proposer, request, work, task.clock)


def proposer_jobs(task: LabelledTask, uses: Iterable[Use], growth: float = 1) -> list[Job]:
    """Work that is too much for one attempt is split among several."""
    jobs: list[Job] = []
    for use in (use for use in uses if all(holds(task) for holds in use.when)):
        work = use.work * growth
        attempts = 1 if use.is_one_attempt else math.ceil(work / tuning.LONGEST_ATTEMPT)
        needless_if = [has_convinced(job, task) for job in jobs if use.is_fallback]
        for _ in range(min(attempts, tuning.MOST_ATTEMPTS_PER_ROUND)):
            jobs.append(_attempt(task, use, work / attempts))
            jobs[-1].needless_if += needless_if
    return jobs


def has_convinced(job: Job, task: LabelledTask) -> Callable[[], bool]:
    """Whether the job has ended with a machine whose edges each serve more than a few traces."""
    problem = task.callees.problem(task.standing.widest_scope)
    is_convincing = cache(lambda found: typical_support(found, problem) >= tuning.TRACES_PER_RULE)
    return lambda: job.result is not None and is_convincing(job.result)


def _attempt(task: LabelledTask, use: Use, work: float) -> Job:
    standing, scope, rank_before = task.standing, use.scope(task), task.standing.best_rank
    problem, start = task.callees.problem(scope), (standing.best or task.start) if use.from_best else ()
    start = start if calls(start) <= scope.callees else ()
    number = task.attempts[use.proposer]
    request = Request(problem, standing.aim.objective, standing.limit, start, task.request.seed, number)
    task.attempts[use.proposer] += 1

    def merge(candidate: Candidate | None) -> None:
        if task.callees.still_holds(problem) and task.consider(candidate):
            task.hopes.failed_attempts = 0
        elif task.rounds and standing.best_rank == rank_before:  # One that ran beside a gain could not build on it.
            task.hopes.failed_attempts += 1

    return Job(use.name, partial(best_proposal, use.proposer, request, work, task.clock), merge)
