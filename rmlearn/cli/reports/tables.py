"""Tables on standard output. They are laid out here, because rich takes seconds for thousands of rows."""

from __future__ import annotations

import sys
from collections.abc import Container, Iterable, Sequence
from itertools import zip_longest

import click

from rmlearn.model.notation import printable


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], columns_of_text: Container[str]) -> None:
    """A long line is left for the terminal to wrap, which reads better than names cut up within their cells."""
    columns = [_aligned(cells, cells[0] in columns_of_text) for cells in zip_longest(header, *rows, fillvalue="")]
    titles, *lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    click.echo("\n".join([click.style(titles, bold=True) if sys.stdout.isatty() else titles, *lines]))


def _aligned(column: Sequence[str], is_text: bool) -> list[str]:
    from rich.cells import cell_len

    cells = list(map(printable, column))
    width = max(map(cell_len, cells))
    gaps = [" " * (width - cell_len(cell)) for cell in cells]
    return [cell + gap if is_text else gap + cell for cell, gap in zip(cells, gaps, strict=True)]
