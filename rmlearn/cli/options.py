"""The arguments and options that commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rmlearn.formats.files import STANDARD_STREAM
from rmlearn.formats.traces.recognition import FAMILIES
from rmlearn.model.errors import InputError
from rmlearn.model.reading_options import ROLES, ReadingOptions

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
traces_argument = click.argument("traces", nargs=-1, required=True, type=PATH)
machine_argument = click.argument("machine", type=PATH)
tasks_option = click.option("--task", "tasks", metavar="NAME", multiple=True, help="Only this task. Can be repeated.")
as_option = click.option("--as", "default_task", metavar="NAME", help="The task of traces that name none.")
format_option = click.option(
    "--input-format", type=click.Choice(list(FAMILIES), case_sensitive=False), help="Default: by file name."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
output_option = click.option(
    "-o", "--output", metavar="FILE", type=PATH, default=STANDARD_STREAM, help="Default: standard output."
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--ignore` and `--column`, which reach the command as one keyword, `reading`."""

    @wraps(command)
    def with_reading(*arguments: Any, ignore: tuple[str, ...], column: tuple[str, ...], **keywords: Any) -> Any:
        for text in column:
            if "=" not in text:
                raise click.UsageError(f"--column takes ROLE=NAME, such as event=activity, not {text!r}")
        pairs = [(role.strip().lower(), name.strip()) for role, _, name in (text.partition("=") for text in column)]
        try:
            reading = ReadingOptions.given(ignore, pairs)
        except InputError as error:
            raise click.UsageError(str(error)) from None
        return command(*arguments, reading=reading, **keywords)

    ignore_help = "Leave out this proposition, key or column. Takes * and ?. Can be repeated."
    column_help = f"What a column is for: {', '.join(ROLES)}. Can be repeated."
    with_column = click.option("--column", metavar="ROLE=NAME", multiple=True, help=column_help)(with_reading)
    return click.option("--ignore", metavar="NAME", multiple=True, help=ignore_help)(with_column)
