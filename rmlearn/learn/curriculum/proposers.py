"""Which proposers run in the workers, when, and with how much work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import NamedTuple, cast

from rmlearn.learn.budget import SECOND
from rmlearn.learn.curriculum.conditions import (
    Condition,
    after,
    any_of,
    can_describe,
    for_merging,
    has_a_flat_machine,
    has_failures,
    in_turn_with_empty_steps,
    is_a_language,
    is_a_protocol,
    is_confirming,
    is_dense,
    is_first_round,
    is_hard,
    is_noisy,
    looks_random,
    main_scope,
    unless,
    widest_scope,
    with_empty_steps,
    without_calls,
    without_empty_steps,
)
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.cycles import propose_cycles
from rmlearn.learn.heuristic.merging import propose_by_merging
from rmlearn.learn.heuristic.proposer import Proposer
from rmlearn.learn.hypothesis.scopes import Scope


class Use(NamedTuple):
    proposer: Proposer
    work: float
    """In a round, this is for the first, and grows as the rounds do."""
    when: Sequence[Condition] = ()
    """All of these must hold."""
    scope: Callable[[LabelledTask], Scope] = main_scope
    from_best: bool = False
    """It begins from the best machine, or else from the one that the user gave."""
    is_one_attempt: bool = False
    """It restarts and stops by itself, so its work is not split among attempts."""
    is_fallback: bool = False
    """It is called off once a proposer before it in the list has found a convincing machine."""

    @property
    def name(self) -> str:
        """For the log."""
        return cast(FunctionType, self.proposer).__name__.removeprefix("propose_").removeprefix("by_")


_anneal = partial(Use, propose_by_annealing)
_anneal_at_length = partial(_anneal, is_one_attempt=True)
_first_without_a_machine = is_first_round, unless(has_a_flat_machine)

AGAINST_NOISE = [
    _anneal(0.15 * SECOND),
    _anneal(0.15 * SECOND),
    # What looks like noise may be the work of empty steps.
    _anneal(0.15 * SECOND, scope=with_empty_steps),
    _anneal(0.15 * SECOND, scope=with_empty_steps),
]
"""After the quick guesses."""

FOR_A_DESCRIPTION = [
    _anneal(1 * SECOND, [looks_random], without_empty_steps),
    _anneal_at_length(20 * SECOND, [unless(looks_random)], without_empty_steps, from_best=True),
    _anneal_at_length(20 * SECOND, [unless(looks_random), has_failures], with_empty_steps, is_fallback=True),
]
"""Once: as soon as a machine is in doubt, or else in place of the first round's proposers."""

IN_ROUNDS = [
    Use(propose_cycles, 1 * SECOND, [*_first_without_a_machine, unless(is_noisy)], without_calls),
    Use(propose_by_merging, 1 * SECOND, [*_first_without_a_machine, is_dense, unless(after("merging"))], for_merging),
    _anneal(1.2 * SECOND, [is_first_round], from_best=True, is_fallback=True),
    _anneal_at_length(10 * SECOND, [*_first_without_a_machine, can_describe], from_best=True, is_fallback=True),
    _anneal(0.5 * SECOND, [is_confirming], from_best=True),
    _anneal_at_length(6 * SECOND, [is_hard, can_describe], in_turn_with_empty_steps, from_best=True),
    _anneal(1.5 * SECOND, [is_hard]),
    Use(propose_by_merging, 2 * SECOND, [is_hard, any_of(is_a_language, is_a_protocol, is_dense)], for_merging),
    _anneal(0.3 * SECOND, [is_hard], widest_scope),
]
"""Beside the bound searches."""

FOR_A_TABLE = [Use(propose_by_merging, 2 * SECOND, scope=for_merging, from_best=True)] * 2
"""In place of those, where a time limit is to be filled."""
