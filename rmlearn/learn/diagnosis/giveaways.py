"""Propositions that may record how an episode ended, rather than what happened in it."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.learn.data.sample import Sample
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.model.logging_fields import is_ambiguous, is_logging_field
from rmlearn.model.traces import Outcome


def about_propositions(curriculum: Curriculum, task: str) -> Iterator[str]:
    if (machine := curriculum.hierarchy.library.machines.get(task)) is None:
        return
    sample = curriculum.tasks[task].data.sample
    for name in sorted(frozenset[str]().union(*(edge.guard.propositions for edge in machine.edges))):
        if _marks_the_goal(name, sample):
            finding = f"{name!r} holds on exactly the goals' last steps, so the machine for {task!r} is just that"
        elif is_logging_field(name) and not is_ambiguous(name):
            finding = f"the machine for {task!r} tests {name!r}, which logs use for a reward or an ending"
        else:
            continue
        yield f"{finding}. If it only records how an episode went, leave it out with --ignore"


def _marks_the_goal(name: str, sample: Sample) -> bool:
    letters = {letter for letter, label in enumerate(sample.alphabet) if name in label}
    if not sample.goals or not all(goal[-1] in letters for goal in sample.goals):
        return False
    return all(letters.isdisjoint(w.letters[:-1] if w.outcome is Outcome.GOAL else w.letters) for w in sample.words)
