"""Exit codes, and the one place where exceptions and warnings turn into them and into messages."""

from __future__ import annotations

import io
import signal
import sys
import traceback
import warnings
from enum import IntEnum
from functools import partial
from typing import Any

import click

from rmlearn.cli.wildcards import expanded
from rmlearn.model.errors import InputError, InputWarning

_SHELL_EXPANDS = sys.platform != "win32"


class Exit(IntEnum):
    DONE = 0
    DIFFERENCE = 1
    BAD_INPUT = 2
    NO_MACHINE = 3
    BUG = 70
    INTERRUPTED = 130


def say(message: str) -> None:
    """On standard error, which is looked up each time because a progress display redirects it."""
    print(message, file=sys.stderr, flush=True)


def _interrupt_on(number: signal.Signals, ctx: click.Context) -> None:
    ctx.call_on_close(partial(signal.signal, number, signal.signal(number, signal.default_int_handler)))


class Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        options["windows_expand_args"] = False
        return super().main(*args, **options)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, rest if _SHELL_EXPANDS or command is None else list(expanded(command, rest))

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            # Batch systems send SIGTERM before they kill, and then too what was solved is worth keeping.
            _interrupt_on(signal.SIGTERM, ctx)
            if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
                _interrupt_on(signal.SIGINT, ctx)
            with warnings.catch_warnings(action="always", category=InputWarning):
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            say(f"Error: {error}")
            ctx.exit(Exit.BAD_INPUT)
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(Exit.INTERRUPTED)
        except Exception as error:
            traceback.print_exc()
            say(f"Error: this is a bug in rmlearn: {error}")
            ctx.exit(Exit.BUG)
