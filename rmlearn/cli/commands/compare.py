"""`rmlearn compare`."""

from __future__ import annotations

import json
from pathlib import Path

import click

import rmlearn
from rmlearn.cli.exits import Exit
from rmlearn.cli.inputs import Reader, labels_option, reader_options
from rmlearn.cli.options import PATH, json_option
from rmlearn.cli.reports.comparisons import comparison_lines
from rmlearn.cli.reports.inspection_json import comparison_document


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option("--task", metavar="NAME", help="Default: the roots, or the tasks in common if a file has no root.")
@click.option(
    "--reward-tolerance",
    metavar="AMOUNT",
    default=0.0,
    help="How far rewards may differ. With inf, only outcomes count.",
)
@click.option("--chance-tolerance", metavar="AMOUNT", default=0.0, help="How far the chance of an outcome may differ.")
@labels_option
@reader_options
@json_option
def compare(
    a: Path,
    b: Path,
    task: str | None,
    reward_tolerance: float,
    chance_tolerance: float,
    labels_from: tuple[Path, ...],
    reader: Reader,
    as_json: bool,
) -> None:
    """Check that two machines behave alike. Exits with 1 if not.

    Outcomes and rewards are compared exactly, on all traces. A difference comes with a shortest trace that shows it.
    """
    first, second = rmlearn.load(a), rmlearn.load(b)
    labels = reader.like(first).like(second).labels(labels_from, first, second)
    comparison = rmlearn.compare(
        first, second, task=task, labels=labels, reward_tolerance=reward_tolerance, chance_tolerance=chance_tolerance
    )
    if as_json:
        click.echo(json.dumps(comparison_document(comparison, labels), indent=2))
    else:
        click.echo("\n".join(comparison_lines(comparison, (str(a), str(b)), labels, reward_tolerance)))
    raise SystemExit(Exit.DONE if comparison.equivalent else Exit.DIFFERENCE)
