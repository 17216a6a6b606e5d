"""`rmlearn explain`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import click

import rmlearn
from rmlearn.analysis.account import trace_at
from rmlearn.analysis.values import DEFAULT_DISCOUNT
from rmlearn.cli.inputs import Reader, labels_option, reader_options
from rmlearn.cli.leniency import leniency_options
from rmlearn.cli.options import PATH, as_option, json_option, machine_argument
from rmlearn.cli.reports.accounts import print_account
from rmlearn.cli.reports.explanations import print_explanation
from rmlearn.cli.reports.inspection_json import account_document, explanation_document


@click.command()
@machine_argument
@click.argument("traces", nargs=-1, type=PATH)
@click.option("--task", metavar="NAME", help="Default: the root, or every task if there is none.")
@as_option
@click.option("--line", metavar="[FILE:]N", help="Instead, go through the trace on this line step by step.")
@click.option(
    "--discount", metavar="X", type=float, default=DEFAULT_DISCOUNT, help=f"For values. Default: {DEFAULT_DISCOUNT}."
)
@labels_option
@reader_options
@leniency_options()
@json_option
def explain(
    machine: Path,
    traces: tuple[Path, ...],
    line: str | None,
    discount: float,
    labels_from: tuple[Path, ...],
    reader: Reader,
    noise: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Say in plain words what a machine asks for.

    Its landmarks, the shortest ways to the goal, what is fatal where, and each state's distance and value. With
    traces, also how many take each edge.
    """
    library = rmlearn.load(machine)
    reader = reader.like(library)
    labels = reader.labels(labels_from, library)
    episodes = reader.traces(traces) if traces else None
    if line is None:
        explanation = rmlearn.explain(library, episodes, labels=labels, discount=discount, noise=noise, **options)
        if as_json:
            click.echo(json.dumps(explanation_document(explanation, library), indent=2))
        else:
            print_explanation(explanation, library, labels)
        return
    if episodes is None or not (place := re.fullmatch(r"(?:(.+):)?(\d{1,18})", line)):
        raise click.UsageError(f"--line takes N or FILE:N, not {line!r}" if traces else "--line needs TRACES")
    account = rmlearn.explain_trace(
        library, trace_at(episodes, int(place[2]), place[1] or ""), labels=labels, **options
    )
    if as_json:
        click.echo(json.dumps(account_document(account), indent=2))
    else:
        print_account(account, library)
