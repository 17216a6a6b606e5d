"""What a task gets once its main search is over: a look beyond that search's guesses, and a choice among equals."""

from __future__ import annotations

import math
from contextlib import suppress

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.bound_search import Climb
from rmlearn.learn.exact.size_search import SizeSearch
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.heuristic import ties
from rmlearn.learn.heuristic.windows import shrunk
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.sifting import errors_look_like_chance, sift
from rmlearn.learn.schedule.task_state import TaskState

_LARGEST_SIZE_WITH_CHEAP_TIES = 13
_WORK_ON_WHAT_IS_KEPT = SECOND // 2


class Finishing:
    def __init__(self, standing: TaskState) -> None:
        self._standing = standing
        self._polished_at = math.inf
        self._has_sifted_all = False

    def wrap_up(self) -> None:
        standing = self._standing
        scope = standing.main_scope._replace(ignores_empty_steps=False)
        # What looks like noise may be the work of empty steps.
        could_gain = standing.best_rank.errors and scope != standing.main_scope and not self._has_sifted_all
        if could_gain and not errors_look_like_chance(standing):
            self._has_sifted_all = True
            sift(standing, scope, pairs=1)
        self._look_once(scope, 0.2)
        self._polish()

    def widen(self) -> None:
        """Give every machine on offer, likely or not, one chance to shrink this one or to join its proof."""
        standing = self._standing
        scope = standing.main_scope._replace(callees=standing.offer.names)
        self._look_once(scope, 0.4)
        if standing.is_settled(scope) and standing.is_settled(standing.main_scope._replace(ignores_empty_steps=False)):
            self._look_once(scope._replace(ignores_empty_steps=False), 0.1)

    def _look_once(self, scope: Scope, effort: float) -> None:
        standing = self._standing
        if standing.best is None or scope == standing.main_scope or not standing.can_climb(scope):
            return
        climb = standing.climb(scope)
        if climb.has_had_its_look:
            return
        climb.has_had_its_look = True
        allowance = self._long_shot(effort)
        if standing.sample.max_wrong_traces and not standing.is_settled(standing.main_scope):
            self._climb_on_what_is_kept(scope, allowance)
        else:
            # A rung costs about twice all those below it, so one that is started late would not be finished.
            standing.advance(scope, allowance - climb.spent, reserve=allowance * 2 / 3)
            climb.ladder.detach()

    def _climb_on_what_is_kept(self, scope: Scope, allowance: float) -> Climb:
        """Without the traces that are set aside, the search is as fast as on clean ones, but proves nothing."""
        standing, settings, best = self._standing, self._standing.settings, self._standing.best
        assert best is not None
        kept = standing.offer.problem(scope).fitted_by(best, Budget(settings.clock))
        climb = Climb(kept, settings.objective, settings.clock)
        climb.run(settings.objective.measure(best), allowance)
        standing.guess(climb.found)
        return climb

    def _long_shot(self, effort: float) -> float:
        standing = self._standing
        return effort * (standing.settings.slack + min(standing.climb(standing.main_scope).spent, SECOND))

    def _polish(self) -> None:
        """Among machines of the best value, look for the one that should generalise best. Once for each value."""
        standing, settings, best = self._standing, self._standing.settings, self._standing.best
        if not best or (value := standing.best_rank.value) >= self._polished_at:
            return
        ladder, is_settled = standing.climb(standing.main_scope).ladder, standing.is_settled(standing.main_scope)
        if standing.sample.max_wrong_traces:
            self._polished_at = value
            climb = self._climb_on_what_is_kept(standing.main_scope, _WORK_ON_WHAT_IS_KEPT)
            if standing.best_rank.value < value:
                self._polish()
                return
            ladder, is_settled = climb.ladder, climb.has_reached(settings.objective.measure(best))
        found = [best]
        if not isinstance(ladder, SizeSearch):
            with ladder.budget.allowing(self._long_shot(0.1)):
                found.append(shrunk(ladder.problem, best, settings.objective, ladder.budget, settings.seed))
        elif is_settled:
            # Listing a large machine's rivals costs more than its proof did.
            effort = 0.6 if size(best) <= _LARGEST_SIZE_WITH_CHEAP_TIES else 0.15 * (ladder.budget.spent < SECOND)
            with suppress(TooLarge), ladder.budget.allowing(self._long_shot(effort)):
                for rival in ties.rivals(ladder.take_formula(size(best)), best):
                    found.append(rival)  # One by one, so that running out of work keeps those found.
        else:
            return
        self._polished_at = value
        for candidate in sorted(ties.ranked(found, ladder.problem, ladder.budget, settings.seed), key=standing.rank):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if standing.main_scope.includes(standing.offer.scope_of(candidate)) and standing.propose(candidate):
                break
