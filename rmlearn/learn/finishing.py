"""What a task gets once its main search is over: a look beyond that search's guesses, and a choice among equals."""

from __future__ import annotations

import math
from contextlib import suppress

from rmlearn.learn import ties
from rmlearn.learn.candidates import size
from rmlearn.learn.effort import SECOND
from rmlearn.learn.induction import Ladder
from rmlearn.learn.proofs import Scope
from rmlearn.learn.solver import TooLarge
from rmlearn.learn.standing import Standing
from rmlearn.learn.windows import shrunk

_LARGEST_SIZE_WITH_CHEAP_TIES = 13


class Finishing:
    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._polished_at = math.inf

    def wrap_up(self) -> None:
        self._look_once(self._standing.main_scope._replace(ignores_empty_steps=False), 0.2)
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
        if standing.best and scope != standing.main_scope and standing.can_climb(scope):
            climb = standing.climb(scope)
            if not climb.has_had_its_look:
                climb.has_had_its_look = True
                allowance = self._long_shot(effort)
                # A rung costs about twice all those below it, so one that is started late would not be finished.
                standing.advance(scope, allowance - climb.spent, reserve=allowance * 2 / 3)
                climb.ladder.detach()

    def _long_shot(self, effort: float) -> float:
        standing = self._standing
        return effort * (standing.settings.slack + min(standing.climb(standing.main_scope).spent, SECOND))

    def _polish(self) -> None:
        """Among machines of the best value, look for the one that should generalise best. Once for each value."""
        standing, settings, best = self._standing, self._standing.settings, self._standing.best
        if not best or (value := settings.objective.value(best)) >= self._polished_at:
            return
        ladder = standing.climb(standing.main_scope).ladder
        found = [best]
        if not isinstance(ladder, Ladder):
            with ladder.meter.allowing(self._long_shot(0.1)):
                found.append(shrunk(ladder.problem, best, settings.objective, ladder.meter, settings.seed))
        elif standing.is_settled(standing.main_scope):
            # Listing a large machine's rivals costs more than its proof did.
            effort = 0.6 if size(best) <= _LARGEST_SIZE_WITH_CHEAP_TIES else 0.15 * (ladder.meter.spent < SECOND)
            with suppress(TooLarge), ladder.meter.allowing(self._long_shot(effort)):
                for rival in ties.rivals(ladder.take_formula(size(best)), best):
                    found.append(rival)  # One by one, so that running out of work keeps those found.
        else:
            return
        self._polished_at = value
        for candidate in ties.ranked(found, ladder.problem, ladder.meter, settings.seed):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if standing.main_scope.includes(standing.offer.scope_of(candidate)) and standing.propose(candidate):
                break
