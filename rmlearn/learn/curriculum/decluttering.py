"""The stage for labels with hundreds of propositions: the whole plan runs first on the few that seem to matter.

What it finds is only a guess, and is judged on the whole labels. Its bounds say nothing of those, and are dropped.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.gathering import verified_result
from rmlearn.learn.curriculum.given import Given, earlier_machine
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.inventing import keep_hierarchy
from rmlearn.learn.curriculum.task import LabelledTask, enrolled
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.stages import Plan
from rmlearn.model.library import Library


def is_cluttered(task: LabelledTask) -> bool:
    return len(task.sample.propositions) >= tuning.PROPOSITIONS_OF_CLUTTER


def learn_without_the_clutter(task: LabelledTask, aim: Aim, plan: Plan[LabelledTask]) -> None:
    if (library := _learned(task, aim, plan)) is None:
        return
    task.look_past_the_smallest()
    found = earlier_machine(library, task.name)
    candidate = as_candidate(found.rules, task.sample.propositions)
    if not (found.outline is not None and keep_hierarchy(task, found.outline)):
        fits = task.callees.problem(Scope(False, frozenset())).tolerates(candidate, Budget(task.clock))
        if not (fits and task.take(candidate, is_given=True)):
            return
    task.hopes.for_a_smaller_machine = False
    task.hopes.expect_no_better(tuning.WORK_TO_RULE_OUT_IDLE_PROPOSITIONS)


def _learned(task: LabelledTask, aim: Aim, plan: Plan[LabelledTask]) -> Library | None:
    from rmlearn.learn.heuristic.clutter import uncluttered

    fatal, clock = task.data.fatal.names, task.clock.part(tuning.SHARE_OF_TIME_WITHOUT_CLUTTER)
    kept = uncluttered(task.sample).union(fatal)
    within = cache(kept.intersection)
    traces = [trace.with_labels(map(within, trace.labels)) for trace in task.data.traces]
    data = TaskData(traces, task.data.leniency, task.clock, fatal)
    if not (data.sample.propositions and data.sample.could_be_fitted) or len(kept) >= tuning.PROPOSITIONS_OF_CLUTTER:
        return None
    request = replace(task.request, clock=clock, uses_all_the_time=False, diagnose=False, purpose="clutter")
    hierarchy = Hierarchy(Given(Library({}), None if task.hierarchy.given.callable is None else frozenset(), {}))
    request.follow(plan, enrolled({task.name: data}, aim, hierarchy, request))
    library = verified_result(hierarchy).library
    return library if task.name in library.machines else None
