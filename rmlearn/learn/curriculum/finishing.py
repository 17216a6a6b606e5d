"""The stages for a task whose main search is over: looks at wider scopes, and a choice among equals."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import islice

from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.curriculum.conditions import (
    Condition,
    each,
    has_met_its_bound,
    is_noisy,
    with_all_callees,
    with_empty_steps,
)
from rmlearn.learn.curriculum.proving import can_raise_bound, prove, prover_of
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.heuristic import ties
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.stages import Stage


def look(name: str, scope_of: Callable[[LabelledTask], Scope], share: float, *when: Condition) -> Stage[LabelledTask]:
    """One chance for a wider scope to shrink the machine, or to join its proof."""

    def is_new(task: LabelledTask) -> bool:
        return scope_of(task) != task.standing.main_scope and can_raise_bound(task, scope_of(task))

    def do(task: LabelledTask) -> None:
        scope, work = scope_of(task), _spare_work(task, share)
        if is_noisy(task) and not has_met_its_bound(task):
            _search_without_the_noise(task, scope, work)
        else:
            prover = prover_of(task, scope)
            prove(task, scope, work - prover.spent, work * tuning.RESERVE_FOR_A_BOUND)
            prover.search.release_solver()

    return Stage(name, do, [*when, is_new], each(scope_of))


def each_guess_held(task: LabelledTask) -> bool:
    return all(task.standing.is_exhausted(scope(task)) for scope in (with_all_callees, with_empty_steps))


def lowest_value(task: LabelledTask) -> Hashable:
    return task.standing.limit, has_met_its_bound(task)


def choose_among_the_smallest(task: LabelledTask) -> None:
    """Only where they are known to be that."""
    standing = task.standing
    if prover := _prover_for_ties(task):
        value = standing.aim.objective.provable.measure(standing.best or (), prover.search.problem)
        is_smallest = prover.has_reached(value) if is_noisy(task) else has_met_its_bound(task)
        if is_smallest and standing.upper_bound <= standing.limit:
            _choose_among_rivals(task, prover)


def _prover_for_ties(task: LabelledTask) -> Prover | None:
    """None if it has found a better machine, for which the stage is then due again."""
    standing, limit = task.standing, task.standing.limit
    if not standing.best:
        return None
    if not is_noisy(task):
        return prover_of(task, standing.main_scope)
    prover = _search_without_the_noise(task, standing.main_scope, tuning.WORK_WITHOUT_THE_NOISE)
    return prover if standing.limit == limit else None


def _choose_among_rivals(task: LabelledTask, prover: Prover) -> None:
    """Take the one that should generalise best."""
    standing, search, best = task.standing, prover.search, task.standing.best or ()
    found, work = [best], _spare_work(task, tuning.SHARE_FOR_TIES)
    if size(best) > tuning.LARGEST_SIZE_FOR_TIES:
        work *= (prover.spent < SECOND) * tuning.SHARE_FOR_LARGER_TIES
    with suppress(TooLarge), search.budget.allowing(work):
        for rival in islice(search.rivals(best), tuning.MOST_RIVALS):
            found.append(rival)  # They come one by one, so that running out of work keeps those found.
    for candidate in sorted(ties.ranked(found, search.problem, search.budget, task.request.seed), key=standing.rank):
        # A rival outside the scope that the proof speaks of would lose the proof.
        if standing.main_scope.includes(task.callees.scope_of(candidate)) and task.take(candidate):
            break


def _search_without_the_noise(task: LabelledTask, scope: Scope, work: float) -> Prover:
    """On the traces that the best machine keeps, the search is as fast as on clean ones, but proves nothing."""
    best, objective = task.standing.best or (), task.standing.aim.objective.provable
    kept = task.callees.problem(scope).fitted_by(best, Budget(task.clock))
    prover = Prover(kept, objective, task.clock).run(objective.measure(best, kept), work)
    task.consider(prover.found)
    return prover


def _spare_work(task: LabelledTask, share: float) -> float:
    """A task whose main search was long can afford more."""
    return share * (task.spare_work + min(prover_of(task, task.standing.main_scope).spent, SECOND))
