"""Stretches of search as jobs for the workers. What a job returns depends on neither where nor when it runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cache, partial

from rmlearn.learn import tuning
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.proposer import Proposer, Request, best_proposal
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.memorising import typical_support
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.proposers import Use
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job


def proposer_jobs(state: TaskState, uses: Iterable[Use], start: Candidate = (), growth: float = 1) -> list[Job]:
    """Work that is too much for one attempt is split among several."""
    jobs: list[Job] = []
    for use in (use for use in uses if state.meets(use.when)):
        work = use.work * growth
        attempts = 1 if use.is_one_attempt else math.ceil(work / tuning.LONGEST_ATTEMPT)
        needless_if = [_has_convinced(job, state) for job in jobs if use.is_fallback]
        for _ in range(min(attempts, tuning.MOST_ATTEMPTS_PER_ROUND)):
            jobs.append(_attempt(state, use, start, work / attempts))
            jobs[-1].needless_if += needless_if
    return jobs


def _has_convinced(job: Job, state: TaskState) -> Callable[[], bool]:
    """Whether the job has ended with a machine whose edges each serve more than a few traces."""
    problem = state.callees.problem(state.widest_scope)
    is_convincing = cache(lambda found: typical_support(found, problem) >= tuning.TRACES_PER_RULE)
    return lambda: job.result is not None and is_convincing(job.result)


def _attempt(state: TaskState, use: Use, start: Candidate, work: float) -> Job:
    scope, settings, rank_before = use.scope(state), state.settings, state.best_rank
    problem, start = state.callees.problem(scope), (state.best or start) if use.from_best else ()
    start = start if calls(start) <= scope.callees else ()
    request = Request(problem, state.objective, state.limit, start, settings.seed, state.attempts[use.proposer])
    state.attempts[use.proposer] += 1

    def merge(candidate: Candidate | None) -> None:
        if state.callees.still_holds(problem) and state.consider(candidate):
            state.failed_attempts = 0
        elif (
            state.rounds and state.best_rank == rank_before
        ):  # An attempt that ran beside a gain could not build on it.
            state.failed_attempts += 1

    return Job("attempt", partial(best_proposal, use.proposer, request, work, settings.clock), merge)


def prover_job(state: TaskState, scope: Scope, work: float, reserve: float = 0, is_local: bool = False) -> Job:
    """A solver cannot travel, so anywhere but in this process the current bound is started afresh."""
    prover = state.prover(scope)

    def merge(result: Prover | None) -> None:
        if state.provers.get(scope) is prover:  # Otherwise a callee has changed meanwhile.
            if result is None and not state.settings.clock.has_stopped():
                prover.is_too_large = True  # It keeps killing workers, most likely for want of memory.
            state.absorb(scope, result or prover)

    if not is_local:
        prover.search.release_solver()
    return Job("bound search", partial(prover.run, state.limit, work, reserve, keeps_solver=is_local), merge, is_local)


def proposal(state: TaskState, proposer: Proposer, problem: Problem, start: Candidate, work: float) -> Candidate | None:
    """One attempt, here and now."""
    request = Request(problem, state.objective, state.limit, start, state.settings.seed)
    return best_proposal(proposer, request, work, state.settings.clock)
