"""The result of `fit`, as a table for people and as JSON for programs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from rmlearn.cli.exits import Exit
from rmlearn.cli.reports import likelihood_report, verdict_report, witness_report
from rmlearn.cli.reports.tables import print_table
from rmlearn.formats.doubts_json import doubt_document
from rmlearn.formats.machine_json import to_document
from rmlearn.formats.text import listing, to_text
from rmlearn.learn.diagnosis.advice import about_a_refusal, in_words
from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.learn.invention.factoring import tariff_paid_by
from rmlearn.learn.results import Diagnosis, FitResult, TaskResult
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.notation import abridged, name_text, printable
from rmlearn.model.traces import Origin

_SET_ASIDE_SHOWN = 200
_EDGES_SHOWN = 8
_TASKS_NAMED = 5
_COLUMNS_OF_TEXT = {"task", "minimal", "class", "verdict", "calls"}


def show(result: FitResult, with_machines: bool, with_holdout: bool) -> None:
    if with_machines and result.library.machines:
        click.echo(to_text(result.library))
    if result.objective == "likelihood":
        likelihood_report.show(result, with_holdout)
    else:
        _show_table(result, with_holdout)
    witness_report.show_bounds(result)
    if not with_machines:
        likelihood_report.show_chances(result.library)
    if verdicts := "\n".join(verdict_report.lines(result)).lstrip():
        click.echo(f"\n{verdicts}")


def _show_table(result: FitResult, with_holdout: bool) -> None:
    if result.tasks:
        with_sum = any(task.set_aside for task in result.tasks.values())
        header = ["task", "states", "size", *["sum"] * with_sum, "minimal", "class", "verdict", "traces"]
        header += [*["held out", "its baseline"] * with_holdout, "calls"]
        parts = dict.fromkeys(part for task in result.tasks.values() for part in task.invented)
        rows = [{"task": name, **_cells(task, result)} for name, task in result.tasks.items()]
        rows += [_cells_of_a_part(name, result.library) for name in result.library.starts if name in parts]
        print_table(header, ([row.get(column, "-") for column in header] for row in rows), _COLUMNS_OF_TEXT)
    for name, task in result.tasks.items():
        if task.set_aside and task.machine and (fit := task.machine.fit) and fit.objective != "likelihood":
            price = OBJECTIVES[fit.objective].price
            click.echo(f"\n{name_text(name)}: {len(task.set_aside)} set aside, at {price} each in the sum:")
            click.echo(printable(abridged(task.set_aside, _SET_ASIDE_SHOWN)))


def _size(machine: Machine) -> int:
    return sum(rule.size for rule in machine.fit.rules) if machine.fit else 0


def _cells_of_a_part(name: str, library: Library) -> dict[str, str]:
    machine = library.machines[name]
    sizes = {"states": str(len(machine.states)), "size": str(_size(machine))}
    return {"task": f"{name} (invented)", **sizes, "calls": ", ".join(machine.callees)}


def _cells(task: TaskResult, result: FitResult) -> dict[str, str]:
    counts_states = result.objective == "states" and not task.set_aside
    fit = task.machine.fit if task.machine else None
    has_no_claim = result.objective == "description" or bool(fit and fit.value and not fit.lower_bound)
    bound = "no claim" if has_no_claim else f"at least {task.lower_bound}" + " states" * counts_states
    cells = {
        "minimal": bound,
        "class": "-" if has_no_claim else task.machine_class,
        "traces": f"-/{task.traces}",
        "calls": "",
    }
    if task.holdout is not None:
        tally, traces = task.holdout, task.holdout.traces.total()
        shares = [f"{n}/{traces} ({1000 * n // traces / 10:g}%)" for n in (tally.fitting.total(), tally.baseline)]
        cells["held out"], cells["its baseline"] = (
            likelihood_report.cells(tally.likelihood) if tally.likelihood else shares
        )
    if task.machine is None or fit is None:
        return cells
    return cells | {
        "states": str(len(task.machine.states)),
        "size": str(_size(task.machine) + sum(_size(result.library.machines[part]) for part in task.invented)),
        "sum": str(fit.value),
        "verdict": fit.verdict or "-",
        "minimal": "states " * counts_states + "proved" if fit.proved else bound,
        "traces": f"{task.traces - fit.set_aside}/{task.traces}",
        "calls": ", ".join(task.machine.callees),
    }


def about_descriptions(result: FitResult, was_asked_for: bool) -> Iterator[str]:
    fits = {name: task.machine and task.machine.fit for name, task in result.tasks.items()}
    if names := [repr(name) for name, fit in fits.items() if fit and fit.objective == "description"]:
        if was_asked_for:
            yield "The shortest description that was found comes with no proof."
        else:
            smallest = "the smallest without counters" if result.library.counters.maxima else "the smallest"
            yield (
                f"For {abridged(names, _TASKS_NAMED)}, this is the likeliest machine that was found. It comes with no "
                f"proof. For {smallest}, use --minimize size."
            )


def remarks(result: FitResult, leniency: Leniency, written: Path | None, code: Exit, may_call: bool) -> Iterator[str]:
    yield from _about_hierarchies(result, may_call)
    yield from likelihood_report.refusals(result)
    if result.library.machines and (result.library.reading.relational or result.library.reading.readings):
        yield (
            "Sizes and bounds are over the plain propositions and the definitions that were chosen, one literal each. "
            "That choice comes with no proof: other definitions might allow a smaller machine."
        )
    for name, task in result.tasks.items():
        if task.diagnosis is not None:
            words = in_words(name, task.diagnosis, task.traces, leniency)
            is_short = len(task.diagnosis.machine.edges) <= _EDGES_SHOWN
            yield f"Warning: {words}" + f" That machine is:\n{listing(task.diagnosis.machine)}" * is_short
    yield from (
        f"Error: {about_a_refusal(name, task, leniency)}" for name, task in result.tasks.items() if task.refusal
    )
    unfound = {n: task for n, task in result.tasks.items() if not (task.machine or task.likelihood or task.refusal)}
    unsolved = abridged(list(map(repr, unfound)), _TASKS_NAMED)
    if code is Exit.INTERRUPTED:
        yield "Interrupted." + (f" No machine yet for {unsolved}." if unsolved else "")
    elif not result.tasks:
        yield "Error: the time ran out while the traces were being read. Raise --time-limit."
    elif unsolved and all(task.diagnosis for task in unfound.values()):
        insist = "--noise 0 and " * any(task.diagnosis and task.diagnosis.suspects for task in unfound.values())
        yield (
            f"Error: no machine found for {unsolved} that fits the traces as they are. "
            f"If they are right, insist with {insist}a longer --time-limit."
        )
    elif any(task.memorised for task in unfound.values()):
        yield (
            f"Error: no machine found for {unsolved}, other than ones that merely memorise the traces.\n"
            "A task that is truly so large needs more of them."
        )
    elif unsolved:
        calls = "traces of its subtasks" if may_call else "leaving out --flat, since a hierarchy can be far smaller"
        more = f", or {calls}" * (result.objective != "likelihood")
        reason = "time ran out" if result.timed_out else "the search stalled"
        yield (
            f"Error: no machine found for {unsolved} before {reason}.\n"
            f"If the task is just hard, a longer --time-limit may help, and so may more traces{more}."
        )
    elif result.timed_out:
        yield "The time limit ended the search."
    if result.advice and code is Exit.NO_MACHINE:
        yield result.advice
    if written is not None:
        yield f"Wrote {written}"


def _about_hierarchies(result: FitResult, may_call: bool) -> Iterator[str]:
    if names := [repr(name) for name, task in result.tasks.items() if task.invented]:
        yield (
            f"Machines were invented for {abridged(names, _TASKS_NAMED)}, and count once each in the task's size. "
            "Such a hierarchy fits, but is not proved minimal. For one machine without calls, use --flat."
        )
    machines = {name: task.machine for name, task in result.tasks.items() if task.machine}
    paying = [repr(name) for name, each in machines.items() if each.has_own_rewards and not tariff_paid_by(each)]
    if paying and may_call and len(result.library.machines) > 1:
        yield (
            "Tasks that pay for more than steps, the goal and dead ends make no calls: "
            f"{abridged(paying, _TASKS_NAMED)}. For a hierarchy, ignore the rewards with --reward-tolerance inf."
        )


def document(result: FitResult, written: Path | None, code: Exit) -> dict[str, Any]:
    return {
        "solved": result.solved,
        "timed_out": result.timed_out,
        "interrupted": code is Exit.INTERRUPTED,
        **({"asking": asdict(result.asking)} if result.asking else {}),
        "output": None if written is None else str(written),
        "tasks": {name: _task_document(task) for name, task in result.tasks.items()},
        "library": to_document(result.library) if result.library.machines else None,
    }


def _task_document(task: TaskResult) -> dict[str, Any]:
    tally, diagnosis = task.holdout, task.diagnosis
    common = {
        "solved": task.machine is not None,
        "traces": task.traces,
        "lower_bound": task.lower_bound,
        "holdout": tally
        and {
            "traces": tally.traces.total(),
            "fitting": tally.fitting.total(),
            **likelihood_report.baseline_document(tally),
        },
        "diagnosis": diagnosis and _diagnosis_document(diagnosis),
        **likelihood_report.document(task),
    }
    if task.machine is None or (fit := task.machine.fit) is None:
        return common | {
            "class": task.machine_class,
            "memorised": task.memorised,
            "refusal": task.refusal,
            "verdict": None,
        }
    return common | {
        "set_aside": _places_document(task.set_aside),
        "objective": fit.objective,
        "value": fit.value,
        "proved": fit.proved,
        "class": fit.machine_class,
        "callable": fit.callable,
        "calls": task.machine.callees,
        "invented": task.invented,
        "states": len(task.machine.states),
        **witness_report.bound_document(task.machine),
        "verdict": fit.verdict,
        "doubts": [doubt_document(doubt) for doubt in fit.doubts],
        "fully_checked": task.is_fully_checked,
        "ways": [
            {"trace": [sorted(label) for label in way.labels], "reward": way.reward, "shortest": way.is_shortest}
            for way in task.ways
        ],
    }


def _diagnosis_document(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "suspects": _places_document(diagnosis.suspects),
        "noise": diagnosis.noise,
        "fixed_horizon": diagnosis.fixed_horizon,
        "ignores_rewards": diagnosis.ignores_rewards,
        "machine": listing(diagnosis.machine),
    }


def _places_document(origins: Sequence[Origin]) -> list[dict[str, Any]]:
    return [{"file": origin.file, "line": origin.line} for origin in origins]
