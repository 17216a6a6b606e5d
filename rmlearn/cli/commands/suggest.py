"""`rmlearn suggest`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.exits import say
from rmlearn.cli.inputs import Reader, reader_options
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.line_output import check_destination, line_output_options, write_lines
from rmlearn.cli.options import PATH, as_option, machine_argument, tasks_option, traces_argument
from rmlearn.suggestions import suggesting


@click.command()
@machine_argument
@traces_argument
@tasks_option
@as_option
@click.option(
    "-n",
    "--count",
    type=click.IntRange(min=1),
    default=suggesting.DEFAULT_COUNT,
    metavar="COUNT",
    help=f"At most this many questions a task. Default: {suggesting.DEFAULT_COUNT}.",
)
@click.option("--labels-from", type=PATH, metavar="TRACES", multiple=True, help="Also use the labels of these traces.")
@click.option("--solver/--no-solver", default=True, help="Whether to look for rivals by SAT too. Default: yes.")
@click.option("--seed", type=int, default=0, metavar="N", help="Orders equally good questions. Default: 0.")
@reader_options
@leniency_options()
@line_output_options
def suggest(
    machine: Path,
    traces: tuple[Path, ...],
    labels_from: tuple[Path, ...],
    reader: Reader,
    output: Path,
    overwrite: bool,
    **options: Any,
) -> None:
    """Print episodes worth recording next, as JSON Lines.

    Record each one, drop any steps after the episode ended, add its "outcome", and fit again.
    """
    library = rmlearn.load(machine)
    reader = reader.like(library)
    files = reader.files(traces)
    label_files = reader.files(labels_from)
    check_destination(output, [machine, *files, *label_files], overwrite)
    labels = reader.labels(label_files) or ()
    suggestions = suggesting.suggest(library, reader.traces(files), labels=labels, **options)
    write_lines((question.to_line() for question in suggestions), output)
    for task in suggestions.settled:
        say(f"Nothing left to ask about {task!r}: the traces rule out every rival that was tried.")
    for task in suggestions.cut_short:
        say(f"No question found for {task!r}, but its machine is too large for every rival to be tried.")
