"""`rmlearn verify`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.exits import Exit, say
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.options import (
    as_option,
    format_option,
    json_option,
    machine_argument,
    reading_options,
    tasks_option,
    traces_argument,
)
from rmlearn.cli.reports import verify_report
from rmlearn.formats.files import trace_files
from rmlearn.formats.reading import stream_traces
from rmlearn.model.reading_options import ReadingOptions


@click.command()
@machine_argument
@traces_argument
@tasks_option
@as_option
@format_option
@reading_options
@leniency_options()
@json_option
def verify(
    machine: Path,
    traces: tuple[Path, ...],
    input_format: str | None,
    reading: ReadingOptions,
    as_json: bool,
    **options: Any,
) -> None:
    """Replay traces on a machine. Exits with 1 if it misjudges any, or more than --noise allows."""
    library = rmlearn.load(machine)
    reading = reading.over(library.reading)
    files = trace_files(traces, input_format, reading)
    labels: set[rmlearn.Label] = set()

    def noting_labels() -> Iterator[rmlearn.Trace]:
        for trace in stream_traces(files, input_format, reading):
            labels.update(trace.labels)
            yield trace

    verification = rmlearn.verify(library, noting_labels(), **options)
    if as_json:
        click.echo(json.dumps(verify_report.document(verification), indent=2))
    else:
        verify_report.show(verification)
    for hint in verify_report.hints(verification, library, frozenset().union(*labels), options["fixed_horizon"]):
        say(hint)
    raise SystemExit(Exit.DONE if verification.ok else Exit.DIFFERENCE)
