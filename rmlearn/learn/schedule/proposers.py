"""Which proposers run, when, and with how much work. A new proposer is one more line in one of these lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from rmlearn.learn import options
from rmlearn.learn.budget import SECOND
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.description import propose_by_description
from rmlearn.learn.heuristic.fewer_propositions import propose_with_fewer_propositions
from rmlearn.learn.heuristic.proposer import Proposer
from rmlearn.learn.heuristic.sequences import propose_sequence
from rmlearn.learn.heuristic.state_merging import is_dense, propose_by_merging
from rmlearn.learn.hypothesis.candidates import state_count
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.traces import Outcome


class Use(NamedTuple):
    proposer: Proposer
    work: float
    """In a round, this is for the first, and grows as the rounds do."""
    when: Sequence[Callable[[TaskState], bool]] = ()
    """All of these must hold."""
    scope: Callable[[TaskState], Scope] = attrgetter("main_scope")
    from_best: bool = False
    """It begins from the best machine, or else from the one that the user gave."""
    is_one_attempt: bool = False
    """It restarts and stops by itself, so its work is not split among attempts."""
    is_fallback: bool = False
    """It is called off once a proposer before it in the list has found a convincing machine."""
    work_for_the_proof: float | None = None
    """If set, a machine from here is unlikely to be bettered, and its proof gets only this much."""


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
    has_stalled = state.failed_attempts > options.FAILED_ATTEMPTS_WITHOUT_A_MACHINE
    return state.rounds > 0 and state.best is not None and (has_stalled or not state.settings.uses_all_the_time)


def is_hard(state: TaskState) -> bool:
    return state.rounds > 0 and not is_confirming(state)


def can_describe(state: TaskState) -> bool:
    """Its machines are so large that it would fit logs that are at fault, as by counting to their horizon."""
    return not state.sample.may_end_early and not state.is_suspect


def is_too_large_to_anneal(state: TaskState) -> bool:
    return (
        state.best is not None and state_count(state.best) > options.MOST_STATES_FOR_ANNEALING and can_describe(state)
    )


def can_be_annealed(state: TaskState) -> bool:
    return not is_too_large_to_anneal(state)


def has_failures(state: TaskState) -> bool:
    """Without them, nothing can show that an empty step matters, unless the goals contradict each other."""
    return state.sample.outcomes != {Outcome.GOAL}


def looks_random(state: TaskState) -> bool:
    """Failures have pinned a machine down, and the agent does not aim at its goal."""
    return (
        has_failures(state)
        and state.best is not None
        and state.is_settled(state.main_scope)
        and not state.shows_skill()
    )


def may_have_purpose(state: TaskState) -> bool:
    return not looks_random(state)


def is_unsolved(state: TaskState) -> bool:
    return state.best is None


def suits_merging(state: TaskState) -> bool:
    return is_dense(state.sample)


def is_sparse(state: TaskState) -> bool:
    return not suits_merging(state)


def without_calls(state: TaskState) -> Scope:
    return state.main_scope.with_callees(frozenset())


def without_empty_steps(state: TaskState) -> Scope:
    """A machine that is merely small may count steps, which says nothing of whether the task does."""
    return Scope(state.sample.without_empty_steps is not None, state.main_scope.callees)


def with_empty_steps(state: TaskState) -> Scope:
    return state.main_scope.with_empty_steps()


def in_turn_with_empty_steps(state: TaskState) -> Scope:
    return with_empty_steps(state) if state.rounds % 2 else state.main_scope


QUICK_GUESSES = [
    # Ruling out every idle proposition can take very long, and will hardly change the machine.
    Use(propose_with_fewer_propositions, 1.5 * SECOND, when=[is_clean], work_for_the_proof=1.2 * SECOND),
    Use(propose_sequence, 0.2 * SECOND, when=[may_be_a_sequence, is_clean]),
    Use(propose_sequence, 0.6 * SECOND, when=[may_be_a_sequence, is_noisy]),
]
"""In this process, one after another, before the bound search starts on a new main scope."""

AGAINST_NOISE = [
    Use(propose_by_annealing, 0.15 * SECOND),
    Use(propose_by_annealing, 0.15 * SECOND),
    # What looks like noise may be the work of empty steps.
    Use(propose_by_annealing, 0.15 * SECOND, scope=with_empty_steps),
    Use(propose_by_annealing, 0.15 * SECOND, scope=with_empty_steps),
]
"""In the workers, after the quick guesses. They pick the traces to set aside, of which a bound search affords few."""

FOR_A_DESCRIPTION = [
    Use(propose_by_description, 1 * SECOND, when=[looks_random], scope=without_empty_steps),
    Use(
        propose_by_description,
        20 * SECOND,
        when=[may_have_purpose],
        scope=without_empty_steps,
        from_best=True,
        is_one_attempt=True,
    ),
    Use(
        propose_by_description,
        20 * SECOND,
        when=[may_have_purpose, has_failures],
        scope=with_empty_steps,
        is_one_attempt=True,
        is_fallback=True,
    ),
]
"""In the workers, after a task's first stretch of bound search, if its description is to be minimised."""

IN_ROUNDS = [
    Use(propose_by_merging, 1.5 * SECOND, when=[is_first_round, is_unsolved, suits_merging], scope=without_calls),
    Use(propose_by_annealing, 1.2 * SECOND, when=[is_first_round], from_best=True, is_fallback=True),
    Use(
        propose_by_description,
        10 * SECOND,
        when=[is_first_round, is_unsolved, can_describe],
        from_best=True,
        is_one_attempt=True,
        is_fallback=True,
    ),
    Use(propose_by_annealing, 0.5 * SECOND, when=[is_confirming, can_be_annealed], from_best=True),
    Use(propose_by_description, 1 * SECOND, when=[is_confirming, is_too_large_to_anneal, is_sparse], from_best=True),
    Use(
        propose_by_description,
        6 * SECOND,
        when=[is_hard, can_describe],
        scope=in_turn_with_empty_steps,
        from_best=True,
        is_one_attempt=True,
    ),
    Use(propose_by_annealing, 1.5 * SECOND, when=[is_hard]),
    Use(propose_by_annealing, 1.5 * SECOND, when=[is_hard], from_best=True),
    Use(propose_by_annealing, 0.3 * SECOND, when=[is_hard], scope=attrgetter("widest_scope")),
]
"""In the workers, beside the bound searches."""
