"""`rmlearn export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.exits import say
from rmlearn.cli.inputs import Reader, labels_option, reader_options
from rmlearn.cli.options import PATH, machine_argument, output_option
from rmlearn.formats.export import BINARY_FORMATS, FORMATS, format_named_by
from rmlearn.formats.files import STANDARD_STREAM, check_output, write_atomically
from rmlearn.formats.machine_json import machine_schema
from rmlearn.model.errors import InputError
from rmlearn.model.reading_options import NO_OPTIONS


def _print_schema(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        click.echo(machine_schema(), nl=False)
        context.exit()


@click.command()
@machine_argument
@click.option(
    "--format", type=click.Choice(FORMATS, case_sensitive=False), help="Default: by the name after -o, or dot."
)
@click.option("--task", metavar="NAME", help="Default: the root, or every task if there is none.")
@click.option("--flat", is_flag=True, help="An equivalent machine without calls or counters.")
@click.option("--bound", metavar="N", type=click.IntRange(1), help="Unroll counters up to N. Default: their maxima.")
@click.option("--factored", is_flag=True, help="An equivalent, smaller hierarchy, with invented machines.")
@labels_option
@click.option(
    "--every-edge",
    is_flag=True,
    help="In listings, pictures and Mermaid: every machine and edge as the file has it, with exact guards.",
)
@click.option("--shaping", is_flag=True, help="Flat JSON with a potential for each state.")
@click.option("--discount", type=float, help="For --shaping. Default: 0.9.")
@click.option("--temperature", type=float, help="For --shaping: above 0, entropy-regularised. Default: 0.")
@click.option(
    "--outlooks-from",
    type=PATH,
    metavar="TRACES",
    multiple=True,
    help="For npz: each state's chance of success and steps to go in these traces.",
)
@output_option
@reader_options
@click.option(
    "--schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the JSON Schema of machine files, and exit.",
)
def export(
    machine: Path,
    format: str | None,
    output: Path,
    labels_from: tuple[Path, ...],
    outlooks_from: tuple[Path, ...],
    reader: Reader,
    **options: Any,
) -> None:
    """Write a task or a library as a picture, as code, or for another tool."""
    chosen = format or format_named_by(output)
    format = chosen or ("json" if options["shaping"] else "dot")
    if not (labels_from or outlooks_from) and reader != Reader(None, NO_OPTIONS):
        raise InputError("the options for reading traces are for --labels-from, which is missing")
    to_file = str(output) != STANDARD_STREAM
    if to_file:
        check_output(output, [machine, *labels_from, *outlooks_from])
    elif format in BINARY_FORMATS and sys.stdout.isatty():
        raise InputError(f"{format.upper()} is not text, so it is not written to a terminal: add -o machine.{format}")
    library = rmlearn.load(machine)
    options["traces"] = list(reader.like(library).traces(outlooks_from)) if outlooks_from else None
    content = rmlearn.export(library, format, labels=reader.like(library).labels(labels_from, library), **options)
    if to_file:
        write_atomically(output, content)
        if not chosen:
            say(f"Wrote {format.upper()} to {output}, whose name stands for no format. For another, give --format.")
    else:
        click.echo(content.encode() if isinstance(content, str) else content, nl=False)
