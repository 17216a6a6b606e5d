"""How a table is laid out, as its header and first rows show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rmlearn.formats.traces.csv_cells import are_flags
from rmlearn.formats.traces.csv_columns import Columns, assign, check_columns, values_in
from rmlearn.formats.traces.csv_padding import NoPadding, Padding, is_step
from rmlearn.formats.traces.csv_roles import MASKS, as_read, lacking
from rmlearn.formats.traces.csv_rows import Row
from rmlearn.formats.traces.csv_unread import Unread
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import plain
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Origin


class Layout(NamedTuple):
    names: list[str]
    columns: Columns
    unread: Unread
    padding: Padding | None


@contextmanager
def blaming(where: Origin) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where}: {error}") from None


def layout_of(header: Sequence[str], rows: Sequence[Row], vocabulary: Vocabulary, *without: str) -> Layout:
    """A role that only a name suggests is taken back if the rows do not bear it out."""
    options, where = vocabulary.options, vocabulary.where
    names, steps, padding = as_read(header, options), [cells for _, cells in rows], None
    with blaming(where):
        columns = assign(names, values := values_in(steps, len(names)), len(steps), vocabulary, without)
    if role := next((role for role in MASKS if role in columns.roles), None):
        index, is_given = columns.roles[role], bool(options.named(role))
        steps = [cells for cells in steps if is_step(role, cells[index])]
        with blaming(where):
            columns = assign(names, values := values_in(steps, len(names)), len(steps), vocabulary, without)
        try:
            (padding := Padding(role, columns, names, where.file, is_given)).check_first_rows(rows)
        except NoPadding:
            if is_given:
                raise
            return layout_of(header, rows, vocabulary, *without, role)
    if _is_t_a_proposition(columns, names, steps, options):
        return layout_of(header, rows, vocabulary, *without, "step")
    with blaming(where):
        check_columns(columns, names, values, vocabulary)
    return Layout(names, columns, Unread(columns, names, steps, options), padding)


def _is_t_a_proposition(
    columns: Columns, names: Sequence[str], rows: Sequence[Sequence[str]], options: ReadingOptions
) -> bool:
    """Among truth values, it counts the steps only if no episode has more than a step 0 and a step 1."""
    if (index := columns.roles.get("step")) is None or plain(names[index]) != "t" or options.named("step"):
        return False
    if lacking(columns.roles.keys() - {"step"}, options) or not are_flags({row[index] for row in rows} - {""}):
        return False
    counts = {tuple(row[index].strip() for row in episode) for episode in columns.grouped(rows)}
    return counts - {("0",)} != {("0", "1")}
