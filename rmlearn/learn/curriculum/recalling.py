"""The stages for tasks in which the right answer depends on an earlier cue."""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.attempts import proposal
from rmlearn.learn.curriculum.describing import accept_unless_in_doubt
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.heuristic.cues import propose_cues
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.model.traces import Outcome


def has_a_choice(task: LabelledTask) -> bool:
    """Several labels earn a prize, or one both earns it and is fatal. A register needs to know on which step."""
    if (sample := task.sample.without_empty_steps) is None or sample.may_end_early:
        return False
    winning = {goal[-1] for goal in sample.goals}
    losing = (word.letters[-1] for word in sample.words if word.outcome is Outcome.DEAD_END)
    return bool(sample.levels) or len(winning) > 1 or not winning.isdisjoint(losing)


def guess_by_cues(task: LabelledTask) -> None:
    task.consider(_by_cues(task))


def describe_by_cues(task: LabelledTask) -> None:
    if candidate := _by_cues(task):
        task.look_past_the_smallest()
        if not task.consider(candidate):
            return
        if _is_guessing(task):
            task.hopes.for_a_smaller_machine = False
        else:
            accept_unless_in_doubt(task)


def _is_guessing(task: LabelledTask) -> bool:
    """An agent that answers wrongly so often knows nothing of the task. Its habits only show the world's physics."""
    dead_ends = sum(word.outcome is Outcome.DEAD_END for word in task.sample.words)
    return dead_ends >= tuning.DEAD_ENDS_PER_GOAL_OF_A_GUESSER * len(task.sample.goals) > 0


def _by_cues(task: LabelledTask) -> Candidate | None:
    return proposal(task, propose_cues, task.callees.problem(Scope(True, frozenset())), tuning.WORK_FOR_CUES)
