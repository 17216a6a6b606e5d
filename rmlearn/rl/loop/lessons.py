"""What is known about each task, and which task to play next."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from rmlearn.asking.record import Record
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace
from rmlearn.rl.episodes import Task

Plan = Sequence[Label]
"""Labels to bring about, in order."""

MASTERY = 0.9
"""A task is mastered at this average return. It is below 1, so that one failure does not undo it."""
_MEMORY_OF_RETURNS = 0.9
"""The average return then reflects about the last ten episodes."""
_TRIES_AT_A_BETTER_RETURN = 500
"""Chance may put mastery out of reach, so practice ends after this many episodes with no gain."""
_TRIES_AT_A_SHORTER_GOAL = 30
"""Tasks are ordered by their shortest goals, so a task waits this many episodes for a shorter one."""
_TRIES_AT_A_FIRST_GOAL = 10
"""A task with no goal soon gives way, since the machines of easier tasks may lead to one."""
_WEIGHT_WHILE_WAITING = 0.02
"""A task that waits for easier ones is still played now and then, in case it proves easier itself."""
_LEAST_WEIGHT_WHILE_UNSETTLED = 0.5
"""A task whose machine is still in doubt needs episodes however well it is played."""


@dataclass
class Lesson:
    task: Task
    record: Record = field(default_factory=Record)
    goals: list[Plan] = field(default_factory=list)
    """The events of each trace that reached the goal."""
    shortest_goal: Plan | None = None
    stale_episodes: int = 0
    """Since the goal was last reached with fewer events than before."""
    average_return: float = 0
    """A running mean over the episodes in which the agent followed the task's machine."""
    best_return: float = 0
    stale_returns: int = 0
    """Since the mean was last at a new high."""
    counterexamples: int = 0
    has_a_draft: bool = False
    """Its machine fits, but little work has gone into making it small."""
    questions: Iterator[Question] | None = None
    """Those that its machine has yet to survive, once they are due."""
    question: Question | None = None
    """The one to act out next."""
    tests_tried: int = 0
    tests_passed: int = 0
    """Those tests and questions that went as planned."""
    is_tested: bool = False
    problem: str | None = None
    """Why the task was given up."""

    @property
    def traces(self) -> list[Trace]:
        return self.record.traces

    @property
    def is_settled(self) -> bool:
        """The machine has stood up to all tests and has led to the goal, so other tasks may call it."""
        return self.is_tested and self.best_return > 0

    @property
    def is_mastered(self) -> bool:
        return self.average_return >= MASTERY

    @property
    def is_finished(self) -> bool:
        """Where chance plays a part, even the best policy may fall short of mastery."""
        is_practised = self.is_mastered or self.stale_returns >= _TRIES_AT_A_BETTER_RETURN
        return self.problem is not None or (self.is_tested and is_practised)

    @property
    def difficulty(self) -> float:
        """A task needs at least as many events as any of its subtasks."""
        return math.inf if self.shortest_goal is None else len(self.shortest_goal)

    @property
    def is_scouted(self) -> bool:
        """Whether more episodes without a machine are unlikely to show a shorter goal, or any, for now."""
        return self.stale_episodes >= (_TRIES_AT_A_SHORTER_GOAL if self.goals else _TRIES_AT_A_FIRST_GOAL)

    def add(self, trace: Trace, question: Question | None = None) -> None:
        self.record.add(trace, question.labels if question else None)
        self.stale_episodes += 1
        if trace.outcome is Outcome.GOAL:
            self.goals.append(events := tuple(label for label, _ in groupby(trace.labels) if label))
            if len(events) < self.difficulty:
                self.shortest_goal, self.stale_episodes = events, 0

    def add_return(self, value: float) -> None:
        self.average_return += (1 - _MEMORY_OF_RETURNS) * (value - self.average_return)
        self.stale_returns = 0 if self.average_return > self.best_return else self.stale_returns + 1
        self.best_return = max(self.best_return, self.average_return)

    def doubt(self) -> None:
        """Start the tests anew, for another machine."""
        self.is_tested, self.questions, self.question = False, None, None
        self.average_return = self.best_return = self.stale_returns = self.tests_tried = self.tests_passed = 0


def is_due(lesson: Lesson, lessons: Collection[Lesson]) -> bool:
    """Whether to give a task a machine. It waits for easier ones, since with calls to them it may be far smaller."""
    awaited = [other for other in lessons if not (other.is_settled or other.is_finished)]
    easiest = min((other.difficulty for other in awaited), default=math.inf)
    return bool(lesson.goals) and lesson.is_scouted and lesson.difficulty <= easiest


def pick(lessons: Collection[Lesson], with_machines: Collection[str], rng: random.Random) -> Lesson:
    """In proportion to 1 - return, as in the paper, among the tasks that have something to gain now."""

    def weight(lesson: Lesson) -> float:
        if lesson.task.name not in with_machines and lesson.is_scouted and not is_due(lesson, lessons):
            return _WEIGHT_WHILE_WAITING
        return max(1 - lesson.average_return, 0 if lesson.is_settled else _LEAST_WEIGHT_WHILE_UNSETTLED)

    open_lessons = [lesson for lesson in lessons if lesson.problem is None]
    return rng.choices(open_lessons, list(map(weight, open_lessons)))[0]
