"""The stages of state merging, for traces that come from a table of moves, as the words of a language do."""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum.aims import LikeliestTable
from rmlearn.learn.curriculum.attempts import proposal
from rmlearn.learn.curriculum.conditions import for_merging, is_noisy
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.heuristic.merging import propose_by_merging


def guess_by_merging(task: LabelledTask) -> None:
    task.consider(proposal(task, propose_by_merging, task.callees.problem(for_merging(task)), _work(task)))


def take_the_likeliest_table(task: LabelledTask, is_the_last_resort: bool = False) -> None:
    """If it generalises, the task is a table from now on, and searches for short rules have nothing to add."""
    from rmlearn.learn.heuristic.merging.proposing import likeliest_table

    problem, budget = task.callees.problem(for_merging(task)), Budget(task.clock)
    with budget.allowing(_work(task)):
        table = likeliest_table(problem, task.request.seed + task.rounds, budget)
    has_empty_steps = EMPTY in task.sample.letters_seen
    if table and table.choice.generalises and (is_the_last_resort or table.choice.is_a_table(has_empty_steps)):
        task.aim_at(LikeliestTable(table.bits, task.standing.aim.proves, table.choice.accuracy))
        task.take(table.candidate)
        task.hopes.for_a_smaller_machine = False
        task.suspicions.rests_on_few_traces = task.request.diagnose and not is_noisy(task) and table.is_bloated(budget)


def _work(task: LabelledTask) -> float:
    steps = min(sum(len(word.letters) for word in task.sample.words), tuning.MOST_STEPS_FOR_MERGING)
    return tuning.WORK_FOR_MERGING * max(1, steps / tuning.STEPS_FOR_THAT_WORK)
