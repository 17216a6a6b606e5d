"""The `rmlearn` command."""

from __future__ import annotations

import gc
import json
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli import reports
from rmlearn.cli.exits import Commands, Exit, say
from rmlearn.cli.progress import live_progress
from rmlearn.formats.export import FORMATS, format_named_by
from rmlearn.formats.files import STANDARD_STREAM, check_output, trace_files, write_atomically
from rmlearn.formats.jsonl import stream_traces

_PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
_traces_argument = click.argument("traces", nargs=-1, required=True, type=_PATH)
_machine_argument = click.argument("machine", type=_PATH)
_tasks_option = click.option("--task", "tasks", metavar="NAME", multiple=True, help="Only this task. Can be repeated.")
_json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rmlearn")
def main() -> None:
    """Learn minimal reward machines, and hierarchies of them, from labelled episodes.

    \b
    Traces are JSON Lines, one episode to a line:
      {"task": "bucket", "outcome": "goal", "trace": [["iron"], [], ["table"]]}
    The outcome is goal, dead-end or incomplete.
    """


@main.command()
@_traces_argument
@click.option("-o", "--output", metavar="FILE", type=_PATH, help="Write the machines here instead of printing them.")
@_tasks_option
@click.option("--as", "default_task", metavar="NAME", help="The task of traces that name none. Default: their file.")
@click.option("--flat", is_flag=True, help="Forbid calls.")
@click.option("--library", metavar="FILE", type=_PATH, help="Machines that the tasks may call.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=float,
    help="For the whole run. Default: stop when bounds stop moving, and after 60 s at the latest.",
)
@click.option("--seed", metavar="N", default=0, help="Picks among equally good machines. Default: 0.")
@_json_option
def fit(traces: tuple[Path, ...], output: Path | None, library: Path | None, as_json: bool, **options: Any) -> None:
    """Learn the smallest machine for each task, and verify it.

    TRACES are files, folders, or - for standard input. Tasks may call each other: their order is found for you.
    """
    files = trace_files(traces)
    if output is not None:
        if str(output) == STANDARD_STREAM or format_named_by(output) not in (None, "json"):
            raise click.UsageError("-o names the JSON machine file to write. For other forms, see --json and export.")
        check_output(output, [*files, *filter(None, [library])])
    given = None if library is None else rmlearn.load(library)
    # The learner makes millions of short-lived clauses, and few cycles.
    gc.set_threshold(50_000)
    try:
        with live_progress() as on_progress:
            result = rmlearn.fit(stream_traces(files), library=given, on_progress=on_progress, **options)
        code = Exit.DONE if result.solved else Exit.NO_MACHINE
    except rmlearn.Interrupted as interruption:
        result, code = interruption.result, Exit.INTERRUPTED
    written = output if any(task.machine for task in result.tasks.values()) else None
    if written is not None:
        rmlearn.save(result.library, written)
    if as_json:
        click.echo(json.dumps(reports.fit_document(result, written, code), indent=2))
    else:
        reports.print_fit(result, with_machines=output is None)
    for remark in reports.fit_remarks(result, written, code):
        say(remark)
    raise SystemExit(code)


@main.command()
@_machine_argument
@_traces_argument
@_tasks_option
@_json_option
def verify(machine: Path, traces: tuple[Path, ...], tasks: tuple[str, ...], as_json: bool) -> None:
    """Replay traces on a machine. Exits with 1 if it misjudges any."""
    verification = rmlearn.verify(rmlearn.load(machine), stream_traces(trace_files(traces)), tasks=tasks)
    if as_json:
        click.echo(json.dumps(reports.verification_document(verification), indent=2))
    else:
        reports.print_verification(verification)
    raise SystemExit(Exit.DONE if verification.ok else Exit.DIFFERENCE)


@main.command()
@_machine_argument
@click.option(
    "--format", type=click.Choice(FORMATS, case_sensitive=False), help="Default: by the name after -o, or dot."
)
@click.option("--task", metavar="NAME", help="Default: the root, or every task if there is none.")
@click.option("--flat", is_flag=True, help="An equivalent machine without calls.")
@click.option("-o", "--output", metavar="FILE", type=_PATH, default=STANDARD_STREAM, help="Default: standard output.")
def export(machine: Path, format: str | None, task: str | None, flat: bool, output: Path) -> None:
    """Write a task or a library as Graphviz DOT or as JSON."""
    text = rmlearn.export(rmlearn.load(machine), format or format_named_by(output) or "dot", task=task, flat=flat)
    if str(output) == STANDARD_STREAM:
        click.echo(text.encode(), nl=False)
    else:
        check_output(output, [machine])
        write_atomically(output, text)
