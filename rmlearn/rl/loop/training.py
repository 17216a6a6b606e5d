"""The interleaved loop of Furelos-Blanco et al., ICML 2023: act, find a misjudged episode, refit, and act again."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from rmlearn.analysis.compare import compare
from rmlearn.analysis.verify import verify
from rmlearn.asking.doubting import Doubts
from rmlearn.asking.refitting import refit
from rmlearn.learn.background import in_a_thread
from rmlearn.learn.budget import Clock
from rmlearn.learn.request import Request
from rmlearn.learn.results import Interrupted
from rmlearn.learn.schedule.stages import EVERY_PHASE, ONLY_TURNS
from rmlearn.learn.tuning import LONGEST_RUN
from rmlearn.model.errors import InputError
from rmlearn.model.exclusive import exclusive_groups
from rmlearn.model.leniency import STRICT
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Machine
from rmlearn.model.traces import Origin, Outcome, Trace
from rmlearn.rl.agents.hierarchical import HierarchicalAgent
from rmlearn.rl.agents.tabular import Learning
from rmlearn.rl.episodes import Episode, Task
from rmlearn.rl.loop.exploring import Explorer
from rmlearn.rl.loop.lessons import Lesson, Plan, is_due, pick
from rmlearn.rl.loop.merging import merged, only_for
from rmlearn.suggestions.packing import MOST_EXTRA_STEPS
from rmlearn.suggestions.subject import Subject

_SHARE_OF_PRACTICE_WHILE_TESTING = 0.2
_SHARE_OF_PRACTICE_ONCE_TESTED = 0.5
_TESTS_BEFORE_ASKING = 30
_MOST_QUESTIONS = 100
_TESTS_TO_PASS = 200
_MOST_TESTS = 1000
"""Some worlds let few plans be acted out."""

Purpose = Literal["explore", "shorten", "practise", "question", "test"]
_PLANNED = "shorten", "question", "test"
"""The steps of these episodes say nothing about what an agent would choose."""


class Played(NamedTuple):
    trace: Trace
    purpose: Purpose
    is_counterexample: bool


class Training:
    """`library` fits all episodes that `run` has yielded, at all times. Messages call their file `source`."""

    def __init__(self, tasks: Sequence[Task], seed: int = 0, source: str = "traces") -> None:
        _check(tasks)
        self.lessons = {task.name: Lesson(task) for task in tasks}
        self.library = Library({})
        self.agent = HierarchicalAgent(tasks[0], self.library, Learning(seed=seed))
        self.episodes = self.steps = self.fits = 0
        self.seconds = {"fit": 0.0, "suggest": 0.0}
        self._seed, self._source, self._rng = seed, source, random.Random(f"training {seed}")
        self._explorer = Explorer(self.agent, self._rng)

    @property
    def settled(self) -> list[str]:
        return [name for name, lesson in self.lessons.items() if lesson.is_settled]

    @property
    def is_solved(self) -> bool:
        """Whether every task has a machine, settled or not."""
        return self.library.machines.keys() >= self.lessons.keys()

    def run(self, max_steps: int) -> Iterator[Played]:
        """Until every task is finished or given up, or an episode ends with `max_steps` taken in all."""
        lessons = self.lessons.values()
        while self.steps < max_steps and not all(lesson.is_finished for lesson in lessons):
            lesson = pick(lessons, self.library.machines, self._rng)
            before = self.library
            played = self._play(lesson)
            yield played
            if lesson.task.name in self.library.machines:
                self._examine(lesson)
            elif played.is_counterexample:
                # A machine that was too large to prove would take seconds again, and is likely to be refuted again.
                earlier = before.machines[lesson.task.name].fit
                self._refit(lesson, before.select(lesson.task.name), may_draft=not (earlier and earlier.proved))
            elif is_due(lesson, lessons):
                self._refit(lesson)

    def _play(self, lesson: Lesson) -> Played:
        name = lesson.task.name
        episode = Episode(lesson.task, None if lesson.traces else self._rng.getrandbits(32))
        purpose = self._act(lesson, episode)
        origin, question = Origin(self._source, self.episodes + 1), lesson.question if purpose == "question" else None
        trace = Trace(episode.labels, episode.outcome, name, origin=origin, asked=purpose in _PLANNED)
        if question:
            lesson.question = None
        is_counterexample = name in self.library.machines and not verify(self.library, [trace]).ok
        if is_counterexample:
            lesson.counterexamples += 1
            self._withdraw(name)
        elif purpose == "practise":
            lesson.add_return(trace.outcome is Outcome.GOAL)
        lesson.add(trace, question)
        self._explorer.note(trace)
        self.episodes, self.steps = self.episodes + 1, self.steps + len(trace.labels)
        return Played(trace, purpose, is_counterexample)

    def _act(self, lesson: Lesson, episode: Episode) -> Purpose:
        explorer = self._explorer
        if lesson.shortest_goal is None:
            explorer.roam(episode, self.settled)
            return "explore"
        if lesson.task.name not in self.library.machines:
            explorer.follow(episode, explorer.shortened(lesson.shortest_goal))
            if not episode.labels:
                explorer.roam(episode, [])
            return "shorten"
        purpose: Purpose
        practice = _SHARE_OF_PRACTICE_ONCE_TESTED if lesson.is_tested else _SHARE_OF_PRACTICE_WHILE_TESTING
        if self._rng.random() < practice:
            purpose = "practise"
        else:
            plan: Plan
            if lesson.question:
                purpose, plan = "question", lesson.question.labels
            else:
                purpose, plan = "test", explorer.varied(min(self._rng.choices(lesson.goals, k=3), key=len))
            # Should the episode refute the machine, both counts start anew.
            lesson.tests_tried += 1
            lesson.tests_passed += explorer.follow(episode, plan)
        # Going on to the goal shows whether the machine is in the state that it thinks it is in.
        self.agent.play(episode)
        explorer.roam(episode, [])
        return purpose

    def _examine(self, lesson: Lesson) -> None:
        """Draw the next question, or end the tests."""
        if lesson.is_tested or lesson.question or lesson.tests_tried < _TESTS_BEFORE_ASKING:
            return
        with self._timing("suggest"):
            if lesson.questions is None:
                subject = Subject(self.library, lesson.task.name, lesson.traces, STRICT, self.agent.options.labels)
                doubts = Doubts(subject, lesson.record, Clock(), self._seed, MOST_EXTRA_STEPS)
                lesson.questions = islice(doubts, _MOST_QUESTIONS)
            lesson.question = next(lesson.questions, None)
        has_had_enough = lesson.tests_passed >= _TESTS_TO_PASS or lesson.tests_tried >= _MOST_TESTS
        if has_had_enough and not lesson.question:
            lesson.is_tested = not lesson.has_a_draft or self._finish_draft(lesson)
            if not lesson.is_tested:
                lesson.doubt()

    def _refit(self, lesson: Lesson, start: Library | None = None, may_draft: bool = False) -> None:
        name, clock = lesson.task.name, Clock(LONGEST_RUN)
        callees = Library({other: self.library.machines[other] for other in self.library.below(self.settled)})
        request = Request({name: lesson.traces}, clock=clock, seed=self._seed, minimize="size", library=callees)
        request = replace(request, start=start, phases=ONLY_TURNS if may_draft else EVERY_PHASE)
        self.fits += 1
        try:
            with self._timing("fit"):
                result, lesson.has_a_draft = in_a_thread(partial(refit, request), clock)
        except InputError as error:
            lesson.problem = error.cause
            return
        if name in result.library.machines:
            self._adopt(merged(self.library.machines, result.library, name, self.lessons))
        if clock.interrupted.is_set():
            raise Interrupted(result)
        if name not in self.library.machines:
            lesson.problem = "no machine was found. A proposition may be missing from the labels, or a subtask."

    def _finish_draft(self, lesson: Lesson) -> bool:
        """Fit afresh, now that the draft has passed its tests. Returns whether they hold for the new machine too."""
        name, drafted = lesson.task.name, self.library
        self._refit(lesson)
        return not compare(drafted, self.library, task=name, labels=self.agent.options.labels).differences

    def _withdraw(self, name: str) -> None:
        """Drop a refuted machine, and all that could call it: those that do not were proved minimal relative to it."""
        machines, gone = self.library.machines, {name}
        for other, machine in machines.items():  # In the order of fitting.
            if gone & {*machine.callees, *(machine.fit.callable if machine.fit else ())}:
                gone.add(other)
        self._adopt(only_for(set(self.library.tasks) - gone, machines))
        for other in gone & self.lessons.keys():
            self.lessons[other].doubt()

    def _adopt(self, machines: Mapping[str, Machine]) -> None:
        propositions = frozenset[str]().union(*self.agent.options.labels)
        exclusive = exclusive_groups(self.agent.options.labels, propositions)
        self.library = Library(machines, on_top(machines, machines), tuple(propositions), exclusive=exclusive)
        self.agent.use(self.library)

    @contextmanager
    def _timing(self, work: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[work] += time.monotonic() - started


def _check(tasks: Sequence[Task]) -> None:
    if not tasks:
        raise InputError("there are no tasks to train on")
    first, names = tasks[0], [task.name for task in tasks]
    for task in tasks:
        if names.count(task.name) > 1:
            raise InputError(f"two tasks are named {task.name!r}")
        if task.actions != first.actions:
            raise InputError(f"tasks share one agent, but {first.name!r} and {task.name!r} have different actions")
