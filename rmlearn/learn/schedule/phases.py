"""The course of one task's search, in the order in which it happens.

1. Warm start: a machine that the user gave is kept if it still fits, and otherwise repaired.
2. Quick guesses: cheap proposers run once for each main scope.
3. Turns: short stretches of bound search in this process, which is all that most tasks need.
   Where the description is minimised, the first turn also runs the search for it.
4. Rounds: ever longer stretches of bound searches and proposers, side by side in the workers.
5. Wider scopes: one look at the machines that the main search passed over.
6. Ties: a choice among machines that are equally good.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from rmlearn.learn import options
from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.heuristic import ties
from rmlearn.learn.heuristic.factoring import propose_factored
from rmlearn.learn.heuristic.proposer import Proposer, Request, best_proposal
from rmlearn.learn.heuristic.windows import propose_repair, propose_shrunk
from rmlearn.learn.hypothesis.candidates import Candidate, calls, size
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule import proposers
from rmlearn.learn.schedule.jobs import proposer_jobs, prover_job
from rmlearn.learn.schedule.stopping import is_open, patience, wants_proposals
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job
from rmlearn.model.machines import Rule


class Phases:
    """The curriculum calls the public methods. `earlier` has the rules of a machine to start from."""

    def __init__(self, state: TaskState, earlier: Sequence[Rule] | None) -> None:
        self.state, self._earlier = state, earlier
        self._start: Candidate = ()
        self._with_dead_ends: Candidate = ()
        self._turns: Counter[Scope] = Counter()
        self._looked_at: set[Prover] = set()
        self._ties_broken_at = math.inf

    @property
    def wants_a_turn(self) -> bool:
        return self._turns[self.state.main_scope] < options.TURNS_BEFORE_ROUNDS and is_open(self.state)

    def take_turn(self) -> None:
        state = self.state
        self._turns[state.main_scope] += 1
        if state.sample.needs_no_rule:
            state.bounds.record(state.widest_scope, state.lower_bound)
            state.take(())
            return
        self._warm_start()
        self._guess_quickly()
        work = options.TURN
        while work > 0 and patience(state) > 0:
            work -= state.prove(state.main_scope, min(work, patience(state)))
        if state.objective == DESCRIPTION:
            self._describe()
        self.finish()

    def jobs_of_next_round(self, keeps_solver: bool) -> list[Job]:
        """They depend on the results so far, and never on the number of cores."""
        state = self.state
        self._warm_start()
        self._guess_quickly()
        growth = min(options.ROUND_GROWTH**state.rounds, 1e6)
        work, limit = options.FIRST_ROUND * growth, state.limit
        jobs = proposer_jobs(state, proposers.IN_ROUNDS, self._start, growth) if wants_proposals(state) else []
        state.failed_attempts += wants_proposals(state) and not jobs  # No proposer suits the task any more.
        if patience(state) > 0:
            if state.rounds > 0 and (state.best is None or state.settings.uses_all_the_time):
                jobs += [prover_job(state, scope, work * share) for scope, share in self._wider_scopes().items()]
            work = min(work, patience(state))
            # The first attempt of a proposer often finds the very machine that the next bound would look for.
            main = prover_job(state, state.main_scope, work, _reserve(work) * (state.rounds == 0), keeps_solver)
            for job in jobs:
                job.needless_if.append(lambda: main.result is not None and main.result.has_reached(limit))
            jobs.insert(0, main)
        state.rounds += 1
        return jobs

    def finish(self) -> None:
        """Does nothing while the main search goes on, nor to a machine that the user gave."""
        if self._is_ready_to_finish():
            self._look_once(self.state.main_scope.with_empty_steps(), options.SHARE_FOR_EMPTY_STEPS)
            self._break_ties()
            if self.state.objective == DESCRIPTION:
                self._add_likely_dead_ends()

    def try_all_callees(self) -> None:
        """Give every machine that may be called, likely or not, one chance to shrink this one or to join its proof."""
        state = self.state
        if self._is_ready_to_finish():
            scope = state.main_scope.with_callees(state.callees.names)
            self._look_once(scope, options.SHARE_FOR_ALL_CALLEES)
            if state.is_settled(scope) and state.is_settled(state.main_scope.with_empty_steps()):
                self._look_once(scope.with_empty_steps(), options.SHARE_FOR_BOTH)
            self.finish()

    def _warm_start(self) -> None:
        state = self.state
        if self._earlier is None or any(rule.call not in (None, *state.callees.names) for rule in self._earlier):
            return
        self._start, self._earlier = as_candidate(self._earlier, state.sample), None
        scope = state.callees.scope_of(self._start)
        # The new traces may show that empty steps matter after all.
        problem = state.callees.problem(scope if state.main_scope.ignores_empty_steps else scope.with_empty_steps())
        if problem.fits(self._start, Budget(state.settings.clock)):
            if state.rank(self._start) < state.best_rank and state.take(self._start):
                state.work_for_the_proof = options.TURN
        else:
            state.consider(self._start if state.sample.max_wrong_traces else None)
            state.consider(self._proposal(propose_repair, problem, self._start, options.WORK_FOR_A_REPAIR))

    def _guess_quickly(self) -> None:
        state = self.state
        if state.main_scope in state.provers or self._keeps_the_start():
            return
        state.work_for_the_proof = None
        for use in proposers.QUICK_GUESSES:
            if state.meets(use.when) and state.consider(
                self._proposal(use.proposer, state.callees.problem(use.scope(state)), (), use.work)
            ):
                state.work_for_the_proof = use.work_for_the_proof
        if state.sample.max_wrong_traces:
            state.prove(state.main_scope, options.WORK_BEFORE_WORKERS)
            if not state.is_settled(state.main_scope):
                state.settings.workers.run(proposer_jobs(state, proposers.AGAINST_NOISE))
                state.settings.clock.check()

    def _describe(self) -> None:
        """It comes within the first turn, so that no other task comes to call a machine that is merely small."""
        state = self.state
        if self._turns.total() == 1:
            state.settings.workers.run(proposer_jobs(state, proposers.FOR_A_DESCRIPTION, self._start))
            state.settings.clock.check()
        if not state.shows_skill():
            return  # The shortest description is then the smallest machine, so the search goes on as for size.
        state.work_for_the_proof = 0
        if state.callees.likely and state.best and state.limit < state.provable_value(state.best):
            problem = state.callees.problem(state.main_scope)
            state.consider(self._proposal(propose_factored, problem, state.best, options.TURN))

    def _add_likely_dead_ends(self) -> None:
        from rmlearn.learn.hypothesis.description.dead_ends import with_likely_dead_ends
        from rmlearn.learn.hypothesis.description.length import description_of

        state = self.state
        if state.best and state.best != self._with_dead_ends and not calls(state.best) and state.shows_skill():
            guess, budget = (
                with_likely_dead_ends(state.best, description_of(state.sample)),
                Budget(state.settings.clock),
            )
            # The description knows only a spread of a large sample, and nothing of removed steps.
            if state.callees.problem_for(guess).errors(guess, budget) == state.best_rank.errors:
                state.take(guess)
            self._with_dead_ends = state.best

    def _wider_scopes(self) -> dict[Scope, float]:
        """Those that drop a guess and are still open, with their share of the main search's work."""
        state, main, share = self.state, self.state.main_scope, options.WIDER_SCOPE_SHARE
        shares = {
            state.widest_scope: share**2,
            main.with_callees(state.callees.names): share,
            main.with_empty_steps(): share,
        }
        return {scope: shares[scope] for scope in reversed(shares) if scope != main and state.can_raise_bound(scope)}

    def _look_once(self, scope: Scope, share: float) -> None:
        state = self.state
        is_idle = state.work_for_the_proof == 0 or not proposers.has_failures(state)
        if state.objective == DESCRIPTION and is_idle and scope.callees == state.main_scope.callees:
            return  # With no new callee, the look would only find a machine that is merely smaller.
        if (
            scope == state.main_scope
            or not state.can_raise_bound(scope)
            or (prover := state.prover(scope)) in self._looked_at
        ):
            return
        self._looked_at.add(prover)
        work = self._spare_work(share)
        if state.sample.max_wrong_traces and not state.is_settled(state.main_scope):
            self._search_without_the_noise(scope, work)
        else:
            state.prove(scope, work - prover.spent, _reserve(work))
            prover.search.release_solver()

    def _search_without_the_noise(self, scope: Scope, work: float) -> Prover:
        """On the traces that the best machine keeps, the search is as fast as on clean ones, but proves nothing."""
        state, best = self.state, self.state.best or ()
        kept = state.callees.problem(scope).fitted_by(best, Budget(state.settings.clock))
        objective = state.objective.provable
        prover = Prover(kept, objective, state.settings.clock).run(objective.measure(best, kept), work)
        state.consider(prover.found)
        return prover

    def _break_ties(self) -> None:
        """Among machines of the best value, take the one that should generalise best. Once for each value."""
        state = self.state
        if not (best := state.best) or (value := state.best_rank.value) >= self._ties_broken_at:
            return
        prover, is_settled = state.prover(state.main_scope), state.is_settled(state.main_scope)
        if state.sample.max_wrong_traces:
            self._ties_broken_at = value
            prover = self._search_without_the_noise(state.main_scope, options.WORK_WITHOUT_THE_NOISE)
            if state.best_rank.value < value:
                return self._break_ties()
            is_settled = prover.has_reached(state.objective.provable.measure(best, prover.search.problem))
        search, found, work = prover.search, [best], self._spare_work(options.SHARE_FOR_TIES)
        if state.objective == STATES:
            found += filter(None, [self._proposal(propose_shrunk, search.problem, best, work / 6)])
        elif not is_settled or state.limit < state.provable_value(best):
            return
        if size(best) > options.LARGEST_SIZE_FOR_TIES:
            work *= (prover.spent < SECOND) / 4
        with suppress(TooLarge), search.budget.allowing(work):
            for rival in islice(search.rivals(best), options.MOST_RIVALS):
                found.append(rival)  # They come one by one, so that running out of work keeps those found.
        self._ties_broken_at = value
        for candidate in sorted(ties.ranked(found, search.problem, search.budget, state.settings.seed), key=state.rank):
            # A rival outside the scope that the proof speaks of would lose the proof.
            if state.main_scope.includes(state.callees.scope_of(candidate)) and state.take(candidate):
                break

    def _keeps_the_start(self) -> bool:
        return bool(self._start) and self.state.best == self._start and self.state.objective != DESCRIPTION

    def _is_ready_to_finish(self) -> bool:
        return self.state.best is not None and not is_open(self.state) and not self._keeps_the_start()

    def _spare_work(self, share: float) -> float:
        """A task whose main search was long can afford more."""
        return share * (self.state.settings.spare_work + min(self.state.prover(self.state.main_scope).spent, SECOND))

    def _proposal(self, proposer: Proposer, problem: Problem, start: Candidate, work: float) -> Candidate | None:
        state = self.state
        request = Request(problem, state.objective, state.limit, start, state.settings.seed)
        return best_proposal(proposer, request, work, state.settings.clock)


def _reserve(work: float) -> float:
    """A bound costs about twice all those below it, so one that is started with less than this left is not finished."""
    return work * 2 / 3
