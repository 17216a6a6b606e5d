"""`rmlearn verify`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.exits import Exit, say
from rmlearn.cli.inputs import Reader, reader_options
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.options import as_option, json_option, machine_argument, tasks_option, traces_argument
from rmlearn.cli.reports import verify_report


@click.command()
@machine_argument
@traces_argument
@tasks_option
@as_option
@reader_options
@leniency_options()
@click.option(
    "--label-noise/--no-label-noise",
    default=None,
    help="Weigh labels by the machine's recorded rates. Default: if it has any, unless the labels are plainly clean.",
)
@json_option
def verify(machine: Path, traces: tuple[Path, ...], reader: Reader, as_json: bool, **options: Any) -> None:
    """Replay traces on a machine. Exits with 1 if it misjudges any, or more than --noise allows.

    Unreliable labels, and machines with chances, are judged by likelihood. Exits with 3 if a machine that passes is no
    better than a baseline.
    """
    library = rmlearn.load(machine)
    episodes = list(reader.like(library).traces(traces))
    verification = rmlearn.verify(library, episodes, **options)
    labels = () if verification.ok else {label for trace in episodes for label in trace.labels}
    if as_json:
        click.echo(json.dumps(verify_report.document(verification), indent=2))
    else:
        verify_report.show(verification)
    for hint in verify_report.hints(verification, library, frozenset().union(*labels), options["fixed_horizon"]):
        say(hint)
    if any((each.likelihood or each.ok) and not each.beats_the_baseline for each in verification.tasks.values()):
        raise SystemExit(Exit.NO_MACHINE)
    raise SystemExit(Exit.DONE if verification.ok else Exit.DIFFERENCE)
