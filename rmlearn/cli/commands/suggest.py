"""`rmlearn suggest`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.exits import say
from rmlearn.cli.labels import labels_in, require_one_reader_of_stdin
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.line_output import check_destination, line_output_options, write_lines
from rmlearn.cli.options import (
    PATH,
    as_option,
    format_option,
    machine_argument,
    reading_options,
    tasks_option,
    traces_argument,
)
from rmlearn.formats.files import trace_files
from rmlearn.formats.reading import stream_traces
from rmlearn.model.reading_options import ReadingOptions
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
@format_option
@reading_options
@leniency_options()
@line_output_options
def suggest(
    machine: Path,
    traces: tuple[Path, ...],
    labels_from: tuple[Path, ...],
    input_format: str | None,
    reading: ReadingOptions,
    output: Path,
    overwrite: bool,
    **options: Any,
) -> None:
    """Print episodes worth recording next, as JSON Lines.

    Record each one, drop any steps after the episode ended, add its "outcome", and fit again.
    """
    require_one_reader_of_stdin(traces, labels_from)
    library = rmlearn.load(machine)
    reading = reading.over(library.reading)
    files = trace_files(traces, input_format, reading)
    label_files = trace_files(labels_from, input_format, reading)
    check_destination(output, [machine, *files, *label_files], overwrite)
    labels = labels_in(label_files, input_format, options=reading) or ()
    suggestions = suggesting.suggest(library, stream_traces(files, input_format, reading), labels=labels, **options)
    write_lines((question.to_line() for question in suggestions), output)
    for task in suggestions.settled:
        say(f"Nothing left to ask about {task!r}: the traces rule out every rival that was tried.")
    for task in suggestions.cut_short:
        say(f"No question found for {task!r}, but its machine is too large for every rival to be tried.")
