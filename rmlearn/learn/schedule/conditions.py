"""The conditions and the scopes with which `proposers` says when and where each proposer runs."""

from __future__ import annotations

from itertools import groupby

from rmlearn.learn import tuning
from rmlearn.learn.heuristic.state_merging import is_dense
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.traces import Outcome


def is_clean(state: TaskState) -> bool:
    return not state.sample.max_wrong_traces


def is_noisy(state: TaskState) -> bool:
    return not is_clean(state)


def may_be_a_sequence(state: TaskState) -> bool:
    return state.main_scope.ignores_empty_steps and state.work_for_the_proof is None


def is_first_round(state: TaskState) -> bool:
    return state.rounds == 0


def is_confirming(state: TaskState) -> bool:
    """There is a machine, and either no time limit to fill or no sign that proposers can still better it."""
    has_stalled = state.failed_attempts > tuning.FAILED_ATTEMPTS_WITHOUT_A_MACHINE
    return state.rounds > 0 and state.best is not None and (has_stalled or not state.settings.uses_all_the_time)


def is_hard(state: TaskState) -> bool:
    return state.rounds > 0 and not is_confirming(state)


def can_describe(state: TaskState) -> bool:
    """Not on suspect logs, which the description search could fit with a large machine that counts their steps."""
    return not state.is_suspect


def has_failures(state: TaskState) -> bool:
    """Without them, nothing can show that an empty step matters, unless the goals contradict each other."""
    return state.sample.outcomes != {Outcome.GOAL}


def looks_random(state: TaskState) -> bool:
    """Failures have pinned a machine down, and the agent does not aim at its goal."""
    return (
        has_failures(state)
        and state.best is not None
        and state.is_settled(state.main_scope)
        and not state.shows_purpose()
    )


def needs_a_full_search(state: TaskState) -> bool:
    return not looks_random(state)


def wants_a_recipe_first(state: TaskState) -> bool:
    """Otherwise it waits for a turn to fail, so that tasks which the turns prove pay nothing for it."""
    if not state.wants_a_proof:
        return True
    if state.is_solved or state.callees.likely or not (state.may_describe or state.settings.uses_all_the_time):
        return False
    goals = state.sample.goals[: tuning.GOALS_THAT_SHOW_DIFFICULTY]
    return min((len([*groupby(filter(None, goal))]) for goal in goals), default=0) > tuning.MOST_STEPS_FOR_A_TURN


def is_unsolved(state: TaskState) -> bool:
    return state.best is None


def suits_merging(state: TaskState) -> bool:
    return is_dense(state.sample)


def is_a_language(state: TaskState) -> bool:
    """The traces are words that an automaton accepts or rejects at an end marker, and no agent's episodes."""
    return len({word.letters[-1:] for word in state.sample.words}) == 1 and suits_merging(state)


def without_calls(state: TaskState) -> Scope:
    return state.main_scope.with_callees(frozenset())


def without_empty_steps(state: TaskState) -> Scope:
    """A machine that is merely small may count steps, which says nothing of whether the task does."""
    return Scope(state.sample.without_empty_steps is not None, state.main_scope.callees)


def with_empty_steps(state: TaskState) -> Scope:
    return state.main_scope.with_empty_steps()


def in_turn_with_empty_steps(state: TaskState) -> Scope:
    return with_empty_steps(state) if state.rounds % 2 else state.main_scope
