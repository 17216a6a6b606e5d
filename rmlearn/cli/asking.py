"""The options of `fit` that bring in a judge, and what is said about them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from rmlearn.cli.options import PATH
from rmlearn.cli.reports.wording import counted, names_text
from rmlearn.learn.results import FitResult


def asking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    ask = click.option("--ask", metavar="COMMAND", help="Put questions to this judge until no doubt is left.")
    answers = click.option(
        "--answers", metavar="FILE", type=PATH, help="Keep its answers here, for this run and the next."
    )
    return ask(answers(command))


def check_asking(ask: str | None, answers: Path | None, others: Iterable[Path | None]) -> None:
    """The `others` are the machine files that are read or written."""
    if (ask is None) != (answers is None):
        raise click.UsageError("--ask COMMAND and --answers FILE go together, so that no answer is lost.")
    for other in filter(None, others) if answers else ():
        assert answers is not None
        is_the_same = os.path.realpath(other) == os.path.realpath(answers)
        with suppress(OSError):
            is_the_same = other.samefile(answers)
        if is_the_same:
            raise click.UsageError(f"--answers {answers} is also a machine file of this run: choose another name.")


def about_asking(result: FitResult, answers: Path | None) -> Iterator[str]:
    if (asking := result.asking) is None:
        return
    impossible = f", of which {asking.impossible:,} cannot happen" * bool(asking.impossible)
    earlier = f", and read {counted(asking.earlier_answers, 'earlier answer')}" * bool(asking.earlier_answers)
    said = f"Asked {counted(asking.questions, 'question')}{impossible}{earlier}."
    if asking.questions:
        said += f" The judge played {counted(asking.steps, 'step')}, and its answers are in {answers}."
    if not asking.unfinished:
        yield f"{said} Nothing is left to ask."
    else:
        more = " The time is up: run the same command to go on, or raise --time-limit." * result.timed_out
        yield f"{said} Questions are left about {names_text(asking.unfinished)}.{more}"
