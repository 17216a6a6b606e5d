"""The course of one task's search, in the order in which it happens.

1. Warm start: a machine that the user gave is kept if it still fits, and otherwise repaired.
2. Quick guesses: cheap proposers run once for each main scope.
3. Turns: short stretches of bound search in this process, which is all that most tasks need.
   A machine that leaves something out then gives way to the search for a description: see `describing`.
4. Rounds: ever longer stretches of bound searches and proposers, side by side in the workers.
   For a task with no machine, the first is that search.
5. Wider scopes: one look at the machines that the main search passed over.
6. Ties: a choice among machines that are equally good.
7. Parts: a machine that is not proved is searched for what it repeats, or does in any order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.windows import propose_repair
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule import proposers
from rmlearn.learn.schedule.conditions import wants_a_recipe_first
from rmlearn.learn.schedule.describing import Describing
from rmlearn.learn.schedule.finishing import Finishing
from rmlearn.learn.schedule.given import Earlier
from rmlearn.learn.schedule.inventing import Inventing
from rmlearn.learn.schedule.jobs import proposal, proposer_jobs, prover_job
from rmlearn.learn.schedule.stopping import is_open, patience, wants_proposals
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job


class Phases:
    """The curriculum calls the public methods. `earlier` is a machine to start from."""

    def __init__(self, state: TaskState, inventing: Inventing, earlier: Earlier | None) -> None:
        self.state, self._inventing, self._earlier = state, inventing, earlier
        self._start: Candidate = ()
        self._may_keep_the_start = self._has_kept_a_hierarchy = False
        self._work_for_the_proof: float | None = None
        self._turns: Counter[Scope] = Counter()
        self._finishing, self._describing = Finishing(state), Describing(state, inventing)

    @property
    def wants_a_turn(self) -> bool:
        return self._turns[self.state.main_scope] < tuning.TURNS_BEFORE_ROUNDS and is_open(self.state)

    def take_turn(self, before_a_long_search: Callable[[], None]) -> None:
        state = self.state
        self._turns[state.main_scope] += 1
        if state.sample.needs_no_rule:
            state.bounds.record(state.widest_scope, state.lower_bound)
            state.take(())
            return
        self._describing.before_a_long_search = before_a_long_search
        self._warm_start()
        if wants_a_recipe_first(state):
            (self._describing.try_shapes if state.may_describe else self._inventing.read_the_words)()
            state.settings.clock.check()
        self._guess_quickly()
        work = tuning.TURN
        while work > 0 and patience(state) > 0:
            work -= state.prove(state.main_scope, min(work, patience(state)))
        if not state.is_solved and not state.callees.likely:
            self._describing.try_shapes()
        self.finish()

    def glance_at_recipes(self) -> None:
        self._inventing.glance()

    def jobs_of_next_round(self, keeps_solver: bool) -> list[Job]:
        """They depend on the results so far, and never on the number of cores."""
        state = self.state
        self._warm_start()
        self._guess_quickly()
        growth = min(tuning.ROUND_GROWTH**state.rounds, 1e6)
        work, limit = tuning.FIRST_ROUND * growth, state.limit
        jobs = descriptions = self._describing.jobs(self._start)
        if not descriptions and wants_proposals(state):
            jobs = proposer_jobs(state, proposers.IN_ROUNDS, self._start, growth)
        state.failed_attempts += wants_proposals(state) and not jobs  # No proposer suits the task any more.
        if not state.is_described and (recipes := self._inventing.jobs()):
            for job in jobs if not state.is_solved else ():
                job.needless_if.append(lambda: bool(recipes[0].result))
            jobs = recipes + jobs
        if patience(state) > 0:
            if state.rounds > 0 and (state.best is None or state.settings.uses_all_the_time):
                jobs += [prover_job(state, scope, work * share) for scope, share in self._wider_scopes().items()]
            work = min(work, patience(state))
            # The first attempt of a proposer often finds the very machine that the next bound would look for.
            reserve = work * tuning.RESERVE_FOR_A_BOUND * (state.rounds == 0)
            main = prover_job(state, state.main_scope, work, reserve, keeps_solver)
            ends_the_round = cache(partial(self._ends_the_round, limit=limit, is_describing=bool(descriptions)))
            for job in jobs:
                job.needless_if.append(lambda: main.result is not None and ends_the_round(main.result))
            jobs.insert(0, main)
        state.rounds += 1
        return jobs

    def _ends_the_round(self, prover: Prover, limit: float, is_describing: bool) -> bool:
        if not prover.has_reached(limit):
            return False
        return not is_describing or (prover.found is not None and not self._describing.is_in_doubt(prover.found, True))

    def finish(self) -> None:
        """Only the review comes while the main search goes on, or to a machine that the user gave."""
        state, is_ready = self.state, self._is_ready_to_finish()
        # A smaller machine does not replace a likelier one that was given, but it bears on the verdict.
        if is_ready or (state.may_describe and self._keeps_the_start() and not is_open(state)):
            self._finishing.look_once(state.main_scope.with_empty_steps(), tuning.SHARE_FOR_EMPTY_STEPS)
        if is_ready:
            self._finishing.break_ties()
        self._describing.review(self._start, was_given=self._keeps_the_start())

    def try_all_callees(self) -> None:
        """Give every machine that may be called, likely or not, one chance to shrink this one or to join its proof."""
        state = self.state
        if self._is_ready_to_finish():
            scope = state.main_scope.with_callees(state.callees.names)
            self._finishing.look_once(scope, tuning.SHARE_FOR_ALL_CALLEES)
            if state.is_settled(scope) and state.is_settled(state.main_scope.with_empty_steps()):
                self._finishing.look_once(scope.with_empty_steps(), tuning.SHARE_FOR_BOTH)
            self.finish()

    def look_for_parts(self) -> None:
        """Not while a proof may still come soon. With a time limit, the search stays open until the very end."""
        state = self.state
        is_due = not is_open(state) or state.rounds > (0 if state.settings.uses_all_the_time else 1)
        if is_due and not self._keeps_the_start():
            self._inventing.review()

    def _warm_start(self) -> None:
        state, earlier = self.state, self._earlier
        if earlier is None or not earlier.callees <= state.callees.names:
            return
        self._earlier = None
        if state.may_describe and not earlier.is_a_guess:
            state.start_describing()  # Or else a machine that is merely smaller would take its place.
        if earlier.plan is not None and self._inventing.keep(earlier.plan):
            state.work_for_the_proof, self._has_kept_a_hierarchy = tuning.TURN, True
            return
        if not earlier.rules:
            return
        self._start = as_candidate(earlier.rules, state.sample)
        scope = state.callees.scope_of(self._start)
        # The new traces may show that empty steps matter after all.
        problem = state.callees.problem(scope if state.main_scope.ignores_empty_steps else scope.with_empty_steps())
        if earlier.is_a_guess and problem.tolerates(self._start, Budget(state.settings.clock)):
            if state.consider(self._start):
                state.work_for_the_proof = self._work_for_the_proof = tuning.WORK_FOR_THE_PROOF_OF_A_GUESS
        elif problem.fits(self._start, Budget(state.settings.clock)):
            self._may_keep_the_start = True
            if state.rank(self._start) < state.best_rank and state.take(self._start, is_given=True):
                state.work_for_the_proof = tuning.TURN
        else:
            state.consider(self._start if state.sample.max_wrong_traces else None)
            state.consider(proposal(state, propose_repair, problem, self._start, tuning.WORK_FOR_A_REPAIR))

    def _guess_quickly(self) -> None:
        state = self.state
        needs_no_guess = self._keeps_the_start() or self._has_kept_a_hierarchy or state.is_described
        if needs_no_guess or state.main_scope in state.provers:
            return
        state.work_for_the_proof = self._work_for_the_proof
        for use in proposers.QUICK_GUESSES:
            if state.meets(use.when):
                problem = state.callees.problem(use.scope(state))
                if state.consider(proposal(state, use.proposer, problem, (), use.work)):
                    state.work_for_the_proof = use.work_for_the_proof
        if state.sample.max_wrong_traces:
            state.prove(state.main_scope, tuning.WORK_BEFORE_WORKERS)
            if not state.is_settled(state.main_scope):
                state.settings.run(proposer_jobs(state, proposers.AGAINST_NOISE))
                state.settings.clock.check()

    def _wider_scopes(self) -> dict[Scope, float]:
        """Those that drop a guess and are still open, with their share of the main search's work."""
        state, main, share = self.state, self.state.main_scope, tuning.WIDER_SCOPE_SHARE
        shares = {
            state.widest_scope: share**2,
            main.with_callees(state.callees.names): share,
            main.with_empty_steps(): share,
        }
        return {scope: shares[scope] for scope in reversed(shares) if scope != main and state.can_raise_bound(scope)}

    def _keeps_the_start(self) -> bool:
        return self._may_keep_the_start and bool(self._start) and self.state.best == self._start

    def _is_ready_to_finish(self) -> bool:
        return self.state.best is not None and not is_open(self.state) and not self._keeps_the_start()
