"""When one task is given a hierarchy of invented machines, in place of the machine that the searches have found."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Stopped
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.learn.hypothesis.tables import flat_table, without_calls
from rmlearn.learn.invention.judging import Invention, as_a_call, rank_of, size_of_parts
from rmlearn.learn.invention.plans import Plan, body_of
from rmlearn.learn.invention.proposing import Proposal, from_a_machine, from_words
from rmlearn.learn.schedule.conditions import has_failures
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.library import Library

Write = Callable[[Plan], tuple[dict[str, Spelling], Library]]
"""A plan's new machines, and a library that has them and all that they call."""


class Inventing:
    """With `is_forbidden`, a recipe is only of use for the flat machine that it stands for."""

    def __init__(self, task: str, state: TaskState, write: Write, is_forbidden: bool) -> None:
        self._task, self.state, self._write = task, state, write
        self._is_allowed = not is_forbidden and state.objective != STATES and state.data.one_tariff
        self._has_read_the_words = self._recipe_leads = False
        self._factored: Candidate = ()

    def jobs(self) -> list[Job]:
        """The search for a recipe, once, where one could fit."""
        return self._recipe_jobs(not self.state.may_describe, tuning.WORK_FOR_A_RECIPE)

    def read_the_words(self) -> bool:
        """That search, here and now. Says whether a recipe is as good as any machine so far."""
        for job in self.jobs():
            job.merge(job.search())
        return self._recipe_leads

    def glance(self) -> None:
        """For a diagnosis. The smallest recipe would drop steps, and blame the few traces that show them to matter."""
        for job in self._recipe_jobs(also_the_smallest=False, work=tuning.WORK_FOR_A_RECIPE_IN_A_DIAGNOSIS):
            job.merge(job.search())

    def _recipe_jobs(self, also_the_smallest: bool, work: float) -> list[Job]:
        state, sample = self.state, self.state.sample.without_empty_steps
        if self._has_read_the_words or sample is None or state.objective == STATES or sample.levels:
            return []
        self._has_read_the_words = True
        is_well_tested = state.may_describe and sample.failures >= tuning.FAILURES_THAT_MAKE_UP_FOR_GOALS
        if len(sample.goals) < tuning.LEAST_GOALS_FOR_A_RECIPE / (1 + is_well_tested):
            return []
        fatal, settings = tuple(rule.when for rule in state.data.fatal.rules(None)), state.settings
        search = partial(from_words, sample, fatal, also_the_smallest, settings.seed, work, settings.clock)
        return [Job("recipe", search, self._merge)]

    def keep(self, earlier: Plan) -> bool:
        """Take a hierarchy to start from, if it still fits."""
        self._offer(Proposal(earlier), wants_flat_form=False)
        return self.state.invention is not None

    def review(self) -> None:
        """A proved machine takes the place of any hierarchy. One that is not proved is searched for parts."""
        state = self.state
        if state.is_proved:
            state.drop_invention()
        elif self._is_allowed and state.best and state.best != self._factored:
            self._factored, flat = state.best, Plan.of(body_of(spelling_of(state.best, state.data).rules))
            if not (plan := from_a_machine(flat, state.sample.alphabet, state.settings.clock)).is_plain:
                self._offer(Proposal(plan), wants_flat_form=False)

    def _merge(self, proposals: Sequence[Proposal] | None) -> None:
        if proposals and self.state.may_describe:
            self.state.start_describing()
        for proposal in sorted(proposals or (), key=lambda proposal: proposal.plan.size):
            if self._offer(proposal, wants_flat_form=True):
                break

    def _offer(self, proposal: Proposal, wants_flat_form: bool) -> bool:
        """Returns whether it fits. A recipe may not, since its search knows nothing of removed steps."""
        state, plan = self.state, proposal.plan
        # What a search hands in as the time runs out is still worth the moment that judging it takes.
        clock = state.settings.clock.extended(tuning.SECONDS_TO_JUDGE_A_PLAN)
        with suppress(GuardTooLarge, Stopped):
            spellings, library = self._write(plan)
            call, problem = as_a_call(library, self._task, state.sample)
            size = spellings[self._task].size + size_of_parts(library, self._task) - state.value_of_fatal_rules
            rank = rank_of(call, problem, size, state.objective, proposal.bits_saved, clock)
            if rank.value == math.inf:
                return False
            if wants_flat_form:
                with suppress(Stopped):
                    self._offer_flat_form(call, problem, is_needed=plan.is_plain or not self._is_allowed)
            if self._is_allowed and not plan.is_plain and not state.is_proved and self._is_safe(call, problem):
                state.take_invention(Invention(spellings, rank))
            return True
        return False

    def _is_safe(self, call: Candidate, problem: Problem) -> bool:
        """One that is not is still better than no machine."""
        if self.state.objective != DESCRIPTION or not self.state.is_solved:
            return True
        from rmlearn.learn.hypothesis.description.corrections import has_a_bypass

        return not has_a_bypass(call, problem)

    def _offer_flat_form(self, call: Candidate, problem: Problem, is_needed: bool) -> None:
        """Where a hierarchy will do, only one that is small enough for the flat searches to build on."""
        state, problem = self.state, Problem(problem.sample, problem.callees, True)
        state.settings.clock.check()
        is_large = flat_table(call, problem, tuning.MOST_STATES_FOR_A_FLAT_RIVAL) is None
        flat = without_calls(call, problem, Budget(state.settings.clock)) if is_needed or not is_large else None
        if flat is not None and state.rank(flat) < state.best_rank and state.take(flat, is_whole=True):
            self._factored = state.best or ()
        if flat or not is_needed:
            self._recipe_leads = flat is None or state.rank(flat).value == state.best_rank.value
            state.has_a_recipe, state.is_beyond_flat_searches = has_failures(state), is_large
