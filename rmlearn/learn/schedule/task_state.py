"""Where one task stands: its best machine, its lower bounds, and the searches that feed them.

The main search makes two guesses that are usually right and much cheaper: that empty steps do not matter, and that
only likely callees are called. The scopes that drop a guess get a smaller share. The smallest machine wins wherever
it was found, and each bound is reported with the scope in which it was proved.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Set
from dataclasses import dataclass

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.exact.bound_search import Climb
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule, calls, size
from rmlearn.learn.hypothesis.objectives import NO_MACHINE, Objective, Rank
from rmlearn.learn.hypothesis.scopes import LowerBounds, Scope
from rmlearn.learn.schedule.callees import Callees
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.library import Library

_SIDE_SHARE = 0.2
_SIZE_BEYOND_SUSPICION = 50
_TRACES_PER_RULE = 4


@dataclass(frozen=True)
class Settings:
    objective: Objective
    clock: Clock
    seed: int
    persist: bool
    """Go on when bounds have stopped moving."""
    slack: float
    """The work that a task may spend on each long shot."""
    workers: Workers


class TaskState:
    """`adopt` is shown each better machine with its gain, and may refuse it. `report` is given the lower bound."""

    def __init__(
        self,
        sample: Sample,
        settings: Settings,
        adopt: Callable[[Candidate, float], bool],
        report: Callable[[int], None],
        merged: Callable[[Candidate], Candidate],
    ) -> None:
        self.sample, self.settings, self._adopt, self.report = sample, settings, adopt, report
        self._merged = merged
        self.offer = Callees(sample)
        self.best: Candidate | None = None
        self.best_rank = NO_MACHINE
        self.best_scope = Scope(sample.without_empty_steps is not None, frozenset())
        self.proofs = LowerBounds(for_any_scope=settings.objective.floor(sample))
        self.limit = math.inf
        """The lowest value of any machine known to fit, even one that was refused."""
        self.memorised = False
        self.climbs: dict[Scope, Climb] = {}

    @property
    def main_scope(self) -> Scope:
        return Scope(self.best_scope.ignores_empty_steps, self.offer.likely | self.best_scope.callees)

    @property
    def value(self) -> int | None:
        return None if self.best is None else int(self.best_rank.value)

    @property
    def lower_bound(self) -> int:
        return self.proofs.lower_bound(self.main_scope)

    def is_settled(self, scope: Scope) -> bool:
        return self.proofs.lower_bound(scope) >= self.limit

    def can_climb(self, scope: Scope) -> bool:
        return not self.is_settled(scope) and not (scope in self.climbs and self.climbs[scope].is_too_large)

    def side_scopes(self) -> dict[Scope, float]:
        """Those that drop a guess and are still open, with their share of the main search's work."""
        main, names = self.main_scope, self.offer.names
        shares = {Scope(False, names): _SIDE_SHARE**2, main._replace(callees=names): _SIDE_SHARE}
        shares[main._replace(ignores_empty_steps=False)] = _SIDE_SHARE
        return {scope: shares[scope] for scope in reversed(shares) if scope != main and self.can_climb(scope)}

    def advance(self, scope: Scope, allowance: float, reserve: float = 0) -> int:
        """Climb here and now. Returns the work spent."""
        climb = self.climb(scope)
        before = climb.spent
        climb.run(self.limit, allowance, reserve, self.report if scope == self.main_scope else None)
        self.absorb(scope, climb)
        self.report(self.lower_bound)
        self.settings.clock.check()
        return climb.spent - before

    def climb(self, scope: Scope) -> Climb:
        """The scope's climb, told of all that has been proved elsewhere."""
        if scope not in self.climbs:
            self.climbs[scope] = Climb(self.offer.problem(scope), self.settings.objective, self.settings.clock)
        climb = self.climbs[scope]
        climb.ladder.lower_bound = max(climb.ladder.lower_bound, self.proofs.lower_bound(scope))
        return climb

    def absorb(self, scope: Scope, climb: Climb) -> None:
        """Take in what a climb has found and proved. One that ran elsewhere comes back as a copy."""
        climb.ladder.problem = self.climbs[scope].ladder.problem
        climb.ladder.budget.clock = self.settings.clock
        self.climbs[scope] = climb
        self.proofs.record(scope, climb.ladder.lower_bound)
        found, climb.found = climb.found, None
        if found is not None and self.is_better(found):
            self.propose(found)

    def guess(self, candidate: Candidate | None) -> bool:
        """Take a fitting machine that comes with no proof, if it is better and does not merely list the traces."""
        if candidate is None or not self.is_better(candidate):
            return False
        is_bulky = size(candidate) > _SIZE_BEYOND_SUSPICION and len(candidate) * _TRACES_PER_RULE > len(
            self.sample.words
        )
        if is_bulky and self.rank(candidate).value > self.lower_bound:
            self.memorised = True
            return False
        return self.propose(candidate)

    def propose(self, candidate: Candidate) -> bool:
        if candidate != self.best:
            candidate = self._merged(self._without_planted_literals(candidate))
            rank = self.rank(candidate)
            adopted = self._adopt(candidate, self.best_rank.value - rank.value)
            self.limit = min(self.limit, rank.value)
            if not adopted:
                return False
            self.best, self.best_rank, self.best_scope = candidate, rank, self.offer.scope_of(candidate)
        return True

    def _without_planted_literals(self, candidate: Candidate) -> Candidate:
        """A literal that holds wherever the rest of its guard does would only make it seem to ignore empty steps."""
        shown = [self.sample.masks[letter] for letter in self.sample.letters_seen]

        def plain(rule: NumberedRule) -> NumberedRule:
            wider = rule._replace(present=0)
            return wider if rule.present and all(rule.holds(mask) for mask in shown if wider.holds(mask)) else rule

        return tuple(map(plain, candidate))

    def forget(self, changed: Set[str]) -> None:
        """These machines have changed, so what was worked out about calling them no longer holds."""
        self.offer.withdraw(changed)
        self.proofs.forget(changed)
        self.climbs = {scope: climb for scope, climb in self.climbs.items() if not scope.callees & changed}

    def reconsider(self, library: Library) -> None:
        """The best machine still fits, but its callees have changed, and with them perhaps its class."""
        assert self.best is not None
        self.offer.extend(library, self.best_scope.callees)
        self.best_scope, self.best_rank = self.offer.scope_of(self.best), self.rank(self.best)
        self.limit = self.best_rank.value

    def rank(self, candidate: Candidate) -> Rank:
        problem = self.offer.problem(Scope(False, calls(candidate)))
        return self.settings.objective.rank(candidate, problem, Budget(Clock()))

    def is_better(self, candidate: Candidate) -> bool:
        return self.rank(candidate) < self.best_rank
