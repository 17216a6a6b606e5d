"""When a task looks past its smallest machine, for the one with the shortest description.

That search is costly, and mostly finds the smallest again. So by default a task is searched by size until there is a
reason to doubt the result: it has no machine, or one that leaves out something that the agent knows.
"""

from __future__ import annotations

from collections.abc import Callable

from rmlearn.learn import tuning
from rmlearn.learn.heuristic.counters import propose_counters
from rmlearn.learn.heuristic.respelling import propose_respelt
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.schedule import proposers
from rmlearn.learn.schedule.conditions import can_describe, has_failures, is_a_language, is_clean, without_empty_steps
from rmlearn.learn.schedule.inventing import Inventing
from rmlearn.learn.schedule.jobs import proposal, proposer_jobs
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job


class Describing:
    """It does nothing for a task that is only to be made small."""

    def __init__(self, state: TaskState, inventing: Inventing) -> None:
        self.state, self._inventing = state, inventing
        self.before_a_long_search: Callable[[], None] = lambda: None
        self._has_tried_shapes = self._has_searched = False
        self._checked: Candidate | None = None
        self._respelt: tuple[Candidate, frozenset[str]] | None = None

    def try_shapes(self) -> None:
        """A product of counters, or else a recipe. Neither needs a worker."""
        state = self.state
        if self._has_tried_shapes or not state.may_describe:
            return
        self._has_tried_shapes, problem = True, state.callees.problem(without_empty_steps(state))
        # A recipe can fit a product too, by ignoring all but the first turn of each counter.
        if is_clean(state) and (product := proposal(state, propose_counters, problem, (), tuning.WORK_FOR_COUNTERS)):
            state.start_describing()
            is_tested = state.take(product, is_whole=True)
        else:
            is_tested = self._inventing.read_the_words() and state.sample.failures >= tuning.FAILURES_TO_TRUST
        state.settings.clock.check()
        if state.is_beyond_flat_searches or (is_tested and not self.is_in_doubt(state.best, was_shrunk=False)):
            self._has_searched = state.is_described = True

    def review(self, start: Candidate, was_given: bool) -> None:
        """At once, so that no other task comes to call a machine that is merely small."""
        state = self.state
        if not state.may_describe or state.best is None:
            return
        if not self._has_searched and state.best != self._checked:
            self._checked, is_untested = state.best, not (was_given or (state.wants_a_proof and has_failures(state)))
            if is_untested or self.is_in_doubt(state.best, was_shrunk=not was_given):
                state.start_describing()
                self.try_shapes()
                if not self._has_searched:
                    self.before_a_long_search()
                    state.settings.run(self._search(start))
                    state.settings.clock.check()
        if self._has_searched:
            # Without a purpose the shortest description is the smallest machine, so the search goes on as for size.
            state.is_described = state.is_described or state.shows_purpose()
            self._respell()

    def jobs(self, start: Candidate) -> list[Job]:
        """For the first round of a task that the turns have not solved, and that has no other to build on."""
        state = self.state
        is_on_its_own = not state.callees.likely or not state.wants_a_proof
        if self._has_searched or state.is_solved or not (state.may_describe and is_on_its_own):
            return []
        if state.wants_a_proof and (not can_describe(state) or is_a_language(state)):
            return []
        self.before_a_long_search()
        state.start_describing()
        return self._search(start)

    def _search(self, start: Candidate) -> list[Job]:
        self._has_searched = True
        return proposer_jobs(self.state, proposers.FOR_A_DESCRIPTION, start)

    def is_in_doubt(self, machine: Candidate | None, was_shrunk: bool) -> bool:
        from rmlearn.learn.hypothesis.description.length import description_of
        from rmlearn.learn.hypothesis.description.omissions import leaves_something_out

        if not machine:
            return False
        description = description_of(self.state.sample)
        replay = description.replay(machine, self.state.callees.problem_for(machine))
        return replay is not None and leaves_something_out(description, replay, machine if was_shrunk else ())

    def _respell(self) -> None:
        """The search for a description makes no calls."""
        state = self.state
        if not (state.is_described and state.best and state.callees.likely) or state.is_proved:
            return
        if self._respelt != (state.best, state.callees.likely):
            problem = state.callees.problem(state.main_scope)
            state.consider(proposal(state, propose_respelt, problem, state.best, tuning.TURN))
            self._respelt = state.best, state.callees.likely
