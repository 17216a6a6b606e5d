"""The stages of diagnosis: a brief, more lenient run shows what a small machine would ask for.

They are for a task that has no machine, or a bloated one. `findings` weighs what they find.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.conditions import has_a_time_limit, is_unsolved
from rmlearn.learn.curriculum.gathering import verified_result
from rmlearn.learn.curriculum.given import Earlier
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.stopping import is_open
from rmlearn.learn.curriculum.task import LabelledTask, enrolled
from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.diagnosis.doubts import has_lonely_rules, rules_share_a_witness
from rmlearn.learn.diagnosis.findings import diagnosis_of, finding_of, is_convincing_as_a_recipe, with_most_noise
from rmlearn.learn.diagnosis.signs import only_the_prize_varies
from rmlearn.learn.hypothesis.candidates import calls
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.learn.results import Finding
from rmlearn.learn.schedule.loop import Status
from rmlearn.learn.schedule.stages import EVERY_PHASE, Plan
from rmlearn.model.leniency import Leniency
from rmlearn.model.traces import Outcome

_LEAST_TRACES_TO_DOUBT, _LEAST_SIZE_TO_DOUBT = 20, 7
"""With fewer traces every rule rests on few, and a smaller machine cannot be much bloated."""
_UNSOLVED_TASKS_TO_DOUBT_AT_ONCE = 3
"""One task may just be hard, but so many point to the logs."""


class Trial(NamedTuple):
    aim: Aim
    plan: Plan[LabelledTask]


# When they are due


def cannot_wait(task: LabelledTask) -> bool:
    """A round is coming, and either one has failed already or there is reason not to wait for that."""
    is_urgent = _shows_a_sign(task) if is_unsolved(task) else has_a_time_limit(task)
    is_urgent |= sum(map(is_unsolved, task.peers)) >= _UNSOLVED_TASKS_TO_DOUBT_AT_ONCE
    return (is_urgent or any(peer.rounds for peer in task.peers)) and any(map(is_open, task.peers))


def could_be_bloated(task: LabelledTask) -> bool:
    is_ample = len(task.data.traces) >= _LEAST_TRACES_TO_DOUBT
    return task.standing.is_solved and is_ample and task.standing.written_rank.size >= _LEAST_SIZE_TO_DOUBT


def rests_on_few_traces(task: LabelledTask) -> bool:
    return task.suspicions.rests_on_few_traces


def could_hide_a_slip(task: LabelledTask) -> bool:
    """A recipe or a large machine has room to fit a wrong trace without any rule that is there for it alone."""
    standing = task.standing
    is_a_recipe = standing.best is None or (
        task.has_a_recipe and not (standing.is_proved or standing.best_scope.callees)
    )
    has_room = is_a_recipe or standing.written_rank.size > tuning.LARGEST_SIZE_BEYOND_SUSPICION
    return could_be_bloated(task) and (has_room or rests_on_few_traces(task) or _shows_a_sign(task))


def needs_relearning(task: LabelledTask) -> bool:
    if task.suspicions.was_relearned:
        return False
    return is_unsolved(task) or (could_be_bloated(task) and not task.standing.invention and _shows_a_sign(task))


def is_hopeless(task: LabelledTask) -> bool:
    return task.rounds > 0 and task.suspicions.are_plain and is_unsolved(task)


def _shows_a_sign(task: LabelledTask) -> bool:
    if task.suspicions.shows_a_sign is None:
        runs_on = not task.data.leniency.fixed_horizon and end_at_random(task.data.traces)
        task.suspicions.shows_a_sign = runs_on or only_the_prize_varies(task.data)
    return task.suspicions.shows_a_sign


# What they do


def look_for_rare_rules(task: LabelledTask) -> None:
    task.suspicions.rests_on_few_traces = has_lonely_rules(task) or rules_share_a_witness(task)


def glance(task: LabelledTask, trial: Trial) -> None:
    """Only for a recipe, which is quick, since most such tasks are merely large."""
    for leniency in _more_lenient(task.data.leniency):
        if (leniency == with_most_noise(task.data.leniency) or _shows_a_sign(task)) and _could_gain(task, leniency):
            for _, finding in _relearned([task], leniency, trial, {}):
                if is_convincing_as_a_recipe(finding, len(task.data.traces)):
                    task.suspicions.findings.append(finding)


def in_every_way(task: LabelledTask, trial: Trial) -> None:
    """All the tasks that need it in one run, since a task may be small only once its subtasks are."""
    tasks = list(filter(needs_relearning, task.peers))
    for each in tasks:
        each.suspicions.was_relearned = True
    for leniency in _more_lenient(task.data.leniency):
        for each, finding in _relearned([each for each in tasks if _could_gain(each, leniency)], leniency, trial, {}):
            each.suspicions.findings.append(finding)


def with_noise(task: LabelledTask, trial: Trial, earlier: Mapping[str, Earlier] | None = None) -> None:
    if not diagnosis_of(task):
        for _, finding in _relearned([task], with_most_noise(task.data.leniency), trial, earlier or {}):
            task.suspicions.findings.append(finding)


def from_its_machine(task: LabelledTask, trial: Trial) -> None:
    """With noise. The turns did not find this machine, so they would find none without its wrong lines either."""
    best = task.standing.best or ()
    guess = Earlier(spelling_of(best, task.data).rules, None, calls(best), is_a_guess=True)
    with_noise(task, trial, {task.name: guess})


def give_up(task: LabelledTask) -> None:
    """Leave the search to whatever a time limit allows."""
    task.hopes.expect_no_better(0)


def _more_lenient(given: Leniency) -> Iterator[Leniency]:
    noisy = with_most_noise(given)
    kinds = [replace(given, fixed_horizon=True), noisy, replace(noisy, fixed_horizon=True)]
    return (each for each in dict.fromkeys([*kinds, replace(given, reward_tolerance=math.inf)]) if each != given)


def _could_gain(task: LabelledTask, leniency: Leniency) -> bool:
    data, suspicions = task.data, task.suspicions
    if leniency.reward_tolerance != data.leniency.reward_tolerance:
        has_goals = data.has_own_rewards and Outcome.GOAL in data.sample.outcomes
        return has_goals and (not suspicions.findings or only_the_prize_varies(data))
    # One wrong trace can look like one that runs on, so a few of those are weighed against noise.
    return not suspicions.findings or not (suspicions.are_plain or leniency.fixed_horizon)


def _relearned(
    tasks: Sequence[LabelledTask], leniency: Leniency, trial: Trial, earlier: Mapping[str, Earlier]
) -> Iterator[tuple[LabelledTask, Finding]]:
    """When the time runs out, what was found until then still helps."""
    if not tasks:
        return
    request = replace(
        tasks[0].request, uses_all_the_time=False, phases=EVERY_PHASE, status=Status(), purpose="diagnosis"
    )
    task_data = {
        each.name: TaskData(each.data.traces, leniency, request.clock, each.data.fatal.names) for each in tasks
    }
    task_data = {n: d for n, d in task_data.items() if d.sample.could_be_fitted and not d.has_an_untimed_prize}
    hierarchy = Hierarchy(tasks[0].hierarchy.without([each.name for each in tasks])._replace(earlier=earlier))
    request.follow(trial.plan, enrolled(task_data, trial.aim, hierarchy, request))
    result = verified_result(hierarchy)
    for each in tasks:
        if finding := finding_of(each, leniency, result):
            yield each, finding
