"""`rmlearn fit`."""

from __future__ import annotations

import gc
import json
import time
import warnings
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.cli.asking import about_asking, asking_options, check_asking
from rmlearn.cli.cluster import cluster
from rmlearn.cli.exits import Exit, say
from rmlearn.cli.grouped_help import GroupedHelp
from rmlearn.cli.inputs import Reader, reader_options
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.options import PATH, as_option, json_option, tasks_option, traces_argument
from rmlearn.cli.progress import live_progress, logged_stages
from rmlearn.cli.reports import fit_report
from rmlearn.formats.export import format_named_by
from rmlearn.formats.files import STANDARD_STREAM, check_output
from rmlearn.learn.diagnosis.advice import DiagnosisWarning
from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.model.leniency import Leniency

_GROUPS = {
    "What is in the files?": "--input-format --column --ignore --as --task",
    "What does a step hold, besides propositions?": "--relational --readings --probabilities",
    "What may be wrong in the traces?": "--noise --label-noise --fixed-horizon --reward-tolerance",
    "Can the same steps end in different ways?": "--chance",
    "What do you know already?": "--fatal --library --start",
    "Who can answer questions?": "--ask --answers",
    "Which machine do you want?": "--minimize --flat",
    "How hard should it search?": "--time-limit --jobs --scheduler --seed",
    "What should come out?": "--output --json --holdout --verbose --help",
}


@click.command(cls=GroupedHelp, groups=_GROUPS)
@traces_argument
@click.option("-o", "--output", metavar="FILE", type=PATH, help="Write the machines here instead of printing them.")
@tasks_option
@as_option
@click.option("--flat", is_flag=True, help="Forbid calls, and unroll counters into states.")
@click.option(
    "--minimize",
    type=click.Choice(list(OBJECTIVES)),
    help="Default: the likeliest machine, proved if it is the smallest.",
)
@click.option("--fatal", metavar="NAME", multiple=True, help="A proposition that is a dead end in every state.")
@reader_options
@leniency_options(as_recorded=False)
@click.option("--label-noise", is_flag=True, help="Labels have misses and false alarms, at rates to be estimated.")
@click.option("--chance", is_flag=True, help="Edges into final states may have a chance.")
@click.option("--holdout", metavar="SHARE", default=0.0, help="First test on this share of the traces, then use all.")
@click.option("--start", metavar="FILE", type=PATH, help="Earlier machines to keep if they fit, or else to repair.")
@click.option("--library", metavar="FILE", type=PATH, help="Machines that the tasks may call.")
@asking_options
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=float,
    help="For the whole run. Default: stop when bounds stop moving, and after 60 s at the latest.",
)
@click.option("--seed", metavar="N", default=0, help="For local search and for ties. Default: 0.")
@click.option("--jobs", metavar="N", type=int, help="Processes for hard tasks. Default: one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on hard tasks on this Dask cluster.")
@json_option
@click.option("-v", "--verbose", is_flag=True, help="Log each stage of the search, with its time and what it found.")
def fit(
    traces: tuple[Path, ...],
    reader: Reader,
    output: Path | None,
    library: Path | None,
    start: Path | None,
    scheduler: str | None,
    jobs: int | None,
    as_json: bool,
    verbose: bool,
    **options: Any,
) -> None:
    """Learn the likeliest machine for each task, verify it, and say how far to trust it.

    TRACES are files, folders, or - for standard input. Tasks may call each other: their order is found for you.
    """
    started, files = time.monotonic(), reader.files(traces)
    check_asking(options["ask"], options["answers"], [output, library, start])
    if output is not None:
        if str(output) == STANDARD_STREAM or format_named_by(output) not in (None, "json", "text"):
            raise click.UsageError("-o names the JSON machine file to write. For other forms, see --json and export.")
        check_output(output, [*files, *filter(None, [library, start])])
    options |= {name: rmlearn.load(path) for name, path in (("library", library), ("start", start)) if path}
    options |= {name: getattr(reader.options, name) for name in ("ignore", "relational", "readings", "probabilities")}
    for given in filter(None, map(options.get, ("library", "start"))):
        reader = reader.like(given) if given.definitions else reader
    reader = reader.with_the_columns_of(options["start"]) if start else reader
    # Millions of traces and clauses are made, and few cycles, so collecting often only costs time.
    gc.set_threshold(50_000, 20, 100)
    warnings.simplefilter("ignore", DiagnosisWarning)  # The remarks say the same after the report, with the machine.
    measure = "states" if options["minimize"] == "states" else "size"
    try:
        with (
            cluster(scheduler) as (executor, threads),
            logged_stages() if verbose else live_progress(measure) as on_progress,
        ):
            options |= {"executor": executor, "jobs": threads if jobs is None else jobs, "on_progress": on_progress}
            if (limit := options["time_limit"]) is not None and limit > 0:  # Loading and connecting count too.
                options["time_limit"] = max(limit - (time.monotonic() - started), 1e-9)
            result = rmlearn.fit(reader.traces(files), **options)
        code = Exit.DONE
    except rmlearn.Interrupted as interruption:
        result, code = interruption.result, Exit.INTERRUPTED
    except rmlearn.JudgeError as failure:
        say(f"Error: {failure}")
        result, code = failure.result, Exit.BAD_INPUT
    for remark in about_asking(result, options["answers"]):
        say(remark)
    code = code or (Exit.DONE if result.solved else Exit.NO_MACHINE)
    written = output if any(task.machine for task in result.tasks.values()) else None
    if written is not None:
        rmlearn.save(result.library, written)
    if as_json:
        click.echo(json.dumps(fit_report.document(result, written, code), indent=2))
    else:
        fit_report.show(result, with_machines=output is None, with_holdout=bool(options["holdout"]))
    leniency = Leniency(options["noise"] or 0, options["fixed_horizon"], options["reward_tolerance"])
    for remark in fit_report.about_descriptions(result, was_asked_for=options["minimize"] is not None):
        say(remark)
    for remark in fit_report.remarks(result, leniency, written, code, may_call=not options["flat"]):
        say(remark)
    raise SystemExit(code)
