"""The search for one task's machine: which scopes and methods get how much work, and when to stop.

The main search makes two guesses that are usually right and much cheaper: that empty steps do not matter, and that
only likely callees are called. The scopes that drop a guess get a smaller share. The smallest machine wins wherever
it was found, and each bound is reported with the scope in which it was proved.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from rmlearn.learn import ties
from rmlearn.learn.candidates import Candidate, calls, size
from rmlearn.learn.climbs import Climb
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.induction import Ladder
from rmlearn.learn.objectives import STATES
from rmlearn.learn.proofs import Scope
from rmlearn.learn.relevance import narrowed
from rmlearn.learn.sequences import find_sequence
from rmlearn.learn.solver import TooLarge
from rmlearn.learn.standing import Settings, Standing
from rmlearn.learn.starts import spellings
from rmlearn.learn.units import ClimbUnit, SearchUnit
from rmlearn.learn.windows import repaired, shrunk
from rmlearn.learn.workers import Job
from rmlearn.model.machines import Machine

_TURN = 0.4 * SECOND
_TURNS_BEFORE_ROUNDS = 2
_SIDE_SHARE = 0.2
_WORK_FOR_A_SEQUENCE = 0.2 * SECOND
_WORK_FOR_FEWER_PROPOSITIONS = 1.5 * SECOND
_WORK_FOR_A_REPAIR = 1 * SECOND
_FIRST_ROUND = 2 * SECOND
_GROWTH_PER_ROUND = 1.6
_LONGEST_START = 6 * SECOND
_START_TO_CONFIRM = 0.9 * SECOND
_MOST_STARTS_PER_ROUND = 32
_PATIENCE_WITHOUT_A_MACHINE = 20 * SECOND
_PATIENCE_FOR_THE_LAST_RUNG = 12 * SECOND
_STARTS_WITHOUT_GAIN = 2
_STARTS_WITHOUT_A_MACHINE = 10


class Task:
    """`earlier` is a machine to start from. `report` is given the lower bound whenever a bound may have moved."""

    def __init__(
        self, standing: Standing, settings: Settings, earlier: Machine | None, report: Callable[[int], None]
    ) -> None:
        self.standing, self._settings, self._earlier, self._report = standing, settings, earlier, report
        self._turns: Counter[Scope] = Counter()
        self._rounds = 0
        self._draft: Candidate = ()
        self._keeps_earlier = False
        self._work_for_the_proof: float | None = None
        """Set once the machine is good enough that nothing but a cheap proof is worth waiting for."""
        self._starts = self._starts_without_gain = 0
        self._polished_at = math.inf

    @property
    def is_open(self) -> bool:
        # A machine that turns have found and left does not by itself call for workers.
        return self._wants_to_climb() or ((self._rounds > 0 or self.standing.best is None) and self._wants_to_search())

    @property
    def wants_a_turn(self) -> bool:
        return self._turns[self.standing.main_scope] < _TURNS_BEFORE_ROUNDS

    def take_turn(self) -> None:
        """A short spell in this process, which is all that most tasks need."""
        standing = self.standing
        self._turns[standing.main_scope] += 1
        if not standing.sample.has_endings:
            standing.proofs.record(Scope(False, standing.offer.names), standing.lower_bound)
            standing.propose(())
            return
        self._try_the_earlier_machine()
        if standing.main_scope not in standing.climbs and not self._keeps_earlier:
            self._try_shortcuts()
        allowance = _TURN
        while allowance > 0 and self._wants_to_climb():
            allowance -= self._climb(standing.main_scope, min(allowance, self._patience_left()))
        for scope, share in self._side_scopes().items():
            if self._wants_to_climb():
                self._climb(scope, _TURN * share)
        self.wrap_up()

    def jobs(self, leads: bool) -> list[Job]:
        """A longer round, for a task that its turns did not settle. The one that `leads` keeps its live solver."""
        self._try_the_earlier_machine()
        standing, main = self.standing, self.standing.main_scope
        allowance = _FIRST_ROUND * _GROWTH_PER_ROUND ** min(self._rounds, 30)
        jobs = []
        if climbs := self._wants_to_climb():
            jobs.append(self._climb_job(main, min(allowance, self._patience_left()), leads))
        if self._wants_to_search():
            jobs += map(self._search_job, self._starts_of_this_round(allowance))
        if climbs and self._rounds > 0 and (standing.best is None or self._settings.persist):
            jobs += [self._climb_job(scope, allowance * share, False) for scope, share in self._side_scopes().items()]
        if climbs:
            first, limit = jobs[0], standing.limit
            for job in jobs[1:]:
                job.is_needless = lambda: first.result is not None and first.result.has_reached(limit)
        self._rounds += 1
        return jobs

    def wrap_up(self) -> None:
        """Once the main search is over: look beyond its class, and choose among equals."""
        if not self.is_open:
            self._look_once(self.standing.main_scope._replace(ignores_empty_steps=False), 0.2)
            self._polish()

    def widen(self) -> None:
        """Give every machine on offer, likely or not, one chance to shrink this one or to join its proof."""
        standing = self.standing
        scope = standing.main_scope._replace(callees=standing.offer.names)
        self._look_once(scope, 0.4)
        if standing.is_settled(scope) and standing.is_settled(standing.main_scope._replace(ignores_empty_steps=False)):
            self._look_once(scope._replace(ignores_empty_steps=False), 0.1)
        self.wrap_up()

    def _starts_of_this_round(self, allowance: float) -> list[float]:
        """The work of each. Together they keep a second core about as busy as the exact search keeps the first."""
        if self._rounds == 0:
            return [0.75 * allowance]
        if self.standing.best is not None and not self._settings.persist:
            return [_START_TO_CONFIRM] * _STARTS_WITHOUT_GAIN
        pairs = min(math.ceil(0.75 * allowance / _LONGEST_START), _MOST_STARTS_PER_ROUND // 2)
        return [min(0.75 * allowance, _LONGEST_START)] * 2 * pairs

    def _side_scopes(self) -> dict[Scope, float]:
        main, names = self.standing.main_scope, self.standing.offer.names
        shares = {Scope(False, names): _SIDE_SHARE**2, main._replace(callees=names): _SIDE_SHARE}
        shares[main._replace(ignores_empty_steps=False)] = _SIDE_SHARE
        return {scope: shares[scope] for scope in reversed(shares) if scope != main and self.standing.can_climb(scope)}

    def _wants_to_climb(self) -> bool:
        return self.standing.can_climb(self.standing.main_scope) and self._patience_left() > 0

    def _wants_to_search(self) -> bool:
        patience = _STARTS_WITHOUT_A_MACHINE if self.standing.best is None else _STARTS_WITHOUT_GAIN
        has_patience = self._settings.persist or (self._starts_without_gain < patience and not self._work_for_the_proof)
        return has_patience and not self.standing.is_settled(self.standing.main_scope)

    def _patience_left(self) -> float:
        """The work that the main search may still spend without moving a bound."""
        standing, scope = self.standing, self.standing.main_scope
        climb = standing.climbs.get(scope)
        if self._settings.persist or climb is None:
            return math.inf
        if self._work_for_the_proof is not None:
            return self._work_for_the_proof - climb.spent
        if standing.best is None:
            return _PATIENCE_WITHOUT_A_MACHINE - climb.idle
        # Each rung costs several times the one before, so a proof that is many rungs away is out of reach.
        rungs_after_this = min(standing.limit - standing.lower_bound - 1, 50)
        growth = 12 if scope.callees or not scope.ignores_empty_steps else 4
        if self._settings.objective != STATES and scope.ignores_empty_steps and not scope.callees:
            rungs_after_this //= 2
        return max(self._settings.slack / 2, _PATIENCE_FOR_THE_LAST_RUNG / growth**rungs_after_this) - climb.idle

    def _climb(self, scope: Scope, allowance: float, reserve: float = 0) -> int:
        """Returns the work spent."""
        climb = self.standing.climb(scope)
        before = climb.spent
        climb.run(self.standing.limit, allowance, reserve, self._report if scope == self.standing.main_scope else None)
        self.standing.absorb(scope, climb)
        self._report(self.standing.lower_bound)
        self._settings.clock.check()
        return climb.spent - before

    def _climb_job(self, scope: Scope, allowance: float, is_local: bool) -> Job:
        standing = self.standing
        climb = standing.climb(scope)

        def merge(result: Climb | None) -> None:
            if standing.climbs.get(scope) is climb:  # Or else a callee has changed meanwhile.
                if result is None and not self._settings.clock.has_stopped():
                    climb.is_too_large = True  # It keeps killing workers, most likely for want of memory.
                standing.absorb(scope, result or climb)

        def run_here() -> Climb:
            climb.run(standing.limit, allowance, on_rung=self._report)
            return climb

        if is_local:
            return Job(run_here, merge, is_local=True)
        climb.ladder.detach()
        return Job(ClimbUnit(climb, standing.limit, allowance), merge)

    def _search_job(self, allowance: float) -> Job:
        standing, settings, number = self.standing, self._settings, self._starts
        self._starts += 1
        scope = standing.main_scope
        if number % 8 == 6:  # Now and then, doubt the guesses.
            scope = Scope(False, standing.offer.names)
        problem = standing.offer.problem(scope)
        draft = (standing.best or self._draft) if number % 2 == bool(standing.best) else ()
        if not calls(draft) <= scope.callees:
            draft = ()

        def merge(candidate: Candidate | None) -> None:
            gains = standing.offer.still_holds(problem) and standing.guess(candidate)
            self._starts_without_gain = 0 if gains else self._starts_without_gain + 1

        return Job(
            SearchUnit(problem, settings.objective, draft, settings.seed, number, allowance, settings.clock), merge
        )

    def _try_shortcuts(self) -> None:
        """Quick ways to an upper bound."""
        standing, settings = self.standing, self._settings
        problem = standing.climb(standing.main_scope).problem
        self._work_for_the_proof = None
        if (narrow := narrowed(problem)) is not None:
            climb = Climb(narrow.problem, settings.objective, settings.clock)
            climb.run(standing.limit, _WORK_FOR_FEWER_PROPOSITIONS)
            standing.guess(climb.found and narrow.lifted(climb.found))
            if climb.has_reached(standing.limit):
                # Only a proposition that looks idle could still do better, and ruling that out can take very long.
                self._work_for_the_proof = _TURN + 3 * climb.spent
                return
        if problem.ignores_empty_steps:
            with (meter := Meter(settings.clock)).allowing(_WORK_FOR_A_SEQUENCE):
                standing.guess(find_sequence(problem, meter))

    def _try_the_earlier_machine(self) -> None:
        standing = self.standing
        if self._earlier is None or not standing.offer.names.issuperset(self._earlier.callees):
            return
        drafts, self._earlier = spellings(self._earlier, standing.sample), None
        meter = Meter(self._settings.clock)
        for draft in drafts:
            problem = standing.offer.problem(standing.offer.scope_of(draft))
            if problem.counterexample(draft, meter) is None:
                if standing.guess(draft):
                    self._keeps_earlier, self._work_for_the_proof = True, _TURN
                return
        self._draft = drafts[0]
        problem = standing.offer.problem(Scope(standing.main_scope.ignores_empty_steps, calls(self._draft)))
        if problem.ignores_empty_steps and not standing.offer.scope_of(self._draft).ignores_empty_steps:
            problem = standing.offer.problem(Scope(False, calls(self._draft)))
        with meter.allowing(_WORK_FOR_A_REPAIR):
            standing.guess(repaired(problem, self._draft, meter))

    def _look_once(self, scope: Scope, effort: float) -> None:
        standing = self.standing
        if standing.best and not self._keeps_earlier and scope != standing.main_scope and standing.can_climb(scope):
            climb = standing.climb(scope)
            if not climb.has_had_its_look:
                climb.has_had_its_look = True
                allowance = self._long_shot(effort)
                # A rung costs about twice all those below it, so one that is started late would not be finished.
                self._climb(scope, allowance - climb.spent, reserve=allowance * 2 / 3)
                climb.ladder.detach()

    def _long_shot(self, effort: float) -> float:
        return effort * (self._settings.slack + min(self.standing.climb(self.standing.main_scope).spent, SECOND))

    def _polish(self) -> None:
        """Among machines of the best value, look for the one that should generalise best. Once for each value."""
        standing, best = self.standing, self.standing.best
        if not best or self._keeps_earlier or (value := self._settings.objective.value(best)) >= self._polished_at:
            return
        climb = standing.climb(standing.main_scope)
        problem, meter, ladder = climb.problem, climb.ladder.meter, climb.ladder
        found = [best]
        if not isinstance(ladder, Ladder):
            with meter.allowing(self._long_shot(0.1)):
                found.append(shrunk(problem, best, self._settings.objective, meter, self._settings.seed))
        elif standing.is_settled(standing.main_scope):
            with suppress(TooLarge), meter.allowing(self._long_shot(0.6 if size(best) <= 16 else 0.1)):
                for rival in ties.rivals(ladder.take_formula(size(best)), best):
                    found.append(rival)  # One by one, so that running out of work keeps those found.
        else:
            return
        self._polished_at = value
        for candidate in ties.ranked(found, problem, meter, self._settings.seed):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if standing.main_scope.includes(standing.offer.scope_of(candidate)) and standing.propose(candidate):
                break
