"""The machines of a run so far. Each fits its traces at all times, so the run can be cut anywhere."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.hypothesis.assembly import assemble
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import rules_with_rewards
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.schedule.given import Given
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine, Rule


class Hierarchy:
    def __init__(self, given: Given) -> None:
        self.library, self._callable = given.library, given.callable
        self.tasks: dict[str, TaskState] = {}
        self.rules: dict[str, tuple[Rule, ...]] = {}

    def update_callees(self, task: str) -> None:
        """A task may call every machine that does not call it, which keeps calls acyclic."""
        if self._callable is not None and not self.tasks[task].sample.has_own_rewards:
            self.tasks[task].callees.extend(self.library, self._callable - _with_callers(self.library, task))

    def adopt(self, task: str, candidate: Candidate, gain: float) -> bool:
        """Make the candidate the task's machine, unless the traces of tasks that call it speak against that."""
        changed, library = _with_callers(self.library, task), self.library
        own_rules, idle_reward = rules_with_rewards(candidate, self.tasks[task].data)
        rules = {**self.rules, task: own_rules}
        # A caller's edges exclude its callees' first steps, so they are written anew, callees first.
        for name in [task, *(name for name in self.library.starts if name in changed and name != task)]:
            outdated, state = _with_callers(library, name), self.tasks[name]
            kept = {other: machine for other, machine in library.machines.items() if other not in outdated}
            try:
                library = Library({**kept, name: assemble(rules[name], library.starts, idle_reward)})
            except GuardTooLarge:
                return False
            if name != task and state.best is not None:
                callees = tuple(Callee(library, callee, state.sample.alphabet) for callee in sorted(calls(state.best)))
                problem, budget = Problem(state.sample, callees, False), Budget(Clock())
                more_errors = problem.errors(state.best, budget) - state.best_rank.errors
                gain -= state.objective.price * more_errors
                if (gain < 0 and more_errors > 0) or not problem.tolerates(state.best, budget):
                    return False
        self.library, self.rules = library, rules
        if self._callable is not None and not self.tasks[task].sample.has_own_rewards:
            self._callable |= {task}
        for state in self.tasks.values():
            state.forget(changed, library)
        return True

    def without(self, tasks: Collection[str]) -> Given:
        """What another run on these tasks could build on."""
        outdated = set().union(*(_with_callers(self.library, task) for task in tasks))
        kept = Library({name: machine for name, machine in self.library.machines.items() if name not in outdated})
        return Given(kept, None if self._callable is None else self._callable - outdated, {})

    def machines(self) -> dict[str, Machine]:
        """The given machines and the learned ones, the latter with what was proved about them."""
        machines = dict(self.library.machines)
        for name, state in self.tasks.items():
            if state.value is not None:
                fit = state.record(
                    machines[name], self.rules[name], state.best_rank, *state.bounds.strongest(state.best_scope)
                )
                machines[name] = replace(machines[name], fit=fit)
        return machines


def _with_callers(library: Library, name: str) -> set[str]:
    """The task itself, and the machines that call it, directly or not."""
    callers = {name}
    for other in library.starts:
        if callers.intersection(library.machines[other].callees):
            callers.add(other)
    return callers
