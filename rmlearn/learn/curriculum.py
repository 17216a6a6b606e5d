"""Many tasks at once: who goes first, and who may call whom.

Tasks take turns, those with the shortest goals first, with an allowance that grows each round. Every machine found
is offered to all tasks that it does not itself call. A solved task is reopened when a likely callee appears.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from rmlearn.learn.assembly import assemble, named_rules
from rmlearn.learn.automata import Callee
from rmlearn.learn.candidates import Candidate, calls, size
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.problem import Problem
from rmlearn.learn.sample import Sample
from rmlearn.learn.task import Settings, Task
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit, Machine

_FIRST_ALLOWANCE = 0.4 * SECOND
_LARGEST_ALLOWANCE = 3 * SECOND


class Progress(NamedTuple):
    """The task being worked on, and its bounds on size. `size` is None until a machine fits."""

    task: str
    lower_bound: int
    size: int | None
    solved: int
    tasks: int


class Curriculum:
    """`library` holds a fitting machine for each solved task at all times, so the run can be cut anywhere."""

    def __init__(self, samples: Mapping[str, Sample], given: Library, callable: set[str] | None, settings: Settings):
        """`callable` has the given machines that may be called. None forbids all calls."""
        self.library = given
        self.progress: Progress | None = None
        self._callable, self._clock = callable, settings.clock
        order = sorted(samples, key=lambda name: (_difficulty(samples[name]), name))
        self.tasks = {name: Task(name, samples[name], settings, self._adopt, self._report) for name in order}

    def run(self) -> None:
        allowance = _FIRST_ALLOWANCE
        while True:
            before = self.library
            for task in self.tasks.values():
                if self._is_open(task):
                    self._report(task)
                    task.advance(allowance)
            # While machines are still arriving, a look at all of them would soon be out of date.
            if self.library is before or not any(map(self._is_open, self.tasks.values())):
                before = self.library
                for task in self.tasks.values():
                    if not self._is_open(task):
                        task.widen()
                if self.library is before and not any(map(self._is_open, self.tasks.values())):
                    return
            allowance = min(2 * allowance, _LARGEST_ALLOWANCE)

    def machines(self) -> dict[str, Machine]:
        """The given machines and the learned ones, the latter with what was proved about them."""
        machines = dict(self.library.machines)
        for name, task in self.tasks.items():
            if task.best is not None:
                scope, lower_bound = task.proofs.strongest(task.best_scope, size(task.best))
                fit = Fit(
                    objective="size",
                    value=size(task.best),
                    lower_bound=lower_bound,
                    machine_class="ignores-empty-steps" if scope.ignores_empty_steps else "all",
                    callable=tuple(sorted(scope.callees)),
                    rules=named_rules(task.best, task.sample.propositions),
                )
                machines[name] = replace(machines[name], fit=fit)
        return machines

    def _is_open(self, task: Task) -> bool:
        """Whether the task needs work, once it has been offered all that it may call by now."""
        self._clock.check()
        if self._callable is not None:
            task.offer.extend(self.library, self._callable - _above(self.library, task.name))
        return task.is_open

    def _adopt(self, task: Task, candidate: Candidate) -> bool:
        """Make the candidate the task's machine, unless the traces of a task that calls it speak against that."""
        changed = _above(self.library, task.name)
        rules = {name: self.tasks[name].best for name in self.library.starts if name in changed - {task.name}}
        library = self.library
        # A caller's edges exclude its callees' first steps, so they are written anew, callees first.
        for name, lines in {task.name: candidate, **rules}.items():
            assert lines is not None
            sample = self.tasks[name].sample
            outdated = _above(library, name)
            kept = {other: machine for other, machine in library.machines.items() if other not in outdated}
            library = Library({**kept, name: assemble(named_rules(lines, sample.propositions), library.starts)})
            if name != task.name:
                callees = tuple(Callee(library, callee, sample.alphabet) for callee in sorted(calls(lines)))
                if Problem(sample, callees, False).counterexample(lines, Meter(self._clock)) is not None:
                    return False
        self.library = library
        if self._callable is not None:
            self._callable.add(task.name)
        for other in self.tasks.values():
            other.forget(changed)
        for name in rules:
            self.tasks[name].reconsider(library)
        return True

    def _report(self, task: Task) -> None:
        solved = sum(other.best is not None for other in self.tasks.values())
        upper = None if task.best is None else size(task.best)
        self.progress = Progress(task.name, task.proofs.lower_bound(task.main_scope), upper, solved, len(self.tasks))


def _above(library: Library, name: str) -> set[str]:
    """The task itself, and the machines that call it, directly or not."""
    callers = {name}
    for other in library.starts:
        if callers.intersection(library.machines[other].callees):
            callers.add(other)
    return callers


def _difficulty(sample: Sample) -> float:
    """The events in the quickest goals. A task needs at least as many as any of its subtasks."""
    events = sorted(sum(1 for _ in groupby(filter(None, letters))) for letters in sample.goals)
    return fmean(events[: len(events) // 5 + 1]) if events else 0
