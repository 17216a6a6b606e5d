"""The stages that give a task a hierarchy of invented machines, in place of the one that the searches have found."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Stopped
from rmlearn.learn.curriculum.conditions import has_failures
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.learn.hypothesis.tables import flat_table, without_calls
from rmlearn.learn.invention.judging import Invention, as_a_call, rank_of, size_of_parts
from rmlearn.learn.invention.outlines import Outline, body_of
from rmlearn.learn.invention.proposing import Proposal, from_a_machine, from_words
from rmlearn.model.guards import GuardTooLarge


class Recipe(NamedTuple):
    """What came of the search for one."""

    leads: bool = False
    """It is as good as any machine so far."""
    is_beyond_flat_searches: bool = False


class _Fitting(NamedTuple):
    """A hierarchy that fits, and a candidate that only calls it, by which it is judged."""

    invention: Invention
    call: Candidate
    problem: Problem
    is_wanted: bool
    """Otherwise it is only of use for the flat machine that it stands for."""


def may_invent(task: LabelledTask) -> bool:
    return task.hierarchy.given.callable is not None and task.standing.aim.invents and task.data.one_tariff


def could_be_a_recipe(task: LabelledTask) -> bool:
    if (sample := task.sample.without_empty_steps) is None or sample.levels:
        return False
    is_well_tested = sample.failures >= tuning.FAILURES_THAT_MAKE_UP_FOR_GOALS
    return len(sample.goals) >= tuning.LEAST_GOALS_FOR_A_RECIPE / (1 + is_well_tested)


def try_recipes(task: LabelledTask, work: float, also_the_smallest: bool) -> Recipe:
    """The first that fits is offered. One may not, since their search knows nothing of removed steps."""
    sample, fatal = task.sample.without_empty_steps, tuple(rule.when for rule in task.data.fatal.rules(None))
    assert sample is not None
    if proposals := from_words(sample, fatal, also_the_smallest, task.request.seed, work, task.clock):
        task.look_past_the_smallest()
    recipe, by_size = Recipe(), sorted(proposals, key=lambda proposal: proposal.outline.size)
    if fitting := next(filter(None, (_fitting(task, proposal) for proposal in by_size)), None):
        with suppress(Stopped):
            recipe = _offer_flat_form(task, fitting)
        _offer(task, fitting)
    return recipe


def try_the_smallest_recipe(task: LabelledTask) -> None:
    try_recipes(task, tuning.WORK_FOR_A_RECIPE, also_the_smallest=True)


def glance_at_recipes(task: LabelledTask) -> None:
    """For a diagnosis. The smallest recipe would drop steps, and blame the few traces that show them to matter."""
    try_recipes(task, tuning.WORK_FOR_A_RECIPE_IN_A_DIAGNOSIS, also_the_smallest=False)


def keep_hierarchy(task: LabelledTask, earlier: Outline) -> bool:
    """Take one to start from, if it still fits."""
    _offer(task, _fitting(task, Proposal(earlier)))
    return task.standing.invention is not None


def look_for_parts(task: LabelledTask) -> None:
    """What the best machine repeats, or does in any order."""
    flat = Outline.of(body_of(spelling_of(task.standing.best or (), task.data).rules))
    if not (outline := from_a_machine(flat, task.sample.alphabet, task.clock)).is_plain:
        _offer(task, _fitting(task, Proposal(outline)))


def _fitting(task: LabelledTask, proposal: Proposal) -> _Fitting | None:
    # What a search hands in as the time runs out is still worth the moment that judging it takes.
    aim, clock = task.standing.aim, task.clock.extended(tuning.SECONDS_TO_JUDGE_AN_OUTLINE)
    with suppress(GuardTooLarge, Stopped):
        spellings, library = task.hierarchy.write(task.name, proposal.outline)
        call, problem = as_a_call(library, task.name, task.sample)
        size = spellings[task.name].size + size_of_parts(library, task.name) - aim.value_of_fatal_rules(task.data)
        if (rank := rank_of(call, problem, size, aim.objective, proposal.bits_saved, clock)).value < math.inf:
            is_wanted = may_invent(task) and not proposal.outline.is_plain
            return _Fitting(Invention(spellings, rank), call, problem, is_wanted)
    return None


def _offer(task: LabelledTask, fitting: _Fitting | None) -> None:
    """One that is not safe is still better than no machine."""
    standing = task.standing
    if fitting and fitting.is_wanted and not standing.is_proved:
        with suppress(GuardTooLarge):
            if not standing.is_solved or standing.aim.is_safe(fitting.call, fitting.problem):
                task.take_invention(fitting.invention)


def _offer_flat_form(task: LabelledTask, fitting: _Fitting) -> Recipe:
    """Where the hierarchy will do, only one that is small enough for the flat searches to build on."""
    call, problem = fitting.call, Problem(task.sample, fitting.problem.callees, True)
    task.clock.check()
    is_large = flat_table(call, problem, tuning.MOST_STATES_FOR_A_FLAT_RIVAL) is None
    flat = None if fitting.is_wanted and is_large else without_calls(call, problem, Budget(task.clock))
    if not (flat or fitting.is_wanted):
        return Recipe()
    if flat is not None and task.is_better(flat):
        task.take(flat, is_whole=True)
    task.has_a_recipe = has_failures(task)
    return Recipe(flat is None or task.standing.rank(flat).value == task.standing.best_rank.value, is_large)
