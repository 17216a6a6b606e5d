"""Steps that every goal trace takes and the machine ignores. They suggest that the smallest machine is a shortcut."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import accumulate, pairwise
from operator import getitem

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.words import EMPTY, Letters
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.hypothesis.unfolding import Node
from rmlearn.learn.invention.judging import as_a_call
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.library import Library
from rmlearn.model.notation import abridged, name_text
from rmlearn.model.steps import Label

_CHANCE = 1e-4
"""A long trace holds most things by chance, so a step is named only if all the goals would hardly have done so."""
_GOALS = 1000
"""The shortest goals have the fewest idle steps, and so say the most."""
_STEPS_NAMED = 8


def about_unrequired_steps(
    library: Library, task: str, state: TaskState, clock: Clock, passed_over: Collection[str]
) -> Iterator[str]:
    if state.objective == DESCRIPTION or state.sample.may_end_early:
        return
    if state.invention:
        candidate, problem = as_a_call(library, task, state.sample)
    elif state.best is not None:
        candidate, problem = state.best, state.callees.problem_for(state.best)
    else:
        return
    problem = problem.fitted_by(candidate, Budget(clock))
    alphabet, initial, goals = problem.sample.alphabet, problem.unfold(candidate)[0], problem.sample.goals[:_GOALS]
    names = set(problem.sample.propositions if goals else ()).difference(passed_over)
    for goal in goals:
        clock.check()
        if not (names := names & _ignored_events(initial, goal, alphabet)):
            return
    changes = Counter(pair for goal in goals for pair in pairwise((EMPTY, *goal)))

    def is_needed(name: str) -> bool:
        rate = sum(n for (a, b), n in changes.items() if name in alphabet[b] - alphabet[a]) / changes.total()
        is_an_event = 2 * sum(n for (_, b), n in changes.items() if name in alphabet[b]) <= changes.total()
        return is_an_event and math.prod(1 - (1 - rate) ** len(goal) for goal in goals) < _CHANCE

    if needed := [name_text(name) for name in sorted(names) if is_needed(name)]:
        yield (
            f"every goal trace of {task!r} goes through steps that the machine does not require: "
            f"{abridged(needed, _STEPS_NAMED)}. If the task needs them, use --minimize description"
        )


def _ignored_events(initial: Node, goal: Letters, alphabet: tuple[Label, ...]) -> set[str]:
    """The propositions that come true on a step on which the machine stays."""
    nodes = list(accumulate(goal, getitem, initial=initial))
    steps = zip(pairwise((EMPTY, *goal)), pairwise(nodes), strict=True)
    idle = {change for change, (before, after) in steps if before is after}
    return {name for before, after in idle for name in alphabet[after] - alphabet[before]}
