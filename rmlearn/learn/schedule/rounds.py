"""The jobs of a hard task, round by round. They depend on results so far, and never on the number of cores."""

from __future__ import annotations

import math

from rmlearn.learn.budget import SECOND
from rmlearn.learn.exact.bound_search import Climb
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.objectives import SIZE, STATES
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.units import ClimbUnit, SearchUnit
from rmlearn.learn.schedule.workers import Job

_FIRST_ROUND = 2 * SECOND
_GROWTH_PER_ROUND = 1.6
_LONGEST_START = 6 * SECOND
_START_TO_CONFIRM = 0.8 * SECOND
_MOST_STARTS_PER_ROUND = 32
_SHARE_FOR_FEWEST_STATES = 0.15
_STARTS_WITHOUT_A_MACHINE = 10


class Rounds:
    def __init__(self, standing: TaskState) -> None:
        self._standing = standing
        self.count = 0
        self.draft: Candidate = ()
        """A machine that does not fit, but is a better place to start than nothing."""
        self._fewest_states: Climb | None = None
        self._starts = self._starts_without_gain = self._gained_in = 0

    @property
    def search_has_stalled(self) -> bool:
        patience = _STARTS_WITHOUT_A_MACHINE if self._standing.best is None else 1
        return self._starts_without_gain >= patience

    def jobs(self, patience: float, searches: bool, leads: bool) -> list[Job]:
        """Exact search gets no more work than `patience`. That of the task that `leads` keeps its live solver."""
        standing = self._standing
        allowance = _FIRST_ROUND * _GROWTH_PER_ROUND ** min(self.count, 30)
        jobs = [self._search_job(work) for work in self._work_of_starts(allowance)] if searches else []
        if searches and self.count > 0 and standing.best is None and standing.settings.objective == SIZE:
            jobs.append(self._fewest_states_job(allowance * _SHARE_FOR_FEWEST_STATES))
        if patience > 0:
            if self.count > 0 and (standing.best is None or standing.settings.persist):
                jobs += [self._climb_job(scope, allowance * share) for scope, share in standing.side_scopes().items()]
            main, limit = self._climb_job(standing.main_scope, min(allowance, patience), leads), standing.limit
            for job in jobs:
                job.is_needless = lambda: main.result is not None and main.result.has_reached(limit)
            jobs.insert(0, main)
        self.count += 1
        return jobs

    def _work_of_starts(self, allowance: float) -> list[float]:
        """Together they keep a second core about as busy as the exact search keeps the first."""
        if self.count == 0:
            return [0.6 * allowance]
        if self._standing.best is not None and not self._standing.settings.persist:
            return [_START_TO_CONFIRM]
        # Once many starts have failed to better a machine, the time is better spent on its proof.
        share = 0.1 if self._standing.best is not None and self._starts_without_gain > 6 else 0.75
        pairs = min(math.ceil(share * allowance / _LONGEST_START), _MOST_STARTS_PER_ROUND // 2)
        return [min(0.75 * allowance, _LONGEST_START)] * 2 * pairs

    def _climb_job(self, scope: Scope, allowance: float, is_local: bool = False) -> Job:
        standing = self._standing
        climb, limit, is_first_round = standing.climb(scope), standing.limit, self.count == 0

        def merge(result: Climb | None) -> None:
            if standing.climbs.get(scope) is climb:  # Or else a callee has changed meanwhile.
                if result is None and not standing.settings.clock.has_stopped():
                    climb.is_too_large = True  # It keeps killing workers, most likely for want of memory.
                standing.absorb(scope, result or climb)

        def run_here() -> Climb:
            # The first start often finds the very machine that the next rung would look for.
            climb.run(limit, allowance, allowance * 2 / 3 if is_first_round else 0, standing.report)
            return climb

        if is_local:
            return Job(run_here, merge, is_local=True)
        climb.ladder.detach()
        return Job(ClimbUnit(climb, limit, allowance), merge)

    def _fewest_states_job(self, allowance: float) -> Job:
        """Where words are dense, that machine is by far the easier one to find, and it bounds the size too."""
        standing, scope = self._standing, self._standing.main_scope._replace(callees=frozenset())
        climb = self._fewest_states or Climb(standing.offer.problem(scope), STATES, standing.settings.clock)
        climb.ladder.budget.clock = standing.settings.clock

        def merge(result: Climb | None) -> None:
            self._fewest_states = result
            if result is not None and standing.guess(result.found):
                self._starts_without_gain = 0

        return Job(ClimbUnit(climb, math.inf if climb.found is None else 0, allowance), merge)

    def _search_job(self, allowance: float) -> Job:
        standing, settings, number = self._standing, self._standing.settings, self._starts
        self._starts += 1
        is_confirming = standing.best is not None and not settings.persist
        doubts_the_guesses = number % 8 == 6 and not is_confirming
        scope = Scope(False, standing.offer.names) if doubts_the_guesses else standing.main_scope
        problem = standing.offer.problem(scope)
        # Every other start begins from what there is, and the very first from an earlier machine.
        draft = (standing.best or self.draft) if is_confirming or number % 2 == bool(standing.best) else ()
        if not calls(draft) <= scope.callees:
            draft = ()

        def merge(candidate: Candidate | None) -> None:
            gains = standing.offer.still_holds(problem) and standing.guess(candidate)
            if gains:
                self._starts_without_gain, self._gained_in = 0, self.count
            elif self._gained_in < self.count:  # A start that ran beside the gain could not build on it.
                self._starts_without_gain += 1

        unit = SearchUnit(problem, settings.objective, draft, settings.seed, number, allowance, settings.clock)
        return Job(unit, merge)
