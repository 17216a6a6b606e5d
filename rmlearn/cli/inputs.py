"""How every command reads traces. An option that bears on reading is added here, and reaches them all."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from rmlearn.cli.options import PATH
from rmlearn.formats.files import STANDARD_STREAM, trace_files
from rmlearn.formats.reading import stream_traces
from rmlearn.formats.traces.recognition import FAMILIES
from rmlearn.model.definitions.labeller import labels_for
from rmlearn.model.errors import InputWarning
from rmlearn.model.library import Library
from rmlearn.model.reading_options import ROLES, ReadingOptions
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace

labels_option = click.option(
    "--labels-from",
    metavar="TRACES",
    type=PATH,
    multiple=True,
    help="Only the labels in these traces. Can be repeated.",
)
_OPTIONS = [
    click.option("--probabilities", is_flag=True, help="Each number in a step is a detector's probability."),
    click.option("--readings", metavar="NAME", multiple=True, help="Numbers that are measurements. Takes * and ?."),
    click.option("--relational", is_flag=True, help="A name such as on(a,b) is a relation between objects."),
    click.option("--column", metavar="ROLE=NAME", multiple=True, help=f"What a column is for: {', '.join(ROLES)}."),
    click.option("--ignore", metavar="NAME", multiple=True, help="Leave out this name or column. Takes * and ?."),
    click.option("--input-format", type=click.Choice(list(FAMILIES), False), help="Default: by file name."),
]


@dataclass(frozen=True)
class Reader:
    format: str | None
    options: ReadingOptions
    libraries: tuple[Library, ...] = ()

    def like(self, library: Library) -> Reader:
        """With the options that the machines were learned with, too."""
        return replace(self, options=self.options.over(library.reading), libraries=(*self.libraries, library))

    def with_the_columns_of(self, library: Library) -> Reader:
        """Just what was ignored and which column is which. That leaves the choice of a learner to the options given."""
        columns = tuple((role, name) for role, name in library.reading.columns if role != "param")
        return replace(self, options=self.options.over(ReadingOptions(ignore=library.reading.ignore, columns=columns)))

    def files(self, paths: Sequence[Path]) -> list[Path]:
        return trace_files(paths, self.format, self.options)

    def traces(self, paths: Sequence[Path]) -> Iterator[Trace]:
        return stream_traces(self.files(paths), self.format, self.options)

    def labels(self, paths: Sequence[Path], *libraries: Library) -> set[Label] | None:
        """Warns if the `libraries` would notice none of them: on another world's labels, any two machines are alike."""
        if not paths:
            return None
        traces = stream_traces(self.files(paths), self.format, replace(self.options, expected=frozenset()))
        labels = set(labels_for(libraries or self.libraries, traces))
        tested = {name for library in libraries for name in library.read_by(library.machines)}
        if labels and tested and all(map(tested.isdisjoint, labels)):
            problem = f"no label of --labels-from holds a proposition that an edge tests, such as {min(tested)!r}"
            warnings.warn(problem, InputWarning, 2)
        return labels


def reader_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """They reach the command as one keyword, `reader`."""

    @wraps(command)
    def with_reader(input_format: str | None, ignore: Sequence[str], column: Sequence[str], **keywords: Any) -> Any:
        if wrong := [text for text in column if "=" not in text]:
            raise click.UsageError(f"--column takes ROLE=NAME, such as event=activity, not {wrong[0]!r}")
        if Path(STANDARD_STREAM) in set(keywords.get("traces", ())) & set(keywords.get("labels_from", ())):
            raise click.UsageError("standard input can be read only once: give it as TRACES or after --labels-from")
        pairs = [(role.strip().lower(), name.strip()) for role, _, name in (text.partition("=") for text in column)]
        meanings = (keywords.pop(name) for name in ("relational", "readings", "probabilities"))
        return command(reader=Reader(input_format, ReadingOptions.given(ignore, pairs, *meanings)), **keywords)

    decorated: Callable[..., Any] = with_reader
    return reduce(lambda function, option: option(function), _OPTIONS, decorated)
