"""The short stages in this process: a machine to start from, quick guesses, and stretches of bound search."""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.curriculum.attempts import proposal, proposer_jobs
from rmlearn.learn.curriculum.inventing import keep_hierarchy
from rmlearn.learn.curriculum.proving import prove
from rmlearn.learn.curriculum.stopping import patience
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.fewer_propositions import propose_with_fewer_propositions
from rmlearn.learn.heuristic.repair import propose_repair
from rmlearn.learn.heuristic.sequences import propose_sequence
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.schedule.workers import Job


def needs_no_rule(task: LabelledTask) -> bool:
    return task.sample.needs_no_rule


def take_no_rule(task: LabelledTask) -> None:
    task.standing.bounds.record(task.standing.widest_scope, task.standing.lower_bound)
    task.take(())


def can_start_warm(task: LabelledTask) -> bool:
    """There is a machine to start from, and all that it calls."""
    earlier = task.hierarchy.given.earlier.get(task.name)
    return earlier is not None and earlier.callees <= task.callees.names


def start_warm(task: LabelledTask) -> None:
    """The user's machine is kept if it still fits, a guess is considered, and one that does not fit is repaired."""
    earlier, budget = task.hierarchy.given.earlier[task.name], Budget(task.clock)
    if not earlier.is_a_guess:
        task.look_past_the_smallest()  # Or else a machine that is merely smaller would take its place.
    if earlier.outline is not None and keep_hierarchy(task, earlier.outline):
        task.kept = task.standing.invention
        task.hopes.expect_no_better(tuning.TURN)
        return
    if not earlier.rules:
        return
    start = task.start = as_candidate(earlier.rules, task.sample.propositions)
    scope = task.callees.scope_of(start)
    if not task.standing.main_scope.ignores_empty_steps:  # The new traces show that they matter after all.
        scope = scope.with_empty_steps()
    problem = task.callees.problem(scope)
    if earlier.is_a_guess and problem.tolerates(start, budget):
        if task.consider(start):
            task.hopes.expect_no_better(tuning.WORK_FOR_THE_PROOF_OF_A_GUESS)
    elif problem.fits(start, budget):
        task.kept = start
        if task.is_better(start) and task.take(start, is_given=True):
            task.hopes.expect_no_better(tuning.TURN)
    else:
        task.consider(start if task.sample.max_wrong_traces else None)
        task.consider(proposal(task, propose_repair, problem, tuning.WORK_FOR_A_REPAIR, start))


def guess_with_fewer_propositions(task: LabelledTask) -> None:
    problem, work = task.callees.problem(task.standing.main_scope), tuning.WORK_WITH_FEWER_PROPOSITIONS
    if task.consider(proposal(task, propose_with_fewer_propositions, problem, work)):
        task.hopes.expect_no_better(tuning.WORK_TO_RULE_OUT_IDLE_PROPOSITIONS)


def guess_a_sequence(task: LabelledTask) -> None:
    work = tuning.WORK_FOR_A_NOISY_SEQUENCE if task.sample.max_wrong_traces else tuning.WORK_FOR_A_SEQUENCE
    task.consider(proposal(task, propose_sequence, task.callees.problem(task.standing.main_scope), work))


def pick_the_noise(task: LabelledTask) -> list[Job]:
    """A bound search can afford to set only a few traces aside, so short attempts pick them."""
    prove(task, task.standing.main_scope, tuning.WORK_BEFORE_WORKERS)
    return [] if task.standing.is_exhausted(task.standing.main_scope) else proposer_jobs(task, proposers.AGAINST_NOISE)


def take_a_turn(task: LabelledTask) -> None:
    work = tuning.TURN
    while work > 0 and patience(task) > 0:
        work -= prove(task, task.standing.main_scope, min(work, patience(task)))
