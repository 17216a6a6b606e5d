"""The options that say how far the traces can be taken at their word."""

from __future__ import annotations

from collections.abc import Callable

import click

_Command = Callable[..., None]


def leniency_options(as_recorded: bool = True) -> Callable[[_Command], _Command]:
    """Commands that read a machine default to what it was learned with."""
    zero, note = (None, " Default: as learned.") if as_recorded else (0.0, "")
    noise = click.option(
        "--noise", metavar="SHARE", type=float, help=f"Up to this share of the traces may be wrong.{note}"
    )
    horizon = click.option(
        "--fixed-horizon/--no-fixed-horizon" if as_recorded else "--fixed-horizon",
        is_flag=True,
        default=None if as_recorded else False,
        help=f"Outcomes were decided at or before the last step.{note}",
    )
    tolerance = click.option(
        "--reward-tolerance", metavar="AMOUNT", type=float, default=zero, help=f"How far each reward may be off.{note}"
    )
    return lambda command: noise(horizon(tolerance(command)))
