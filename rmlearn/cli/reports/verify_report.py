"""The result of `verify`, as a table for people and as JSON for programs."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

import click

from rmlearn.analysis.verify import Mismatch, Tally, Verification
from rmlearn.cli.reports import likelihood_report, witness_report
from rmlearn.cli.reports.tables import print_table
from rmlearn.model.library import Library
from rmlearn.model.notation import name_text, printable
from rmlearn.model.traces import Outcome

_MISMATCHES_SHOWN = 10
_MISMATCHES_IN_JSON = 1000


def show(verification: Verification) -> None:
    likelihoods = {name: tally.likelihood for name, tally in verification.tasks.items() if tally.likelihood}
    has_sensors = any(likelihood.draws is None for likelihood in likelihoods.values())
    rows = (
        [
            name,
            *(f"{tally.fitting[outcome]}/{tally.traces[outcome]}" for outcome in Outcome),
            f"{tally.fitting.total()}/{tally.traces.total()}",
            *[_as_labelled(tally)] * has_sensors,
            *(likelihood_report.cells(tally.likelihood) if likelihoods else ()),
        ]
        for name, tally in verification.tasks.items()
    )
    more = [*["as labelled"] * has_sensors, *likelihood_report.COLUMNS] if likelihoods else []
    print_table(["task", *Outcome, "all", *more], rows, {"task"})
    _show_baselines(verification)
    if len(likelihoods) < len(verification.tasks):
        _show_mismatches(verification, bool(likelihoods))
    witness_report.show_checks(verification)
    likelihood_report.show_unexplained(likelihoods)
    for name, likelihood in likelihoods.items():
        verdict = "it beats the baseline" if likelihood.beats_the_baseline else likelihood_report.shortfall(likelihood)
        click.echo(f"\n{name_text(name)} is judged by likelihood: {verdict}.")
        likelihood_report.show_calibration(likelihood)
    if likelihoods and not has_sensors:
        click.echo("With chances, a trace counts unless it is impossible. That is no measure of accuracy.")
    elif has_sensors:
        click.echo(
            "By likelihood, a trace counts unless its outcome is implausible. That is no measure of accuracy.\n"
            '"As labelled" counts those that fit with labels taken at their word. --no-label-noise lists the rest.'
        )


def _show_baselines(verification: Verification) -> None:
    for name, tally in verification.tasks.items():
        if tally.misjudged and not tally.likelihood and tally.baseline < (traces := tally.traces.total()):
            [(outcome, count)] = tally.traces.most_common(1)
            verdict = f"{name_text(name)} does {'better' if tally.beats_the_baseline else 'no better'}"
            click.echo(f"\n{verdict} than the baseline, which always says {outcome} and gets {count}/{traces}.")


def _as_labelled(tally: Tally) -> str:
    return "-" if tally.fitting_as_labelled is None else f"{tally.fitting_as_labelled}/{tally.traces.total()}"


def _show_mismatches(verification: Verification, has_others: bool) -> None:
    count = len(verification.mismatches)
    if not count:
        click.echo("\nEvery trace with clean labels fits." if has_others else "\nEvery trace fits.")
    elif count == 1:
        click.echo("\n1 trace does not fit:")
    else:
        click.echo(
            f"\n{count} traces do not fit" + (f". The first {_MISMATCHES_SHOWN}:" if count > _MISMATCHES_SHOWN else ":")
        )
    for mismatch in verification.mismatches[:_MISMATCHES_SHOWN]:
        click.echo(printable(str(mismatch)))
    over = [(name, tally) for name, tally in verification.tasks.items() if not tally.ok and not tally.likelihood]
    if count and not over:
        click.echo("That is within the noise.")
    for name, tally in over:
        if tally.allowance:
            click.echo(f"{name_text(name)} misjudges {tally.misjudged} traces, and the noise allows {tally.allowance}.")


def hints(verification: Verification, library: Library, seen: Set[str], fixed_horizon: bool | None) -> Iterator[str]:
    """Likely reasons for a failure, other than a wrong machine. `seen` has the propositions of the traces."""
    failed = [name for name, tally in verification.tasks.items() if not tally.ok]
    fits = {name: library.machines[name].fit for name in failed if not verification.tasks[name].likelihood}
    tested = library.read_by(failed)
    logged = [m for m in verification.mismatches if not m.is_removed_step]
    early = [m for m in logged if m.step < m.steps and m.expected is Outcome.INCOMPLETE]
    if fixed_horizon is None:
        fixed_horizon = all(library.machines[name].leniency.fixed_horizon for name in failed)
    if tested and tested.isdisjoint(seen) and tested.isdisjoint(library.definitions):
        yield f"The traces hold none of the propositions that the machine tests, such as {min(tested)!r}."
    elif len(early) > 1 and any(fit and fit.sensing for fit in fits.values()):
        yield "The labels were taken as certain. If they are not, give probabilities, or use --label-noise."
    elif failed and not fixed_horizon and len(early) > max(1, len(verification.mismatches) / 2):
        yield "If episodes were logged past their end, use --fixed-horizon."
    elif any(fit and fit.set_aside and not (fit.sensing or verification.tasks[n].allowance) for n, fit in fits.items()):
        yield "The machine was learned with traces set aside. --noise SHARE allows for such traces."


def document(verification: Verification) -> dict[str, Any]:
    return {
        "ok": verification.ok,
        "tasks": {
            name: {
                "traces": tally.traces.total(),
                "fitting": tally.fitting.total(),
                "allowance": tally.allowance,
                **likelihood_report.baseline_document(tally),
                "outcomes": {kind: {"traces": tally.traces[kind], "fitting": tally.fitting[kind]} for kind in Outcome},
            }
            | ({"fitting_as_labelled": tally.fitting_as_labelled} if tally.fitting_as_labelled is not None else {})
            | likelihood_report.likelihood_document(tally.likelihood)
            | witness_report.check_document(tally.witness)
            for name, tally in verification.tasks.items()
        },
        "mismatches": [_mismatch_document(mismatch) for mismatch in verification.mismatches[:_MISMATCHES_IN_JSON]],
    }


def _mismatch_document(mismatch: Mismatch) -> dict[str, Any]:
    return {
        "task": mismatch.task,
        "file": mismatch.origin and mismatch.origin.file,
        "line": mismatch.origin and mismatch.origin.line,
        "step": mismatch.step,
        "label": sorted(mismatch.label),
        "stack": [frame._asdict() for frame in mismatch.stack],
        "expected": mismatch.expected,
        "found": mismatch.found,
    }
