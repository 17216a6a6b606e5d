"""Windows shells leave `*` and `~` to the program. Click would expand every argument, even `--readings "*"`."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator

import click


def expanded(command: click.Command, arguments: Iterable[str]) -> Iterator[str]:
    """With patterns expanded only where they stand for files to read."""
    options = (each for each in command.params if isinstance(each, click.Option) and not each.is_flag)
    taking_values = {name: option for option in options for name in option.opts}
    takes_paths = any(isinstance(each, click.Argument) and isinstance(each.type, click.Path) for each in command.params)
    words = iter(arguments)
    for word in words:
        if (option := taking_values.get(word)) is None:
            yield from _matches(word) if takes_paths and not word.startswith("-") else [word]
        elif (value := next(words, None)) is None:
            yield word
        elif not isinstance(option.type, click.Path):
            yield from (word, value)
        else:
            for path in _matches(value) if option.multiple else [_at_home(value)]:
                yield from (word, path)


def _matches(pattern: str) -> list[str]:
    path = _at_home(pattern)
    return [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True)) or [path]  # noqa: PTH207


def _at_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111  Unlike Path's, it leaves an unknown user's name as it is.
