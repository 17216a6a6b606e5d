"""The stages of state merging, for traces that come from a table of moves, as the words of a language do."""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum.aims import LikeliestTable
from rmlearn.learn.curriculum.attempts import proposal
from rmlearn.learn.curriculum.conditions import for_merging, is_noisy
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.merging import propose_by_merging


def guess_by_merging(task: LabelledTask) -> None:
    task.consider(proposal(task, propose_by_merging, task.callees.problem(for_merging(task)), tuning.WORK_FOR_MERGING))


def take_the_likeliest_table(task: LabelledTask) -> None:
    """If it generalises, the task is a table from now on, and searches for short rules have nothing to add.

    A machine that mostly stays where it is does have short rules, which know better what to do with a rare label.
    """
    from rmlearn.learn.heuristic.merging.proposing import likeliest_table

    problem, budget = task.callees.problem(for_merging(task)), Budget(task.clock)
    with budget.allowing(tuning.WORK_FOR_MERGING):
        table = likeliest_table(problem, task.request.seed, budget)
    if table and table.choice.generalises and table.choice.automaton.staying <= tuning.MOST_STAYING_IN_A_TABLE:
        task.aim_at(LikeliestTable(table.bits, task.standing.aim.proves))
        task.take(table.candidate)
        task.hopes.for_a_smaller_machine = False
        task.suspicions.rests_on_few_traces = task.request.diagnose and not is_noisy(task) and table.is_bloated(budget)
