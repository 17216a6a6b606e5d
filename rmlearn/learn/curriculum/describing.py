"""The stages that look past a task's smallest machine, for the one with the shortest description.

That search is costly, and mostly finds the smallest again. So it waits for a reason: the task has no machine, or one
that leaves out something that the agent knows. Two cheap shapes, cycles and recipes, may spare it even then.
"""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.curriculum.attempts import proposal, proposer_jobs
from rmlearn.learn.curriculum.conditions import Condition, keeps_the_start, shows_purpose, without_empty_steps
from rmlearn.learn.curriculum.inventing import try_recipes
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.cycles import propose_cycles
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.schedule.workers import Job


def has_steps(task: LabelledTask) -> bool:
    return any(word.letters for word in task.sample.words)


def review(task: LabelledTask, is_tested: Condition) -> None:
    """Doubt a machine that the traces have not put to the test, or that leaves something out."""
    was_given = keeps_the_start(task)
    if not (was_given or is_tested(task)) or leaves_something_out(task, task.standing.best, was_shrunk=not was_given):
        task.is_in_doubt = True
        task.look_past_the_smallest()


def leaves_something_out(task: LabelledTask, machine: Candidate | None, was_shrunk: bool = True) -> bool:
    from rmlearn.learn.hypothesis.description import omissions
    from rmlearn.learn.hypothesis.description.length import description_of

    if not machine:
        return False
    description, problem = description_of(task.sample), task.callees.problem_for(machine)
    replay = description.replay(machine, problem)
    return replay is not None and omissions.leaves_something_out(
        description, replay, lambda: was_shrunk and omissions.is_contrived(machine, problem, Budget(task.clock))
    )


def by_cycles(task: LabelledTask) -> None:
    problem = task.callees.problem(without_empty_steps(task))
    if product := proposal(task, propose_cycles, problem, tuning.WORK_FOR_CYCLES):
        task.look_past_the_smallest()
        if task.take(product, is_whole=True):
            accept_unless_in_doubt(task)


def by_a_recipe(task: LabelledTask) -> None:
    recipe = try_recipes(task, tuning.WORK_FOR_A_RECIPE, also_the_smallest=False)
    if recipe.is_beyond_flat_searches:
        task.hopes.for_a_smaller_machine = False
    elif recipe.leads and task.sample.failures >= tuning.FAILURES_TO_TRUST:
        accept_unless_in_doubt(task)


def accept_unless_in_doubt(task: LabelledTask) -> None:
    task.clock.check()
    task.hopes.for_a_smaller_machine = leaves_something_out(task, task.standing.best, was_shrunk=False)


def by_annealing(task: LabelledTask) -> list[Job]:
    return proposer_jobs(task, proposers.FOR_A_DESCRIPTION)


def by_brief_annealing(task: LabelledTask) -> list[Job]:
    return proposer_jobs(task, proposers.FOR_A_DESCRIPTION, tuning.SHARE_FOR_A_BRIEF_DESCRIPTION)


def look_for_purpose(task: LabelledTask) -> None:
    """Without one the shortest description is the smallest machine, so the search goes on as for size."""
    task.hopes.for_a_smaller_machine = not shows_purpose(task)
