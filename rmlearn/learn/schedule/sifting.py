"""Finding the traces to set aside. Exact search can afford only a few, so short starts of local search pick them."""

from __future__ import annotations

from collections import Counter

from rmlearn.learn.budget import SECOND
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.hypothesis.unfolding import OUTCOME_AT
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.units import SearchUnit
from rmlearn.learn.schedule.workers import Job
from rmlearn.model.traces import Outcome

_WORK_PER_START = 0.15 * SECOND
_MOST_PAIRS = 2
_LARGEST_SIZE_FOR_SHORT_STARTS = 13
_STANDARD_ERRORS = 1.2


def sift(standing: TaskState, scope: Scope, pairs: int = _MOST_PAIRS) -> bool:
    """Whether two starts agreed on a small machine's value, so that longer ones are unlikely to do better."""
    settings, problem = standing.settings, standing.climb(scope).ladder.problem
    values = [standing.best_rank.value]

    def merge(candidate: Candidate | None) -> None:
        if candidate is not None:
            values.append(standing.rank(candidate).value)
            standing.guess(candidate)

    def start(number: int) -> Job:
        unit = SearchUnit(problem, settings.objective, (), settings.seed, number, _WORK_PER_START, settings.clock)
        return Job(unit, merge)

    for pair in range(pairs):
        settings.workers.run([start(2 * pair), start(2 * pair + 1)])
        settings.clock.check()
        if standing.is_settled(scope) or values.count(standing.value or -1) > 1:
            return standing.is_settled(scope) or standing.best_rank.size <= _LARGEST_SIZE_FOR_SHORT_STARTS
    return False


def errors_look_like_chance(standing: TaskState) -> bool:
    """A wrong outcome leaves the last step in place, and befalls any episode. A wrong machine ends early, or late."""
    sample, best = standing.sample, standing.best
    if best is None or sample.may_end_early or sample.reach:
        return False
    initial = standing.offer.problem(Scope(False, calls(best))).unfold(best)[0]
    traces: Counter[bool] = Counter()
    errors: Counter[bool] = Counter()
    for word in sample.words:
        if (found := OUTCOME_AT.get(initial.after(word.letters), Outcome.INCOMPLETE)) is None:
            return False
        traces[found is Outcome.INCOMPLETE] += word.copies
        errors[found is Outcome.INCOMPLETE] += word.copies * (found is not word.outcome)
    unfinished = traces[True] / traces.total()
    expected = unfinished * errors.total()
    return bool(errors[False] and errors[True] <= expected + _STANDARD_ERRORS * (expected * (1 - unfinished)) ** 0.5)
