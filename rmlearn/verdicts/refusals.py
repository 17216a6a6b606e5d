"""Machines that fit, and that are not handed over all the same."""

from __future__ import annotations

from dataclasses import replace

from rmlearn.learn.diagnosis.advice import DiagnosisWarning, about_a_refusal
from rmlearn.learn.results import FitResult, Refusal, TaskResult
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import on_top


def without_the_refused(result: FitResult, insists: bool) -> FitResult:
    """Those tasks are then unsolved, and so are any that call them."""
    library, refusals = result.library, dict[str, Refusal]()
    for name in library.starts:
        if not refusals.keys().isdisjoint(library.machines[name].callees):
            refusals[name] = "callee"
        elif name in result.tasks and (refusal := _refusal_of(result.tasks[name], insists)):
            refusals[name] = refusal
    if not refusals:
        return result
    refused = {
        name: replace(task, machine=None, set_aside=(), invented=(), rivals=(), refusal=refusals[name])
        for name, task in result.tasks.items()
        if name in refusals
    }
    tasks = {name: task for name, task in result.tasks.items() if name not in refused} | refused
    their_parts = {part for name in refused for part in result.tasks[name].invented}
    kept = library.below(library.machines.keys() - refusals.keys() - their_parts)
    machines = {name: library.machines[name] for name in kept}
    root = on_top((name for name, task in tasks.items() if task.machine), machines)
    return replace(result, library=replace(library, machines=machines, root=root), tasks=tasks)


def warnings_of_refusals(result: FitResult, given: Leniency) -> list[DiagnosisWarning]:
    return [DiagnosisWarning(about_a_refusal(name, task, given)) for name, task in result.tasks.items() if task.refusal]


def _refusal_of(task: TaskResult, insists: bool) -> Refusal | None:
    if task.machine and not task.machine.edges:
        return "no edges"
    if task.machine and task.holdout and not task.holdout.beats_the_baseline:
        return "baseline"
    return "bloated" if task.diagnosis and task.diagnosis.shows_bloat and not insists else None
