"""How likely the outcomes were, under unreliable labels or chances. `fit` and `verify` both report it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from rmlearn.analysis.likelihood import Likelihood
from rmlearn.analysis.verify import Tally
from rmlearn.cli.reports.tables import print_table
from rmlearn.cli.reports.wording import guard_text
from rmlearn.formats.abridging import with_short_guards
from rmlearn.model.chances import count_text, interval
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.notation import name_text, printable

if TYPE_CHECKING:
    from rmlearn.learn.results import FitResult, TaskResult

COLUMNS = "log-likelihood", "baseline"

_UNEXPLAINED_SHOWN = 10
_UNEXPLAINED_IN_JSON = 1000
_FEW_IMPOSSIBLE = 10
"""Up to so many traces with no chance at all look like slips in the log."""


def cells(likelihood: Likelihood | None) -> list[str]:
    return [f"{likelihood.log_likelihood:.1f}", f"{likelihood.baseline:.1f}"] if likelihood else ["-", "-"]


def show(result: FitResult, with_holdout: bool) -> None:
    header = ["task", "states", "size", "minimal", "verdict", *COLUMNS, "explained"]
    header += ["held out", "its baseline"] * with_holdout
    calls = {name: ", ".join(task.machine.callees if task.machine else ()) for name, task in result.tasks.items()}
    with_calls = any(calls.values())
    if result.tasks:
        print_table(
            header + ["calls"] * with_calls,
            ([name, *_row(task, with_holdout), *[calls[name]] * with_calls] for name, task in result.tasks.items()),
            {"task", "minimal", "verdict", "calls"},
        )
    fits = {name: task.machine.fit for name, task in result.tasks.items() if task.machine}
    rows = [
        [name, rates.name, f"{rates.misses:.1%}", f"{rates.false_alarms:.2%}"]
        for name, fit in fits.items()
        if fit and fit.sensing
        for rates in fit.sensing.rates
    ]
    if rows:
        click.echo()
        print_table(["task", "proposition", "misses", "false alarms"], rows, {"task", "proposition"})
    show_unexplained({name: result.tasks[name].likelihood for name in fits})


def _row(task: TaskResult, with_holdout: bool) -> list[str]:
    fit = task.machine and task.machine.fit
    held_out = cells(task.holdout.likelihood if task.holdout else None) * with_holdout
    if not task.machine or not fit:
        return ["-", "-", "-", "-", *cells(task.likelihood), f"-/{task.traces}", *held_out]
    explained = f"{task.traces - fit.set_aside}/{task.traces}"
    sizes = str(len(task.machine.states)), str(fit.value)
    return [*sizes, "no claim", fit.verdict or "-", *cells(task.likelihood), explained, *held_out]


def show_unexplained(likelihoods: Mapping[str, Likelihood | None]) -> None:
    for name, likelihood in likelihoods.items():
        if likelihood and (count := len(likelihood.unexplained)):
            first = f". The first {_UNEXPLAINED_SHOWN}" * (count > _UNEXPLAINED_SHOWN)
            click.echo(f"\n{name_text(name)} cannot explain {count} trace{'s' * (count > 1)}{first}:")
            for trace in likelihood.unexplained[:_UNEXPLAINED_SHOWN]:
                click.echo(printable(str(trace)))


def show_calibration(likelihood: Likelihood) -> None:
    """For a machine with chances."""
    if likelihood.draws is None:
        return
    own = likelihood.gain_on_outcomes - likelihood.uncertainty
    click.echo(
        f"Given where each trace stops, its outcomes have a log-likelihood of {own:.1f}, "
        f"and {0 - likelihood.uncertainty:.1f} by their shares alone."
    )
    rows = []
    for edge, count, usual in likelihood.draws:
        low, high = interval(count)
        cells = f"{edge.chance:g}", f"{usual:.2g}", f"{count.taken / count.tries:.2g}", count_text(count)
        rows.append([_move(edge), guard_text(edge.guard), *cells, "" if low <= (edge.chance or 0) <= high else "off"])
    if rows:
        click.echo()
        header = ["edge", "on", "chance", "baseline", "observed", "count and 95% interval", ""]
        print_table(header, rows, {"edge", "on", "count and 95% interval", ""})
        click.echo("Calibration error: {:.3f}, and {:.3f} for the baseline.".format(*likelihood.calibration_errors))


def show_chances(library: Library) -> None:
    rows = [
        [name, _move(edge), guard_text(edge.guard), f"{edge.chance:g}", count_text(edge.count) if edge.count else ""]
        for name, machine in with_short_guards(library.machines, library).items()
        for edge in machine.edges
        if edge.chance is not None
    ]
    if rows:
        click.echo()
        header = ["task", "edge", "on", "chance", "count and 95% interval"]
        print_table(header, rows, {*header} - {"chance"})


def _move(edge: Edge) -> str:
    return f"{name_text(edge.source)} -> {name_text(edge.target)}"


def shortfall(likelihood: Likelihood) -> str:
    """Why a machine is not good enough."""
    if likelihood.misfit:
        return likelihood.misfit
    if not likelihood.baseline:
        return "the outcomes are certain without a machine, as when every trace is incomplete"
    if likelihood.draws is not None and likelihood.log_likelihood < likelihood.baseline + 1:
        return "it is no better than the baseline, by which no step shifts the odds"
    if likelihood.log_likelihood <= likelihood.baseline:
        return "it is no better than the baseline, which ignores the labels"
    if not likelihood.beats_the_baseline:
        return "it tells when traces stop, but is worse than the baseline at telling their outcomes"
    return "it beats the baseline by less than the price of its size"


def refusals(result: FitResult) -> Iterator[str]:
    unkept = {name: task for name, task in result.tasks.items() if not (task.machine or task.refusal)}
    refused = {name: task.likelihood for name, task in unkept.items() if task.likelihood}
    for name, likelihood in refused.items():
        yield f"Error: the likeliest machine found for {name!r} was not kept: {shortfall(likelihood)}."
    found = [task.likelihood for task in result.tasks.values() if task.likelihood and _took_probabilities(task)]
    if sum(not trace.chance for each in found for trace in each.unexplained) > _FEW_IMPOSSIBLE:
        yield "Many traces are impossible as they stand. If steps that seem certain may be wrong, use --label-noise."
    if any(likelihood.draws is not None for likelihood in refused.values()):
        yield "No step shifts the odds by enough to pay for a state. More traces, or finer labels, may show one."
    elif any(likelihood.baseline for likelihood in refused.values()):
        yield (
            "The traces do not show the cause. A proposition may be missing, many outcomes may be wrong, the task may "
            "be beyond this search, or the detectors may be too poor for so few traces."
            + " Or their probabilities are not calibrated: for those, use plain labels and --label-noise."
            * result.library.reading.probabilities
            + " If the logs run on after the end, use --fixed-horizon."
        )


def _took_probabilities(task: TaskResult) -> bool:
    fit = task.machine.fit if task.machine else None
    return bool(fit and fit.sensing and fit.sensing.kind == "probabilities")


def document(task: TaskResult) -> dict[str, Any]:
    sensing = task.machine and task.machine.fit and task.machine.fit.sensing
    rates = {each.name: dict(zip(each._fields[1:], each[1:], strict=True)) for each in sensing.rates} if sensing else {}
    more = {
        "rates": rates,
        "holdout_likelihood": likelihood_document(task.holdout.likelihood if task.holdout else None),
    }
    return likelihood_document(task.likelihood) | {key: value for key, value in more.items() if value}


def baseline_document(tally: Tally) -> dict[str, Any]:
    return {"commonest_outcome": tally.baseline, "beats_the_baseline": tally.beats_the_baseline}


def _calibration_document(likelihood: Likelihood) -> dict[str, Any]:
    edges = [
        {"from": edge.source, "to": edge.target, "when": [term.literals for term in edge.guard.terms]}
        | {"chance": edge.chance, "baseline": usual, "count": count, "interval": interval(count)}
        for edge, count, usual in likelihood.draws or ()
    ]
    errors = dict(zip(("error", "baseline_error"), likelihood.calibration_errors, strict=True))
    return {} if likelihood.draws is None else {"calibration": errors | {"edges": edges}}


def likelihood_document(likelihood: Likelihood | None) -> dict[str, Any]:
    if likelihood is None:
        return {}
    return {
        "log_likelihood": likelihood.log_likelihood,
        "baseline": likelihood.baseline,
        "gain_on_outcomes": likelihood.gain_on_outcomes,
        "uncertainty": likelihood.uncertainty,
        "misfit": likelihood.misfit,
        "favour": likelihood.favour,
        "beats_the_baseline": likelihood.beats_the_baseline,
        **_calibration_document(likelihood),
        "unexplained": [
            {"file": origin and origin.file, "line": origin and origin.line, "step": step, "chance": chance}
            for origin, _, step, _, chance in likelihood.unexplained[:_UNEXPLAINED_IN_JSON]
        ],
    }
