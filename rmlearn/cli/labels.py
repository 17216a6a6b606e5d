"""`--labels-from`, which narrows a question from all sets of propositions to those that an environment shows."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from rmlearn.cli.options import PATH
from rmlearn.formats.files import STANDARD_STREAM, trace_files
from rmlearn.formats.reading import stream_traces
from rmlearn.model.errors import InputWarning
from rmlearn.model.library import Library
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.traces import Label

labels_option = click.option(
    "--labels-from",
    metavar="TRACES",
    type=PATH,
    multiple=True,
    help="Only the labels in this file or folder of traces, of any task. Can be repeated.",
)


def require_one_reader_of_stdin(traces: Sequence[Path], labels_from: Sequence[Path]) -> None:
    if Path(STANDARD_STREAM) in set(traces) & set(labels_from):
        raise click.UsageError("standard input can be read only once: give it as TRACES or after --labels-from")


def labels_in(
    paths: Sequence[Path], input_format: str | None, *libraries: Library, options: ReadingOptions = NO_OPTIONS
) -> set[Label] | None:
    """Warns if the `libraries` would notice none of them: on another world's labels, any two machines are alike."""
    if not paths:
        return None
    files = trace_files(paths, input_format, options)
    traces = stream_traces(files, input_format, replace(options, expected=frozenset()))
    labels = {label for trace in traces for label in trace.labels}
    tested = {name for library in libraries for name in library.tested_by(library.machines)}
    if labels and tested and all(map(tested.isdisjoint, labels)):
        problem = f"no label of --labels-from holds a proposition that an edge tests, such as {min(tested)!r}"
        warnings.warn(problem, InputWarning, 2)
    return labels
