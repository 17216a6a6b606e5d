"""Many tasks at once: who goes first, and who may call whom.

Tasks take short turns, those with the shortest goals first. Every machine found is offered to all tasks that it does
not itself call, and a solved task is reopened when a likely callee appears. Only when turns stop producing machines
do the open tasks get longer rounds, side by side, with local search.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import Candidate, calls, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import priced
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.schedule.given import Given
from rmlearn.learn.schedule.task import Task
from rmlearn.learn.schedule.task_state import Settings, TaskState
from rmlearn.model.flattening import first_alike
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit, Machine, Rule

_GOALS_THAT_SHOW_DIFFICULTY = 40


class Progress(NamedTuple):
    """The task being worked on, and the bounds on its size or states. `size` is None until a machine fits."""

    task: str
    lower_bound: int
    size: int | None
    solved: int
    tasks: int


class Curriculum:
    """`library` holds a fitting machine for each solved task at all times, so the run can be cut anywhere."""

    def __init__(self, task_data: Mapping[str, TaskData], given: Given, settings: Settings) -> None:
        self.library = given.library
        self.progress: Progress | None = None
        self._callable = None if given.callable is None else set(given.callable)
        self.task_data, self.given, self.settings = task_data, given, settings
        self.standings: dict[str, TaskState] = {}
        self._tasks: dict[str, Task] = {}
        self.rules: dict[str, tuple[Rule, ...]] = {}
        for name in sorted(task_data, key=lambda name: (_difficulty(task_data[name].sample), name)):
            settings.clock.check()
            adopt, report = partial(self._adopt, name), partial(self._report, name)
            self.standings[name] = TaskState(
                task_data[name].sample, settings, adopt, report, partial(self._merged, name)
            )
            self._tasks[name] = Task(self.standings[name], given.earlier.get(name))

    def run(self, before_a_round: Callable[[], None] | None = None) -> None:
        is_arriving, has_had_rounds = True, False
        while True:
            before = self.library
            waiting = [name for name in self._tasks if self._is_open(name)]
            all_get_turns = is_arriving and self._callable is not None and not has_had_rounds
            if all_get_turns or any(self._tasks[name].wants_a_turn for name in waiting):
                for name in filter(self._is_open, self._tasks):
                    if all_get_turns or self._tasks[name].wants_a_turn:
                        self._report(name, self.standings[name].lower_bound)
                        self._tasks[name].take_turn()
            elif waiting:
                if before_a_round is not None:
                    before_a_round()
                if waiting := list(filter(self._is_open, waiting)):
                    self._round(waiting)
                has_had_rounds = True
            is_arriving = self.library is not before
            # While machines are still arriving, a look at all of them would soon be out of date.
            if not is_arriving or not any(map(self._is_open, self._tasks)):
                before = self.library
                for name, task in self._tasks.items():
                    if not self._is_open(name):
                        task.widen()
                if self.library is before and not any(map(self._is_open, self._tasks)):
                    return

    def run_briefly(self) -> None:
        """Turns only."""
        while waiting := [task for name, task in self._tasks.items() if self._is_open(name) and task.wants_a_turn]:
            waiting[0].take_turn()

    def give_up(self, task: str) -> None:
        self._tasks[task].give_up()

    def without(self, tasks: Collection[str]) -> Given:
        """What another run on these tasks could build on."""
        outdated = set().union(*(_above(self.library, task) for task in tasks))
        kept = Library({name: machine for name, machine in self.library.machines.items() if name not in outdated})
        return Given(kept, None if self._callable is None else frozenset(self._callable - outdated), {})

    def machines(self) -> dict[str, Machine]:
        """The given machines and the learned ones, the latter with what was proved about them."""
        machines = dict(self.library.machines)
        for name, standing in self.standings.items():
            if standing.best is not None and standing.value is not None:
                scope, lower_bound = standing.proofs.strongest(standing.best_scope)
                fit = Fit(
                    objective=self.settings.objective.name,
                    value=standing.value,
                    lower_bound=standing.sample.bound_for_any_rewards(lower_bound, self.settings.objective.price),
                    machine_class=scope.machine_class,
                    callable=tuple(sorted(scope.callees)),
                    rules=self.rules[name],
                    set_aside=standing.best_rank.errors,
                    leniency=self.task_data[name].leniency,
                )
                machines[name] = replace(machines[name], fit=fit)
        return machines

    def _round(self, names: list[str]) -> None:
        self._report(names[0], self.standings[names[0]].lower_bound)
        self.settings.workers.run([job for name in names for job in self._tasks[name].jobs(leads=name == names[0])])
        for name in names:
            if not self._is_open(name):
                self._tasks[name].wrap_up()

    def _is_open(self, name: str) -> bool:
        """Whether the task needs work, once it has been offered all that it may call by now."""
        self.settings.clock.check()
        if self._callable is not None and not self.task_data[name].has_own_rewards:
            self.standings[name].offer.extend(self.library, self._callable - _above(self.library, name))
        return self._tasks[name].is_open

    def _merged(self, task: str, candidate: Candidate) -> Candidate:
        """With one state for each set of states that behave alike."""
        data = self.task_data[task]
        rewards, idle_reward = priced(candidate, data) if data.has_own_rewards else ([], 0)
        rules = named_rules(candidate, data.sample.propositions, rewards)
        try:
            first = first_alike(assemble(rules, self.library.starts, idle_reward), self.library.starts)
        except GuardTooLarge:
            return candidate
        twins = {int(state[1:]): int(twin[1:]) for state, twin in first.items() if state != twin}
        redirected = (rule._replace(target=twins.get(rule.target, rule.target)) for rule in candidate)
        return renumbered(tuple(redirected)) if twins else candidate

    def _adopt(self, task: str, candidate: Candidate, gain: float) -> bool:
        """Make the candidate the task's machine, unless the traces of tasks that call it speak against that."""
        data = self.task_data[task]
        rewards, idle_reward = priced(candidate, data) if data.has_own_rewards else ([], 0)
        rules = {**self.rules, task: named_rules(candidate, data.sample.propositions, rewards)}
        changed = _above(self.library, task)
        callers = {name: self.standings[name].best for name in self.library.starts if name in changed - {task}}
        library = self.library
        # A caller's edges exclude its callees' first steps, so they are written anew, callees first.
        for name, rules_ in {task: candidate, **callers}.items():
            assert rules_ is not None
            sample, outdated = self.standings[name].sample, _above(library, name)
            kept = {other: machine for other, machine in library.machines.items() if other not in outdated}
            try:
                library = Library({**kept, name: assemble(rules[name], library.starts, idle_reward)})
            except GuardTooLarge:
                return False
            if name != task:
                callees = tuple(Callee(library, callee, sample.alphabet) for callee in sorted(calls(rules_)))
                problem, budget = Problem(sample, callees, False), Budget(Clock())
                errors = problem.errors(rules_, budget)
                gain -= self.settings.objective.price * (errors - self.standings[name].best_rank.errors)
                if errors > sample.max_wrong_traces or gain < 0 or not problem.completes_its_calls(rules_, budget):
                    return False
        self.library, self.rules = library, rules
        if self._callable is not None and not data.has_own_rewards:
            self._callable.add(task)
        for standing in self.standings.values():
            standing.forget(changed)
        for name in callers:
            self.standings[name].reconsider(library)
        return True

    def _report(self, name: str, lower_bound: int) -> None:
        solved = sum(standing.best is not None for standing in self.standings.values())
        self.progress = Progress(name, lower_bound, self.standings[name].value, solved, len(self.standings))


def _above(library: Library, name: str) -> set[str]:
    """The task itself, and the machines that call it, directly or not."""
    callers = {name}
    for other in library.starts:
        if callers.intersection(library.machines[other].callees):
            callers.add(other)
    return callers


def _difficulty(sample: Sample) -> float:
    """The events in the quickest goals. A task needs at least as many as any of its subtasks."""
    quickest = sample.goals[: min(len(sample.goals) // 5 + 1, _GOALS_THAT_SHOW_DIFFICULTY)]
    return fmean(sum(1 for _ in groupby(filter(None, letters))) for letters in quickest) if quickest else 0
