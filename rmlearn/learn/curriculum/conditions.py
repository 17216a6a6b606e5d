"""The conditions, occasions and scopes with which plans and proposers say when and where they run."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import groupby

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.aims import LikeliestTable
from rmlearn.learn.curriculum.stopping import is_open
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.heuristic.merging.signs import Signs, signs_of
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.model.traces import Outcome

Condition = Callable[[LabelledTask], object]


def any_of(*conditions: Condition) -> Condition:
    return lambda task: any(holds(task) for holds in conditions)


def unless(*conditions: Condition) -> Condition:
    return lambda task: not any(holds(task) for holds in conditions)


def after(stage: str) -> Condition:
    return lambda task: stage in task.done


# The traces


def is_noisy(task: LabelledTask) -> bool:
    return task.sample.max_wrong_traces > 0


def has_failures(task: LabelledTask) -> bool:
    """Without them, nothing can show that an empty step matters, unless the goals contradict each other."""
    return task.sample.outcomes != {Outcome.GOAL}


def has_long_goals(task: LabelledTask) -> bool:
    goals = task.sample.goals[: tuning.GOALS_THAT_SHOW_DIFFICULTY]
    return bool(goals) and all(len([*groupby(filter(None, goal))]) > tuning.MOST_STEPS_FOR_A_TURN for goal in goals)


def is_a_language(task: LabelledTask) -> bool:
    return _signs(task).is_a_language


def is_a_protocol(task: LabelledTask) -> bool:
    return _signs(task).is_a_protocol


def is_dense(task: LabelledTask) -> bool:
    return _signs(task).is_dense


def has_no_agent(task: LabelledTask) -> bool:
    return is_a_language(task) and is_dense(task)


def _signs(task: LabelledTask) -> Signs:
    return signs_of(task.sample.without_empty_steps or task.sample)


def is_a_table(task: LabelledTask) -> bool:
    return isinstance(task.standing.aim, LikeliestTable)


def can_describe(task: LabelledTask) -> bool:
    """Not on suspect logs, which the description search could fit with a large machine that counts their steps."""
    return not task.suspicions.are_plain


# The machine so far


def is_unsolved(task: LabelledTask) -> bool:
    return not task.standing.is_solved


def has_a_flat_machine(task: LabelledTask) -> bool:
    return task.standing.best is not None


def is_proved(task: LabelledTask) -> bool:
    return task.standing.is_proved


def has_met_its_bound(task: LabelledTask) -> bool:
    return task.standing.is_exhausted(task.standing.main_scope)


def keeps_the_start(task: LabelledTask) -> bool:
    return bool(task.kept) and task.kept in (task.standing.best, task.standing.invention)


def is_in_doubt(task: LabelledTask) -> bool:
    return task.is_in_doubt


def is_explained(task: LabelledTask) -> bool:
    return task.hopes.is_over or not task.hopes.for_a_smaller_machine


def has_likely_callees(task: LabelledTask) -> bool:
    return bool(task.callees.likely)


def may_be_a_sequence(task: LabelledTask) -> bool:
    return task.standing.main_scope.ignores_empty_steps


def shows_purpose(task: LabelledTask) -> bool:
    """Whether the agent favours what brings the best machine nearer to its goal. This is not cheap."""
    from rmlearn.learn.hypothesis.description.length import description_of

    best = task.standing.best
    return bool(best and description_of(task.sample).agent(best, task.callees.problem_for(best)).has_purpose)


def looks_random(task: LabelledTask) -> bool:
    """Failures have pinned a machine down, and the agent does not aim at its goal."""
    return has_failures(task) and has_a_flat_machine(task) and has_met_its_bound(task) and not shows_purpose(task)


# The search so far


def has_a_time_limit(task: LabelledTask) -> bool:
    return task.request.uses_all_the_time


def is_first_round(task: LabelledTask) -> bool:
    return task.rounds == 0


def is_confirming(task: LabelledTask) -> bool:
    """There is a machine, and either no time limit to fill or no sign that proposers can still better it."""
    has_stalled = task.hopes.failed_attempts > tuning.FAILED_ATTEMPTS_WITHOUT_A_MACHINE
    return task.rounds > 0 and has_a_flat_machine(task) and (has_stalled or not has_a_time_limit(task))


def is_hard(task: LabelledTask) -> bool:
    return task.rounds > 0 and not is_confirming(task)


def expects_no_proof_soon(task: LabelledTask) -> bool:
    """With a time limit, the search stays open until the very end."""
    return task.rounds > (0 if has_a_time_limit(task) else 1) or not is_open(task)


# Scopes


def main_scope(task: LabelledTask) -> Scope:
    return task.standing.main_scope


def widest_scope(task: LabelledTask) -> Scope:
    return task.standing.widest_scope


def without_calls(task: LabelledTask) -> Scope:
    return main_scope(task).with_callees(frozenset())


def for_merging(task: LabelledTask) -> Scope:
    """If no step is empty, one rule with no literal can stand for all the moves that a state forbids."""
    return Scope(EMPTY in task.sample.letters_seen and task.sample.without_empty_steps is not None, frozenset())


def with_all_callees(task: LabelledTask) -> Scope:
    return main_scope(task).with_callees(task.callees.names)


def without_empty_steps(task: LabelledTask) -> Scope:
    """A machine that is merely small may count steps, which says nothing of whether the task does."""
    return Scope(task.sample.without_empty_steps is not None, main_scope(task).callees)


def with_empty_steps(task: LabelledTask) -> Scope:
    return main_scope(task).with_empty_steps()


def in_turn_with_empty_steps(task: LabelledTask) -> Scope:
    return with_empty_steps(task) if task.rounds % 2 else main_scope(task)


# Occasions


def machine(task: LabelledTask) -> Hashable:
    return task.standing.best


def each(scope_of: Callable[[LabelledTask], Scope]) -> Callable[[LabelledTask], Hashable]:
    """A scope counts as new when one of its callees has changed."""
    return lambda task: ((scope := scope_of(task)).ignores_empty_steps, task.callees.of(scope))
