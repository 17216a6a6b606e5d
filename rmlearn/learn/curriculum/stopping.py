"""When a task has had enough. These only answer, and change nothing."""

from __future__ import annotations

import math

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.proving import can_raise_bound
from rmlearn.learn.curriculum.task import LabelledTask


def is_open(task: LabelledTask) -> bool:
    if task.hopes.is_over:
        return False
    # Starting the workers is not worth it just to doubt a machine that the turns have found and left.
    is_large = task.standing.best_rank.size > tuning.LARGEST_SIZE_FOR_SHORT_ATTEMPTS
    may_propose = task.rounds > 0 or not task.standing.is_solved or (is_large and task.sample.max_wrong_traces > 0)
    return patience(task) > 0 or (may_propose and wants_proposals(task))


def wants_proposals(task: LabelledTask) -> bool:
    standing, hopes = task.standing, task.hopes
    most_failures = tuning.FAILED_ATTEMPTS_WITHOUT_A_MACHINE if standing.best is None else 1
    has_hope = hopes.for_a_proposal and hopes.for_a_smaller_machine and hopes.failed_attempts < most_failures
    is_wanted = task.request.uses_all_the_time or (has_hope and not _is_outdone(task))
    return is_wanted and not standing.is_exhausted(standing.main_scope)


def patience(task: LabelledTask) -> float:
    """The work that the main bound search may still spend without moving a bound."""
    standing, hopes = task.standing, task.hopes
    if not can_raise_bound(task, standing.main_scope):
        return 0
    if task.request.uses_all_the_time:
        return math.inf
    prover = task.provers.get(standing.main_scope)
    if not hopes.for_a_smaller_machine:
        if standing.main_scope.callees and (not prover or prover.spent < 2 * tuning.TURN):
            return tuning.TURN  # A machine with calls may be the shorter description too, so it keeps both its turns.
        if not standing.may_be_proved:
            return 0
    if prover is None:
        return math.inf
    if hopes.work_for_the_proof < math.inf:
        return hopes.work_for_the_proof - prover.spent
    if _is_outdone(task):
        return 0
    if standing.best is None:
        return tuning.PATIENCE_WITHOUT_A_MACHINE - prover.idle
    if standing.best_rank.errors > tuning.MOST_ERRORS_FOR_A_LONG_PROOF:
        return task.spare_work / 2 - prover.spent
    is_plain = prover.search.problem.every_rule_has_a_literal
    step = standing.aim.step_between_plain_machines if is_plain else 1
    further_bounds = (standing.limit - standing.lower_bound - 1) // step
    cost = tuning.COST_OF_NEXT_BOUND if is_plain else tuning.COST_OF_NEXT_BOUND_WITH_CHOICES
    within_reach = tuning.PATIENCE_FOR_THE_LAST_BOUND * math.pow(cost, -further_bounds)
    in_any_case = task.spare_work / 2 if hopes.for_a_smaller_machine else tuning.PATIENCE_FOR_A_FAR_PROOF
    return max(in_any_case - prover.idle, within_reach - prover.idle, patience_for_a_long_proof(task))


def patience_for_a_long_proof(task: LabelledTask) -> float:
    """The same, for a proof that all cores can share and whose end is in sight. It is 0 for any other.

    A proof would only put the flat machine in the place of a hierarchy that is better, which is not worth a long wait.
    """
    standing, prover = task.standing, task.provers.get(task.standing.main_scope)
    if prover is None or not prover.can_split or standing.invention or not standing.may_be_proved:
        return 0
    if (work := prover.forecast(standing.limit)) > tuning.LONGEST_PROOF:
        return 0
    unproved = sum(not peer.standing.is_exhausted(peer.standing.main_scope) for peer in task.peers)
    share = tuning.LONGEST_PROOF / max(1, unproved)
    return max(0, share * tuning.ROOM_FOR_A_CUBE - prover.idle) if work <= share else 0


def _is_outdone(task: LabelledTask) -> bool:
    """There is a hierarchy, and no other machine that could be proved minimal."""
    return task.standing.invention is not None and task.standing.limit > tuning.LARGEST_SIZE_IN_REACH_OF_A_PROOF
