"""The search for one task's machine: which scopes get how much work, and when to stop.

The main search makes two guesses that are usually right and much cheaper: that empty steps do not matter, and that
only likely callees are called. The scopes that drop a guess get a smaller share. The smallest machine wins wherever
it was found, and each bound is reported with the scope in which it was proved.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass

from rmlearn.learn import ties
from rmlearn.learn.candidates import Candidate, size
from rmlearn.learn.effort import SECOND, Clock, Meter
from rmlearn.learn.induction import Ladder
from rmlearn.learn.offers import Offer
from rmlearn.learn.proofs import Proofs, Scope
from rmlearn.learn.sample import Sample
from rmlearn.learn.sequences import find_sequence
from rmlearn.learn.solver import TooLarge
from rmlearn.model.library import Library
from rmlearn.model.traces import Outcome

_SIDE_SHARE = 0.2
_WORK_FOR_A_SEQUENCE = SECOND // 5
_PATIENCE_WITHOUT_A_MACHINE = 20 * SECOND
_PATIENCE_FOR_THE_LAST_RUNG = 10 * SECOND


@dataclass(frozen=True)
class Settings:
    clock: Clock
    seed: int
    persist: bool
    """Go on when bounds have stopped moving."""
    slack: float
    """The work that a task may spend on each long shot."""


class Task:
    """`adopt` is shown each better machine, and may refuse it. `report` is called whenever a bound moves."""

    def __init__(
        self,
        name: str,
        sample: Sample,
        settings: Settings,
        adopt: Callable[[Task, Candidate], bool],
        report: Callable[[Task], None],
    ) -> None:
        self.name, self.sample, self._settings = name, sample, settings
        self._adopt, self._report = adopt, report
        self.offer = Offer(sample)
        self.best: Candidate | None = None
        self.best_scope = Scope(sample.without_empty_steps is not None, frozenset())
        self.proofs = Proofs(for_any_scope=int(bool(sample.outcomes - {Outcome.INCOMPLETE})))
        self._smallest_found = math.inf
        self._ladders: dict[Scope, Ladder] = {}
        self._moved_at: dict[Scope, int] = {}
        self._too_large: set[Scope] = set()
        self._looked_at: set[Scope] = set()
        self._size_of_last_ties = math.inf

    @property
    def main_scope(self) -> Scope:
        return Scope(self.best_scope.ignores_empty_steps, self.offer.likely | self.best_scope.callees)

    @property
    def is_open(self) -> bool:
        return self._can_climb(self.main_scope) and self._patience_left() > 0

    def advance(self, allowance: float) -> None:
        """Spend about that much work on the main scope, and if that does not settle it, a share on the others."""
        if self.proofs.lower_bound(self.main_scope) == 0:
            self.proofs.record(Scope(False, self.offer.names), 0)
            self._propose(())
            return
        if self.main_scope not in self._ladders and self.main_scope.ignores_empty_steps:
            self._try_a_sequence()
        self._climb_main(allowance)
        if self.is_open:
            main = self.main_scope
            shares = {
                Scope(False, self.offer.names): _SIDE_SHARE**2,
                main._replace(callees=self.offer.names): _SIDE_SHARE,
                main._replace(ignores_empty_steps=False): _SIDE_SHARE,
            }
            for scope in reversed(shares):
                if scope != main:
                    self._climb(scope, allowance * shares[scope])
        if not self.is_open:
            self._look_once(self.main_scope._replace(ignores_empty_steps=False), 0.2)
            self._break_ties()

    def widen(self) -> None:
        """Give every machine on offer, likely or not, one chance to shrink this one or to join its proof."""
        scope = self.main_scope._replace(callees=self.offer.names)
        self._look_once(scope, 0.4)
        if not self._can_climb(scope) and not self._can_climb(self.main_scope._replace(ignores_empty_steps=False)):
            self._look_once(scope._replace(ignores_empty_steps=False), 0.1)
        if not self.is_open:
            self._break_ties()

    def forget(self, changed: Set[str]) -> None:
        """These machines have changed, so what was worked out about calling them no longer holds."""
        self.offer.withdraw(changed)
        self.proofs.forget(changed)
        for scope in [scope for scope in self._ladders if scope.callees & changed]:
            del self._ladders[scope], self._moved_at[scope]
            self._looked_at.discard(scope)
            self._too_large.discard(scope)

    def reconsider(self, library: Library) -> None:
        """The best machine still fits, but its callees have changed, and with them perhaps its class."""
        assert self.best is not None
        self.offer.extend(library, self.best_scope.callees)
        self.best_scope = self.offer.scope_of(self.best)
        self._smallest_found = size(self.best)

    def _ladder(self, scope: Scope) -> Ladder:
        if scope not in self._ladders:
            self._ladders[scope] = Ladder(self.offer.problem(scope), Meter(self._settings.clock))
            self._moved_at[scope] = 0
        return self._ladders[scope]

    def _can_climb(self, scope: Scope) -> bool:
        return self.proofs.lower_bound(scope) < self._smallest_found and scope not in self._too_large

    def _patience_left(self) -> float:
        """The work that the main search may still spend without moving a bound."""
        scope = self.main_scope
        if self._settings.persist:
            return math.inf
        patience: float = _PATIENCE_WITHOUT_A_MACHINE
        if self.best is not None:
            # Each size costs several times the one before, so a proof that is many sizes away is out of reach.
            sizes_after_this = min(self._smallest_found - self.proofs.lower_bound(scope) - 1, 50)
            growth = 3 if scope.ignores_empty_steps and not scope.callees else 12
            patience = max(self._settings.slack, _PATIENCE_FOR_THE_LAST_RUNG / growth**sizes_after_this)
        if scope not in self._ladders:
            return patience
        return patience - (self._ladders[scope].meter.spent - self._moved_at[scope])

    def _climb_main(self, allowance: float) -> None:
        while allowance > 0 and self.is_open:
            allowance -= self._climb(self.main_scope, min(allowance, self._patience_left()))

    def _climb(self, scope: Scope, allowance: float, reserve: float = 0) -> int:
        """Start no rung with less than `reserve` left. Returns the work spent."""
        if not self._can_climb(scope):
            return 0
        ladder = self._ladder(scope)
        before = ladder.meter.spent
        try:
            with ladder.meter.allowing(allowance):
                while self._can_climb(scope) and ladder.meter.left > reserve:
                    ladder.lower_bound = self.proofs.lower_bound(scope)
                    if candidate := ladder.climb(self._smallest_found):
                        self._propose(candidate)
                    self.proofs.record(scope, ladder.lower_bound)
                    self._moved_at[scope] = ladder.meter.spent
                    self._report(self)
        except TooLarge:
            self._too_large.add(scope)
            self._ladders[scope] = Ladder(ladder.problem, ladder.meter)
        return ladder.meter.spent - before

    def _look_once(self, scope: Scope, effort: float) -> None:
        if self.best and scope not in self._looked_at and scope != self.main_scope and self._can_climb(scope):
            self._looked_at.add(scope)
            allowance = self._long_shot(effort)
            # A rung costs about twice all those below it, so one that is started late would not be finished.
            self._climb(scope, allowance - self._ladder(scope).meter.spent, reserve=allowance * 2 / 3)

    def _long_shot(self, effort: float) -> float:
        return effort * (self._settings.slack + self._ladder(self.main_scope).meter.spent)

    def _try_a_sequence(self) -> None:
        meter = Meter(self._settings.clock)
        with meter.allowing(_WORK_FOR_A_SEQUENCE):
            candidate = find_sequence(self._ladder(self.main_scope).problem, meter)
            if candidate and size(candidate) < self._smallest_found:
                self._propose(candidate)

    def _break_ties(self) -> None:
        if not self.best or size(self.best) >= self._size_of_last_ties or self._can_climb(self.main_scope):
            return
        self._size_of_last_ties = size(self.best)
        ladder, found = self._ladder(self.main_scope), [self.best]
        with suppress(TooLarge), ladder.meter.allowing(self._long_shot(0.6)):
            for rival in ties.rivals(ladder.take_formula(size(self.best)), self.best):
                found.append(rival)  # One by one, so that running out of work keeps those found.
        for candidate in ties.ranked(found, ladder.problem, ladder.meter, self._settings.seed):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if self.main_scope.includes(self.offer.scope_of(candidate)) and self._propose(candidate):
                break

    def _propose(self, candidate: Candidate) -> bool:
        if candidate != self.best:
            adopted = self._adopt(self, candidate)
            self._smallest_found = min(self._smallest_found, size(candidate))
            if not adopted:
                return False
            self.best, self.best_scope = candidate, self.offer.scope_of(candidate)
            self._report(self)
        return True
