"""`rmlearn sample`."""

from __future__ import annotations

from pathlib import Path

import click

import rmlearn
from rmlearn.analysis.sample import DEFAULT_COUNT, stream_sample
from rmlearn.cli.inputs import Reader, labels_option, reader_options
from rmlearn.cli.line_output import check_destination, line_output_options, write_lines
from rmlearn.cli.options import machine_argument
from rmlearn.formats.trace_lines import to_line


@click.command()
@machine_argument
@click.option("--task", metavar="NAME", help="Default: the root.")
@click.option("-n", "--count", metavar="COUNT", type=int, default=DEFAULT_COUNT, help=f"Default: {DEFAULT_COUNT}.")
@click.option("--seed", metavar="N", type=int, default=0, help="Default: 0.")
@click.option("--with-callees", is_flag=True, help="As many traces again of each task that it calls, at any depth.")
@labels_option
@reader_options
@line_output_options
def sample(
    machine: Path,
    task: str | None,
    count: int,
    seed: int,
    with_callees: bool,
    labels_from: tuple[Path, ...],
    reader: Reader,
    output: Path,
    overwrite: bool,
) -> None:
    """Print labelled traces of a machine, near misses included."""
    library = rmlearn.load(machine)
    if task is None and library.default_task is None:
        raise click.UsageError(f"no single task is on top, so give --task with one of {library.names}")
    reader = reader.like(library)
    label_files = reader.files(labels_from)
    check_destination(output, [machine, *label_files], overwrite)
    labels = reader.labels(label_files, library)
    write_lines(map(to_line, stream_sample(library, count, task, seed, labels, with_callees)), output)
