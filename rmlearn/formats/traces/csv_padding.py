"""Rows that only fill a batch of episodes up to one length, and that a mask tells from the steps.

A column that is only named like a mask is one if the rows that it rules out follow an episode's last step, and are
empty, repeat that step or follow an end flag.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from rmlearn.formats.traces.csv_cells import flag, is_missing
from rmlearn.formats.traces.csv_columns import Columns
from rmlearn.formats.traces.csv_flags import Marks, RowFlags
from rmlearn.formats.traces.csv_rows import Row
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.traces import Origin

_FILLS = {"-1", "-1.0", "-100", "[]", "pad", "<pad>", "[pad]"}
_flag = lru_cache(64)(flag)


class NoPadding(InputError):
    """The column that is named like a mask marks something else."""


def is_step(role: str, cell: str) -> bool:
    """By a row's cell in the column whose role is `mask` or `padding`."""
    return bool(_flag(cell)) == (role == "mask")


class Padding:
    """`mask` is also a name for a proposition, and for a flag that is 0 on an episode's last step.

    So unless the user named the column, each row is checked to lie past its episode's last step, and to hold nothing.
    """

    def __init__(self, role: str, columns: Columns, names: Sequence[str], file: str, is_given: bool) -> None:
        self._role, self._index, self._columns, self._file = role, columns.roles[role], columns, file
        self._name, self._is_given = names[self._index], is_given
        self._content = [*columns.propositions, *columns.numbers]
        self._content += [columns.roles[role] for role in ("events", "reward") if role in columns.roles]
        self._flags = RowFlags(columns.roles, (), names)
        self._read_flags = lru_cache(256)(self._flags.read)
        self._is_past_an_end = self._has_full_rows = False
        self._filled = 0

    def check_first_rows(self, rows: Iterable[Row]) -> None:
        """Some must be padding. If no flag ends the row before, a single marked row is the episode's last step."""
        deque(self.steps(rows), 0)
        if not (self._is_past_an_end or self._filled > 1) and (self._has_full_rows or not self._is_given):
            raise self._error(0, "marks only the last row of each episode, which looks like the step on which it ends")

    def steps(self, rows: Iterable[Row]) -> Iterator[Row]:
        latest: dict[tuple[str, ...], list[str]] = {}
        paused: dict[tuple[str, ...], int] = {}
        key_columns = self._columns.key
        for line, cells in rows:
            if _flag(cell := cells[self._index]) is None and not is_missing(cell):
                raise self._error(line, f"has {quoted(cell)}, which is neither 0 nor 1")
            key = tuple([cells[index] for index in key_columns])
            if is_step(self._role, cell):
                if (pause := paused.pop(key, None)) and not (self._is_given or self._is_new(latest[key], cells)):
                    raise self._error(pause, f"marks this row as padding, but its episode goes on at line {line}")
                latest[key] = cells
                yield line, cells
            elif self._is_all_filled(cells):
                self._filled += 1
            else:
                self._check(line, cells, before := latest.get(key))
                self._is_past_an_end |= key in paused or (before is not None and self._marks(before).ends)
                self._has_full_rows = self._has_full_rows or not self._is_blank(cells)
                paused.setdefault(key, line)

    def _check(self, line: int, cells: list[str], before: list[str] | None) -> None:
        if before is not None and self._marks(before).ends:
            return
        is_filled = before is not None and (self._is_blank(cells) or self._repeats(cells, before))
        if not is_filled and not self._is_given:
            raise self._error(line, "marks this row as padding, but it looks like a step")

    def _is_all_filled(self, cells: list[str]) -> bool:
        """TorchRL fills the episode's number with zeros too."""
        return "episode" in self._columns.roles and all(map(_is_fill, cells[: self._index] + cells[self._index + 1 :]))

    def _is_blank(self, cells: list[str]) -> bool:
        return all(_is_fill(cells[index]) for index in self._content)

    def _repeats(self, cells: list[str], before: list[str]) -> bool:
        return all(cells[index] == before[index] for index in self._content)

    def _marks(self, cells: list[str]) -> Marks:
        try:
            return self._read_flags(tuple([cells[index] for index in self._flags.positions]))[1]
        except InputError:
            return Marks()  # A step with such a cell is refused when it is read.

    def _is_new(self, before: list[str], cells: list[str]) -> bool:
        """Whether a step starts an episode, though it has the key of the step before the padding."""
        if "episode" in (roles := self._columns.roles):
            return False
        with suppress(KeyError, ValueError):
            if float(cells[roles["step"]]) <= float(before[roles["step"]]):
                return True
        return self._marks(before).ends or self._marks(cells).starts

    def _error(self, line: int, problem: str) -> NoPadding:
        insisting = f". If it is, add --column {self._role}={self._name}" * (not self._is_given)
        return NoPadding(
            f"{Origin(self._file, line)}: the column {quoted(self._name)} {problem}. If it is no mask for padding, add "
            f"--ignore {self._name} or --column proposition={self._name}{insisting}"
        )


@lru_cache(256)
def _is_fill(cell: str) -> bool:
    return is_missing(cell) or flag(cell) is False or cell.strip().casefold() in _FILLS
