"""Quick ways to a first machine, tried before any search."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.bound_search import Climb
from rmlearn.learn.heuristic.fewer_propositions import narrowed
from rmlearn.learn.heuristic.sequences import find_sequence
from rmlearn.learn.heuristic.windows import repaired
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.machines import Rule

_WORK_FOR_A_SEQUENCE = 0.2 * SECOND
_WORK_FOR_A_NOISY_SEQUENCE = 0.6 * SECOND
_WORK_FOR_FEWER_PROPOSITIONS = 1.5 * SECOND
_WORK_FOR_A_REPAIR = 1 * SECOND


def try_earlier_machine(standing: TaskState, rules: Sequence[Rule]) -> tuple[Candidate, bool]:
    """Returns it as a candidate, and whether it still fits and was taken. If not, a repair has been tried."""
    draft = as_candidate(rules, standing.sample)
    scope = standing.offer.scope_of(draft)
    if not standing.main_scope.ignores_empty_steps:  # The new traces may show that they matter after all.
        scope = scope._replace(ignores_empty_steps=False)
    problem, budget = standing.offer.problem(scope), Budget(standing.settings.clock)
    if problem.fits(draft, budget):
        return draft, standing.is_better(draft) and standing.propose(draft)
    if standing.sample.max_wrong_traces:
        standing.guess(draft)
    with budget.allowing(_WORK_FOR_A_REPAIR):
        standing.guess(repaired(problem, draft, budget))
    return draft, False


def try_fewer_propositions(standing: TaskState) -> int | None:
    """Returns the work spent, if only a proposition that looks idle could now make for a smaller machine."""
    narrow = narrowed(standing.climb(standing.main_scope).ladder.problem)
    if narrow is None:
        return None
    climb = Climb(narrow.problem, standing.settings.objective, standing.settings.clock)
    climb.run(standing.limit, _WORK_FOR_FEWER_PROPOSITIONS)
    standing.guess(climb.found and narrow.lifted(climb.found))
    return climb.spent if climb.has_reached(standing.limit) and standing.best is not None else None


def try_a_sequence(standing: TaskState) -> None:
    if standing.main_scope.ignores_empty_steps:
        work = _WORK_FOR_A_NOISY_SEQUENCE if standing.sample.max_wrong_traces else _WORK_FOR_A_SEQUENCE
        with (budget := Budget(standing.settings.clock)).allowing(work):
            standing.guess(find_sequence(standing.climb(standing.main_scope).ladder.problem, budget))
