"""The machines to start from that still fit, but that the search had no time to take up."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from rmlearn.analysis.verify import Judge
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.curriculum.claims import claimed_objective, fit_of
from rmlearn.learn.curriculum.given import Earlier, free_name, with_callees_renamed
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.standing import Standing
from rmlearn.learn.hypothesis.candidates import calls, size
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.hypothesis.objectives import SIZE, Rank
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.invention.judging import size_of_parts
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit, Machine


def keep_earlier_machines(hierarchy: Hierarchy, machines: dict[str, Machine]) -> None:
    """Add them to `machines`, each with the very callees that it had, so that a run never loses what it was given."""
    start, tasks = hierarchy.given.start, hierarchy.standings

    def with_its_callees(machine: Machine) -> Machine:
        return with_callees_renamed(machine, {callee: name_now(callee) for callee in machine.callees})

    @cache
    def name_now(callee: str) -> str:
        old = with_its_callees(start.machines[callee])
        if callee in machines and replace(machines[callee], fit=None) == replace(old, fit=None):
            return callee
        taken = machines.keys() | tasks.keys()
        machines[name := callee if old.invented and callee not in taken else free_name(callee, taken)] = old
        return name

    for task in start.starts:
        if (
            task in hierarchy.given.earlier
            and task not in machines
            and (fit := _fit_today(tasks[task], start, task, hierarchy.given.earlier[task]))
        ):
            machines[task] = with_its_callees(replace(start.machines[task], fit=fit))


def _fit_today(standing: Standing, start: Library, task: str, earlier: Earlier) -> Fit | None:
    machine, data, sample = start.machines[task], standing.data, standing.data.sample
    rules = rules_of(machine, start.starts)
    errors = sum(map(bool, map(Judge(start, task, data.leniency, data.traces).mismatch, data.traces)))
    if errors > sample.max_wrong_traces or not data.fatal.come_first_in(rules):
        return None
    if earlier.outline is not None:
        size_in_all = sum(rule.size for rule in rules) + size_of_parts(start, task)
        value = size_in_all + SIZE.price * errors
        return Fit("size", value, 0, "all", (), rules, errors, data.leniency, data.fatal.names)
    candidate = as_candidate(rules, sample.propositions)
    problem = Problem(sample, tuple(Callee(start, name, sample.alphabet) for name in calls(candidate)), False)
    if calls(candidate) != set(machine.callees) or not problem.completes_its_calls(candidate, Budget(Clock())):
        return None
    objective = claimed_objective(standing)
    rank = Rank(objective.measure(candidate, problem) + objective.price * errors, errors, size(candidate))
    return fit_of(standing, machine, rules, rank, Scope(False, calls(candidate)), standing.aim.objective.floor(sample))
