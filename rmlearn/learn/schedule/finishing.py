"""What a task gets once its main search is over: looks at wider scopes, and a choice among equals."""

from __future__ import annotations

import math
from contextlib import suppress
from itertools import islice

from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.heuristic import ties
from rmlearn.learn.heuristic.windows import propose_shrunk
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.hypothesis.objectives import STATES
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.conditions import has_failures
from rmlearn.learn.schedule.jobs import proposal
from rmlearn.learn.schedule.task_state import TaskState


class Finishing:
    """It remembers what it has done, so that each step may be asked for again whenever the machine has changed."""

    def __init__(self, state: TaskState) -> None:
        self.state = state
        self._looked_at: set[Prover] = set()
        self._ties_broken_at = math.inf

    def look_once(self, scope: Scope, share: float) -> None:
        state = self.state
        is_idle = (state.is_described and not state.is_proved) or (state.may_describe and not has_failures(state))
        if is_idle and scope.callees == state.main_scope.callees:
            return  # With no new callee, the look would only find a machine that is merely smaller.
        if scope == state.main_scope or not state.can_raise_bound(scope) or state.prover(scope) in self._looked_at:
            return
        self._looked_at.add(prover := state.prover(scope))
        work = self._spare_work(share)
        if state.sample.max_wrong_traces and not state.is_settled(state.main_scope):
            self._search_without_the_noise(scope, work)
        else:
            state.prove(scope, work - prover.spent, work * tuning.RESERVE_FOR_A_BOUND)
            prover.search.release_solver()

    def _search_without_the_noise(self, scope: Scope, work: float) -> Prover:
        """On the traces that the best machine keeps, the search is as fast as on clean ones, but proves nothing."""
        state, best = self.state, self.state.best or ()
        kept = state.callees.problem(scope).fitted_by(best, Budget(state.settings.clock))
        objective = state.objective.provable
        prover = Prover(kept, objective, state.settings.clock).run(objective.measure(best, kept), work)
        state.consider(prover.found)
        return prover

    def break_ties(self) -> None:
        """Among machines of the best value, take the one that should generalise best. Once for each value."""
        state = self.state
        if not (best := state.best) or (value := state.best_rank.value) >= self._ties_broken_at:
            return
        prover, is_settled = state.prover(state.main_scope), state.is_settled(state.main_scope)
        if state.sample.max_wrong_traces:
            self._ties_broken_at = value
            prover = self._search_without_the_noise(state.main_scope, tuning.WORK_WITHOUT_THE_NOISE)
            if state.best_rank.value < value:
                return self.break_ties()
            is_settled = prover.has_reached(state.objective.provable.measure(best, prover.search.problem))
        search, found, work = prover.search, [best], self._spare_work(tuning.SHARE_FOR_TIES)
        if state.objective == STATES:
            share = work * tuning.SHARE_OF_THE_TIES_FOR_SHRINKING
            found += filter(None, [proposal(state, propose_shrunk, search.problem, best, share)])
        elif not is_settled or state.limit < state.provable_rank.value:
            return
        if size(best) > tuning.LARGEST_SIZE_FOR_TIES:
            work *= (prover.spent < SECOND) * tuning.SHARE_FOR_LARGER_TIES
        with suppress(TooLarge), search.budget.allowing(work):
            for rival in islice(search.rivals(best), tuning.MOST_RIVALS):
                found.append(rival)  # They come one by one, so that running out of work keeps those found.
        self._ties_broken_at = value
        for candidate in sorted(ties.ranked(found, search.problem, search.budget, state.settings.seed), key=state.rank):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if state.main_scope.includes(state.callees.scope_of(candidate)) and state.take(candidate):
                break

    def _spare_work(self, share: float) -> float:
        """A task whose main search was long can afford more."""
        return share * (self.state.settings.spare_work + min(self.state.prover(self.state.main_scope).spent, SECOND))
