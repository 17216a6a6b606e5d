"""The `rmlearn` command."""

from __future__ import annotations

import gc
import json
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli import reports
from rmlearn.cli.cluster import cluster
from rmlearn.cli.exits import Commands, Exit, say
from rmlearn.cli.progress import live_progress
from rmlearn.formats.export import FORMATS, format_named_by
from rmlearn.formats.files import STANDARD_STREAM, check_output, trace_files, write_atomically
from rmlearn.formats.reading import READERS, stream_traces

_PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
_traces_argument = click.argument("traces", nargs=-1, required=True, type=_PATH)
_machine_argument = click.argument("machine", type=_PATH)
_tasks_option = click.option("--task", "tasks", metavar="NAME", multiple=True, help="Only this task. Can be repeated.")
_as_option = click.option("--as", "default_task", metavar="NAME", help="The task of traces that name none.")
_format_option = click.option(
    "--input-format", type=click.Choice(list(READERS), case_sensitive=False), default="jsonl", help="Default: jsonl."
)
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
@_as_option
@_format_option
@click.option("--flat", is_flag=True, help="Forbid calls.")
@click.option("--minimize", type=click.Choice(["size", "states"]), default="size", help="Default: size.")
@click.option("--start", metavar="FILE", type=_PATH, help="Earlier machines to keep if they fit, or else to repair.")
@click.option("--library", metavar="FILE", type=_PATH, help="Machines that the tasks may call.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=float,
    help="For the whole run. Default: stop when bounds stop moving, and after 60 s at the latest.",
)
@click.option("--seed", metavar="N", default=0, help="For local search and for ties. Default: 0.")
@click.option("--jobs", metavar="N", type=int, help="Processes for hard tasks. Default: one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on hard tasks on this Dask cluster.")
@_json_option
def fit(
    traces: tuple[Path, ...],
    input_format: str,
    output: Path | None,
    library: Path | None,
    start: Path | None,
    scheduler: str | None,
    jobs: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn the smallest machine for each task, and verify it.

    TRACES are files, folders, or - for standard input. Tasks may call each other: their order is found for you.
    """
    files = trace_files(traces, input_format)
    if output is not None:
        if str(output) == STANDARD_STREAM or format_named_by(output) == "dot":
            raise click.UsageError("-o names the JSON machine file to write. For other forms, see --json and export.")
        check_output(output, [*files, *filter(None, [library, start])])
    options |= {name: rmlearn.load(path) for name, path in (("library", library), ("start", start)) if path}
    # Millions of traces and clauses are made, and few cycles, so collecting often only costs time.
    gc.set_threshold(50_000, 20, 100)
    try:
        with cluster(scheduler) as (executor, threads), live_progress(options["minimize"]) as on_progress:
            options |= {"executor": executor, "jobs": threads if jobs is None else jobs, "on_progress": on_progress}
            result = rmlearn.fit(stream_traces(files, input_format), **options)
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
@_as_option
@_format_option
@_json_option
def verify(machine: Path, traces: tuple[Path, ...], input_format: str, as_json: bool, **options: Any) -> None:
    """Replay traces on a machine. Exits with 1 if it misjudges any."""
    library, files = rmlearn.load(machine), trace_files(traces, input_format)
    verification = rmlearn.verify(library, stream_traces(files, input_format), **options)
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
    """Write a task or a library as Graphviz DOT, JSON or plain text."""
    text = rmlearn.export(rmlearn.load(machine), format or format_named_by(output) or "dot", task=task, flat=flat)
    if str(output) == STANDARD_STREAM:
        click.echo(text.encode(), nl=False)
    else:
        check_output(output, [machine])
        write_atomically(output, text)
