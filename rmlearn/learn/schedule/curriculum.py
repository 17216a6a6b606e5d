"""Many tasks at once: who goes first, and when they get more work.

Tasks take short turns, those with the shortest goals first. Each machine found may be called by the others, and a
solved task is reopened when a likely callee appears. Only when no task is owed a turn do the open ones get rounds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.schedule.given import Given
from rmlearn.learn.schedule.hierarchy import Hierarchy
from rmlearn.learn.schedule.inventing import Inventing
from rmlearn.learn.schedule.phases import Phases
from rmlearn.learn.schedule.stopping import is_open
from rmlearn.learn.schedule.task_state import Settings, TaskState


class Progress(NamedTuple):
    """The task being worked on, and the bounds on its size or states. `size` is None until a machine fits."""

    task: str
    lower_bound: int
    size: int | None
    solved: int
    tasks: int


class Curriculum:
    def __init__(self, task_data: Mapping[str, TaskData], given: Given, settings: Settings) -> None:
        self.given, self.settings, self.hierarchy = given, settings, Hierarchy(given)
        self.tasks = self.hierarchy.tasks
        self._phases: dict[str, Phases] = {}
        self._current: str | None = None
        self.before_a_long_search: Callable[[str], None] = lambda _: None
        """Is told the task whose turn is about to search for a description, which may take all the time there is."""
        for name in sorted(task_data, key=lambda name: (_difficulty(task_data[name].sample), name)):
            settings.clock.check()
            self.tasks[name] = TaskState(task_data[name], settings, partial(self.hierarchy.adopt, name))
            inventing = Inventing(name, self.tasks[name], partial(self.hierarchy.write, name), given.callable is None)
            self._phases[name] = Phases(self.tasks[name], inventing, given.earlier.get(name))

    def run(self, before_a_round: Callable[[], None] = lambda: None) -> None:
        while True:
            self.take_turns()
            library = self.hierarchy.library
            for _, phases in self._each_with_its_callees():
                phases.try_all_callees()
            if self.hierarchy.library is library:
                for _, phases in self._each_with_its_callees():
                    phases.look_for_parts()
            if self.hierarchy.library is not library:
                continue
            if not any(map(is_open, self.tasks.values())):
                return
            before_a_round()
            self._run_round()

    def take_turns(self) -> None:
        """Until no task is owed one."""
        is_owed = True
        while is_owed:
            is_owed = False
            for name, phases in self._each_with_its_callees():
                if phases.wants_a_turn:
                    self._current, is_owed = name, True
                    phases.take_turn(partial(self.before_a_long_search, name))

    def glance_at_recipes(self) -> None:
        """A brief search for each task's recipe, and nothing else."""
        for phases in self._phases.values():
            phases.glance_at_recipes()

    @property
    def progress(self) -> Progress | None:
        """It only reads, so another thread may ask."""
        if (name := self._current) is None:
            return None
        state, solved = self.tasks[name], sum(state.is_solved for state in self.tasks.values())
        prover, size = state.provers.get(state.main_scope), state.size_so_far
        return Progress(name, prover.search.lower_bound if prover else 0, size, solved, len(self.tasks))

    def _run_round(self) -> None:
        """The first task's bound search stays in this process, and so keeps its solver from round to round."""
        if names := [name for name, state in self.tasks.items() if is_open(state)]:
            self._current = names[0]
            jobs = [job for name in names for job in self._phases[name].jobs_of_next_round(name == names[0])]
            self.settings.run(jobs)
            for _, phases in self._each_with_its_callees():
                phases.finish()

    def _each_with_its_callees(self) -> Iterator[tuple[str, Phases]]:
        """Each task in turn, once it has been given all that it may call by then."""
        for name, phases in self._phases.items():
            self.settings.clock.check()
            self.hierarchy.update_callees(name)
            yield name, phases


def _difficulty(sample: Sample) -> float:
    """The events in the quickest goals. A task needs at least as many as any of its subtasks."""
    quickest = sample.goals[: min(len(sample.goals) // 5 + 1, tuning.GOALS_THAT_SHOW_DIFFICULTY)]
    return fmean(sum(1 for _ in groupby(filter(None, letters))) for letters in quickest) if quickest else 0
