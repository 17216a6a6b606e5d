"""Quick ways to a first machine, tried before any search."""

from __future__ import annotations

from rmlearn.learn.candidates import Candidate
from rmlearn.learn.climbs import Climb
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.relevance import narrowed
from rmlearn.learn.sequences import find_sequence
from rmlearn.learn.standing import Standing
from rmlearn.learn.starts import spellings
from rmlearn.learn.windows import repaired
from rmlearn.model.machines import Machine

_WORK_FOR_A_SEQUENCE = 0.2 * SECOND
_WORK_FOR_FEWER_PROPOSITIONS = 1.5 * SECOND
_WORK_FOR_A_REPAIR = 1 * SECOND


def try_earlier_machine(standing: Standing, machine: Machine) -> tuple[Candidate, bool]:
    """Returns it as a candidate, and whether it still fits and was taken. If not, a repair has been tried."""
    meter = Meter(standing.settings.clock)
    drafts = spellings(machine, standing.sample)
    problems = [standing.offer.problem(standing.offer.scope_of(draft)) for draft in drafts]
    for draft, problem in zip(drafts, problems, strict=True):
        if problem.counterexample(draft, meter) is None:
            return draft, standing.guess(draft)
    if standing.main_scope.ignores_empty_steps or not problems[0].ignores_empty_steps:
        problem = problems[0]
    else:  # The new traces show that empty steps matter after all.
        problem = standing.offer.problem(standing.offer.scope_of(drafts[0])._replace(ignores_empty_steps=False))
    with meter.allowing(_WORK_FOR_A_REPAIR):
        standing.guess(repaired(problem, drafts[0], meter))
    return drafts[0], False


def try_fewer_propositions(standing: Standing) -> int | None:
    """Returns the work spent, if only a proposition that looks idle could now make for a smaller machine."""
    narrow = narrowed(standing.climb(standing.main_scope).problem)
    if narrow is None:
        return None
    climb = Climb(narrow.problem, standing.settings.objective, standing.settings.clock)
    climb.run(standing.limit, _WORK_FOR_FEWER_PROPOSITIONS)
    standing.guess(climb.found and narrow.lifted(climb.found))
    return climb.spent if climb.has_reached(standing.limit) and standing.best is not None else None


def try_a_sequence(standing: Standing) -> None:
    if standing.main_scope.ignores_empty_steps:
        with (meter := Meter(standing.settings.clock)).allowing(_WORK_FOR_A_SEQUENCE):
            standing.guess(find_sequence(standing.climb(standing.main_scope).problem, meter))
