"""Ever longer stretches of bound searches and proposers, side by side in the workers.

The jobs depend on the results so far, and never on the number of cores.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from rmlearn.learn import tuning
from rmlearn.learn.curriculum import counting, proposers
from rmlearn.learn.curriculum.attempts import proposer_jobs
from rmlearn.learn.curriculum.conditions import has_a_time_limit, is_a_table, with_all_callees, with_empty_steps
from rmlearn.learn.curriculum.describing import leaves_something_out
from rmlearn.learn.curriculum.proving import Stretch, can_raise_bound, cube_jobs, whole_job
from rmlearn.learn.curriculum.stopping import is_open, patience, patience_for_a_long_proof, wants_proposals
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.workers import Job


def next_round(task: LabelledTask) -> list[Job]:
    uses = proposers.FOR_A_TABLE if is_a_table(task) else proposers.IN_ROUNDS
    jobs = proposer_jobs(task, uses, _growth(task)) if wants_proposals(task) else []
    task.hopes.failed_attempts += wants_proposals(task) and not jobs  # No proposer suits the task any more.
    return _beside_the_bound_searches(
        task, counting.among(jobs, task) if task.rounds else jobs, is_enough=lambda _: True
    )


def describing_round(task: LabelledTask) -> list[Job]:
    """For a task with no machine. The smallest one ends the round only if it is in no doubt."""
    task.look_past_the_smallest()
    jobs = counting.among(proposer_jobs(task, proposers.FOR_A_DESCRIPTION), task)
    return _beside_the_bound_searches(
        task, jobs, lambda prover: prover.found is not None and not leaves_something_out(task, prover.found)
    )


def _beside_the_bound_searches(task: LabelledTask, jobs: list[Job], is_enough: Callable[[Prover], bool]) -> list[Job]:
    """The other jobs are called off if the main one ends with a proof that `is_enough`."""
    work, limit = tuning.FIRST_ROUND * _growth(task), task.standing.limit
    if patience(task) > 0:
        if task.rounds > 0 and (task.standing.best is None or has_a_time_limit(task)):
            for scope, share in _wider_scopes(task).items():
                jobs += (cube_jobs(task, scope, work * share) or whole_job(task, scope, work * share)).jobs
        main = _main_search(task, work)
        ends_the_round = cache(lambda prover: prover.has_reached(limit) and is_enough(prover))
        for job in jobs:
            job.needless_if.append(lambda: (prover := main.result()) is not None and ends_the_round(prover))
        # Cubes are short, so they fill the gaps between the other jobs, unless they may well make those needless.
        goes_first = len(main.jobs) == 1 or _is_the_last_stretch(task)
        jobs = main.jobs + jobs if goes_first else jobs + main.jobs
    task.rounds += 1
    return jobs


def _main_search(task: LabelledTask, work: float) -> Stretch:
    scope, work = task.standing.main_scope, min(work, patience(task))
    # The first task's bound search stays in this process, and so keeps its solver from round to round.
    is_local = task is next(filter(is_open, task.peers))
    if task.rounds == 0:
        # The first attempt of a proposer often finds the very machine that the next bound would look for.
        return whole_job(task, scope, work, work * tuning.RESERVE_FOR_A_BOUND, is_local)
    if _is_the_last_stretch(task):
        cubes = cube_jobs(task, scope, max(work, patience_for_a_long_proof(task)), skips_ahead=True)
    else:
        cubes = cube_jobs(task, scope, work) if patience(task) >= tuning.WORK_WORTH_SPLITTING else None
    return cubes or whole_job(task, scope, work, is_local=is_local)


def _is_the_last_stretch(task: LabelledTask) -> bool:
    """The proof is expected to end, so it is done in one round, and with no stop at the bounds on the way."""
    return 0 < patience_for_a_long_proof(task) <= patience(task)


def _growth(task: LabelledTask) -> float:
    return math.pow(tuning.ROUND_GROWTH, min(task.rounds, tuning.MOST_ROUNDS_THAT_GROW))


def _wider_scopes(task: LabelledTask) -> dict[Scope, float]:
    """Those that drop a guess and are still open, with their share of the main search's work."""
    main, share = task.standing.main_scope, tuning.WIDER_SCOPE_SHARE
    shares = {task.standing.widest_scope: share**2, with_all_callees(task): share, with_empty_steps(task): share}
    return {scope: shares[scope] for scope in reversed(shares) if scope != main and can_raise_bound(task, scope)}
