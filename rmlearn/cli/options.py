"""The arguments and options that commands share."""

from __future__ import annotations

from pathlib import Path

import click

from rmlearn.formats.files import STANDARD_STREAM

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
traces_argument = click.argument("traces", nargs=-1, required=True, type=PATH)
machine_argument = click.argument("machine", type=PATH)
tasks_option = click.option("--task", "tasks", metavar="NAME", multiple=True, help="Only this task. Can be repeated.")
as_option = click.option("--as", "default_task", metavar="NAME", help="The task of traces that name none.")
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
output_option = click.option(
    "-o", "--output", metavar="FILE", type=PATH, default=STANDARD_STREAM, help="Default: standard output."
)
