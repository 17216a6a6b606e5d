"""The machines of a run so far. Each fits its traces at all times, so the run can be cut anywhere."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.curriculum.claims import fit_of_the_best
from rmlearn.learn.curriculum.given import Given
from rmlearn.learn.curriculum.standing import Standing
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of, tariff_of
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.invention.judging import Invention, as_a_call
from rmlearn.learn.invention.naming import spelt, with_machines
from rmlearn.learn.invention.outlines import Outline
from rmlearn.model.counters import Counters
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine


class Hierarchy:
    def __init__(self, given: Given) -> None:
        self.given, self.library, self._callable = given, given.library, given.callable
        self._given_names = given.library.machines.keys()
        self.standings: dict[str, Standing] = {}
        self._spellings: dict[str, Spelling] = {}

    @property
    def counters(self) -> Counters:
        """Of the given machines and the learned ones. Inside the learner, a comparison is just a proposition."""
        own = [each.invention.counters for each in self.standings.values() if each.invention]
        return reduce(Counters.joined, own, self.given.counters)

    def update_callees(self, task: str, unreadable: frozenset[str]) -> None:
        """A task may call every machine that does not call it, which keeps calls acyclic.

        Nor may a callee test definitions that are `unreadable`, for want of parameters or readings in its traces.
        """
        standing, library = self.standings[task], self.library
        if self._callable is not None and standing.data.one_tariff:
            new = self._callable - standing.callees.names - _with_callers(library, task)
            standing.callees.extend(library, {name for name in new if unreadable.isdisjoint(library.tested_by([name]))})

    def write(self, task: str, outline: Outline) -> tuple[dict[str, Spelling], Library]:
        """The outline's new machines, and a library that has them. Parts are shared among the tasks."""
        standing, others = self.standings[task], _without(self.library, _with_callers(self.library, task))
        shared = {
            name for name, machine in others.machines.items() if machine.invented and name not in self._given_names
        }
        tariff = tariff_of(standing.data) if standing.data.one_tariff else None
        spellings = spelt(
            outline, task, tariff, others, shared | standing.callees.names, {*self.standings, *self.library.machines}
        )
        return spellings, Library(with_machines(others, spellings))

    def adopt(self, task: str, new: Candidate | Invention, gain: float) -> bool:
        """Make it the task's machine, unless the traces of tasks that call it speak against that."""
        changed, counts = _with_callers(self.library, task), isinstance(new, Invention) and bool(new.counters)
        if counts and len(changed) > 1:
            return False
        own = new.spellings if isinstance(new, Invention) else {task: spelling_of(new, self.standings[task].data)}
        # A caller's edges exclude its callees' first steps, so they are written anew, callees first.
        callers = {name: self._spellings[name] for name in self.library.starts if name in changed and name != task}
        try:
            library = Library(with_machines(_without(self.library, changed), {**own, **callers}))
        except GuardTooLarge:
            return False
        errors = {name: _errors(self.standings[name], library, name) for name in callers if name in self.standings}
        for name, count in errors.items():
            if count is None:
                return False
            more_errors = count - self.standings[name].written_rank.errors
            gain -= self.standings[name].aim.objective.price * more_errors
            if gain < 0 and more_errors > 0:
                return False
        self._spellings |= own
        self.library = library = self._without_unused_parts(library)
        if self._callable is not None and self.standings[task].data.one_tariff:
            self._callable = self._callable - {task} if counts else self._callable | {task}
        for name, standing in self.standings.items():
            standing.forget(changed, library)
            if standing.invention and (count := errors.get(name)) is not None:
                standing.invention = standing.invention.with_errors(count, standing.aim.objective.price)
        return True

    def without(self, tasks: Collection[str]) -> Given:
        """What another run on these tasks could build on."""
        outdated = set().union(*(_with_callers(self.library, task) for task in tasks))
        callable_ = None if self._callable is None else self._callable - outdated
        return Given(_without(self.library, outdated), callable_, {}, counters=self.counters)

    def machines(self) -> dict[str, Machine]:
        """The given machines and the learned ones, the latter with what was proved about them."""
        machines = dict(self.library.machines)
        for name, standing in self.standings.items():
            if standing.is_solved:
                machines[name] = replace(
                    machines[name], fit=fit_of_the_best(standing, machines[name], self._spellings[name].rules)
                )
        return machines

    def rivals(self, task: str) -> tuple[Machine, ...]:
        """The smallest machine that was found to fit, where a likelier one stands in its place."""
        standing = self.standings[task]
        if standing.smallest and standing.limit < min(standing.upper_bound, standing.refused):
            with suppress(GuardTooLarge):
                return (spelling_of(standing.smallest, standing.data).machine(self.library.starts),)
        return ()

    def _without_unused_parts(self, library: Library) -> Library:
        used = library.below(name for name in library.machines if name in self._given_names or name in self.standings)
        return library if len(used) == len(library.machines) else _without(library, library.machines.keys() - used)


def _errors(standing: Standing, library: Library, task: str) -> int | None:
    """How many traces a solved task would misjudge with the library's callees. None if it could not be kept."""
    budget = Budget(Clock())
    if standing.invention is not None:
        call, problem = as_a_call(library, task, standing.data.sample)
        errors = problem.errors(call, budget)
        return errors if errors <= standing.data.sample.max_wrong_traces else None
    best = standing.best or ()
    problem = Problem(
        standing.data.sample,
        tuple(Callee(library, name, standing.data.sample.alphabet) for name in sorted(calls(best))),
        False,
    )
    return problem.errors(best, budget) if problem.tolerates(best, budget) else None


def _without(library: Library, names: Collection[str]) -> Library:
    kept: Mapping[str, Machine] = {name: machine for name, machine in library.machines.items() if name not in names}
    return library if len(kept) == len(library.machines) else Library(kept)


def _with_callers(library: Library, name: str) -> set[str]:
    """The task itself, and the machines that call it, directly or not."""
    callers = {name}
    for other in library.starts:
        if callers.intersection(library.machines[other].callees):
            callers.add(other)
    return callers
