"""Which proposers run, when, and with how much work. A new proposer is one more line in one of these lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from rmlearn.learn.budget import SECOND
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.counters import propose_counters
from rmlearn.learn.heuristic.fewer_propositions import propose_with_fewer_propositions
from rmlearn.learn.heuristic.proposer import Proposer
from rmlearn.learn.heuristic.sequences import propose_sequence
from rmlearn.learn.heuristic.state_merging import propose_by_merging
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.conditions import (
    can_describe,
    has_failures,
    in_turn_with_empty_steps,
    is_clean,
    is_confirming,
    is_first_round,
    is_hard,
    is_noisy,
    is_unsolved,
    looks_random,
    may_be_a_sequence,
    needs_a_full_search,
    suits_merging,
    with_empty_steps,
    without_calls,
    without_empty_steps,
)
from rmlearn.learn.schedule.task_state import TaskState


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
    Use(propose_by_annealing, 1 * SECOND, when=[looks_random], scope=without_empty_steps),
    Use(
        propose_by_annealing,
        20 * SECOND,
        when=[needs_a_full_search],
        scope=without_empty_steps,
        from_best=True,
        is_one_attempt=True,
    ),
    Use(
        propose_by_annealing,
        20 * SECOND,
        when=[needs_a_full_search, has_failures],
        scope=with_empty_steps,
        is_one_attempt=True,
        is_fallback=True,
    ),
]
"""In the workers, once: as soon as a machine is in doubt, or else in place of the first round's proposers."""

IN_ROUNDS = [
    Use(propose_counters, 1 * SECOND, when=[is_first_round, is_unsolved, is_clean], scope=without_calls),
    Use(propose_by_merging, 1.5 * SECOND, when=[is_first_round, is_unsolved, suits_merging], scope=without_calls),
    Use(propose_by_annealing, 1.2 * SECOND, when=[is_first_round], from_best=True, is_fallback=True),
    Use(
        propose_by_annealing,
        10 * SECOND,
        when=[is_first_round, is_unsolved, can_describe],
        from_best=True,
        is_one_attempt=True,
        is_fallback=True,
    ),
    Use(propose_by_annealing, 0.5 * SECOND, when=[is_confirming], from_best=True),
    Use(
        propose_by_annealing,
        6 * SECOND,
        when=[is_hard, can_describe],
        scope=in_turn_with_empty_steps,
        from_best=True,
        is_one_attempt=True,
    ),
    Use(propose_by_annealing, 1.5 * SECOND, when=[is_hard]),
    Use(propose_by_annealing, 0.3 * SECOND, when=[is_hard], scope=attrgetter("widest_scope")),
]
"""In the workers, beside the bound searches."""
