"""`-o` for the commands that print JSON Lines. Not every shell's `>` writes UTF-8."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from rmlearn.cli.options import output_option
from rmlearn.cli.streams import has_reader
from rmlearn.formats.files import STANDARD_STREAM, check_output_of_lines, write_atomically


def line_output_options(command: Callable[..., None]) -> Callable[..., None]:
    overwrite = click.option("--overwrite", is_flag=True, help="Let -o replace a file that is not an input.")
    return output_option(overwrite(command))


def check_destination(output: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    if str(output) != STANDARD_STREAM:
        check_output_of_lines(output, inputs, overwrite)


def write_lines(lines: Iterable[str], output: Path) -> None:
    if str(output) == STANDARD_STREAM:
        for line in lines:
            click.echo(line)
            if not has_reader():
                break
    else:
        write_atomically(output, "".join(f"{line}\n" for line in lines))
