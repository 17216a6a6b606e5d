"""When a task has had enough. These only answer, and change nothing."""

from __future__ import annotations

import math

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE
from rmlearn.learn.schedule.task_state import TaskState

_ALL_TURNS = tuning.TURNS_BEFORE_ROUNDS * tuning.TURN


def is_open(state: TaskState) -> bool:
    # Starting the workers is not worth it just to doubt a machine that the turns have found and left.
    is_doubtful = bool(state.sample.max_wrong_traces) and state.best_rank.size > tuning.LARGEST_SIZE_FOR_SHORT_ATTEMPTS
    may_propose = state.rounds > 0 or not state.is_solved or is_doubtful
    return patience(state) > 0 or (may_propose and wants_proposals(state))


def wants_proposals(state: TaskState) -> bool:
    most_failures = tuning.FAILED_ATTEMPTS_WITHOUT_A_MACHINE if state.best is None else 1
    has_hope = state.failed_attempts < most_failures and state.work_for_the_proof is None and not _is_outdone(state)
    has_hope &= not state.is_described
    return (has_hope or state.settings.uses_all_the_time) and not state.is_settled(state.main_scope)


def patience(state: TaskState) -> float:
    """The work that the main bound search may still spend without moving a bound."""
    if not state.can_raise_bound(state.main_scope):
        return 0
    if state.settings.uses_all_the_time:
        return math.inf
    prover = state.provers.get(state.main_scope)
    if state.objective == DESCRIPTION and state.main_scope.callees and (not prover or prover.spent < _ALL_TURNS):
        return tuning.TURN  # The search for a description makes no calls, so its machine must not cut the turns short.
    if state.is_described and not state.may_be_proved:
        return 0
    if prover is None:
        return math.inf
    if state.work_for_the_proof is not None:
        return state.work_for_the_proof - prover.spent
    if _is_outdone(state):
        return 0
    if state.best is None:
        return tuning.PATIENCE_WITHOUT_A_MACHINE - prover.idle
    if state.best_rank.errors > tuning.MOST_ERRORS_FOR_A_LONG_PROOF:
        return state.settings.spare_work / 2 - prover.spent
    is_plain = prover.search.problem.every_rule_has_a_literal
    sizes_per_bound = 2 if is_plain and state.objective.provable == SIZE else 1
    further_bounds = (state.limit - state.lower_bound - 1) // sizes_per_bound
    cost = tuning.COST_OF_NEXT_BOUND if is_plain else tuning.COST_OF_NEXT_BOUND_WITH_CHOICES
    within_reach = tuning.PATIENCE_FOR_THE_LAST_BOUND * math.pow(cost, -further_bounds)
    in_any_case = tuning.PATIENCE_FOR_A_FAR_PROOF if state.is_described else state.settings.spare_work / 2
    return max(in_any_case, within_reach) - prover.idle


def _is_outdone(state: TaskState) -> bool:
    """There is a hierarchy, and no other machine that could be proved minimal."""
    return state.invention is not None and state.limit > tuning.LARGEST_SIZE_IN_REACH_OF_A_PROOF
