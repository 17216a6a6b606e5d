"""What a witness proves, for `fit` and for `verify`."""

from __future__ import annotations

from typing import Any

import click

from rmlearn.analysis.verify import Verification
from rmlearn.analysis.witness_check import WitnessCheck
from rmlearn.cli.reports.wording import counted
from rmlearn.learn.results import FitResult
from rmlearn.model.machines import Machine
from rmlearn.model.notation import name_text, printable
from rmlearn.model.witness import Witness


def show_bounds(result: FitResult) -> None:
    lines = []
    for name, task in result.tasks.items():
        if (machine := task.machine) and machine.fit and (witness := machine.fit.witness):
            proved = ", so this one has the fewest" * _has_the_fewest(machine, witness)
            lines.append(f"{name_text(name)}: the answers prove that {_claim(witness)}{proved}.")
    if lines:
        click.echo("\n".join(["", *lines]))


def bound_document(machine: Machine) -> dict[str, Any]:
    if not (machine.fit and (witness := machine.fit.witness)):
        return {}
    return {"witness": _document(witness) | {"proved": _has_the_fewest(machine, witness)}}


def _has_the_fewest(machine: Machine, witness: Witness) -> bool:
    return not machine.callees and len(machine.states) == witness.states


def show_checks(verification: Verification) -> None:
    for name, tally in verification.tasks.items():
        if (check := tally.witness) is None:
            continue
        if check.fault:
            click.echo(f"\n{name_text(name)}: the witness proves nothing, since {printable(check.fault)}.")
        else:
            source = "these traces" if check.is_backed else "its own record. To check that too, add the judge's answers"
            click.echo(f"\n{name_text(name)}: the witness holds: {_claim(check.witness)}. That rests on {source}.")


def _claim(witness: Witness) -> str:
    which = "flat machine" + " that ignores empty steps" * (witness.machine_class != "all")
    return f"a {which} needs {counted(witness.states, 'state')}"


def check_document(check: WitnessCheck | None) -> dict[str, Any]:
    if check is None:
        return {}
    return {"witness": _document(check.witness) | {"fault": check.fault, "backed": check.is_backed}}


def _document(witness: Witness) -> dict[str, Any]:
    return {"states": witness.states, "class": witness.machine_class, "experiments": len(witness.experiments)}
