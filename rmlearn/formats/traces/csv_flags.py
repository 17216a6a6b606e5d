"""What a row's outcome cell and end flags say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.formats.traces.csv_cells import flag, is_missing
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import END_FLAGS
from rmlearn.model.traces import Outcome

_VERDICTS = "success", "fatal"


class Marks(NamedTuple):
    ends: bool = False
    starts: bool = False
    is_reset: bool = False
    """The row holds what the environment showed before the first action."""
    doubt: str = ""
    """The role of the flag that ends the episode here, if the flags do not say with what outcome."""


class RowFlags:
    """Reads the cells at `positions`."""

    def __init__(self, roles: dict[str, int], fatal: Sequence[int], names: Sequence[str]) -> None:
        places = [(role, roles[role]) for role in ("outcome", *END_FLAGS) if role in roles]
        places += [("fatal", index) for index in fatal]
        self.positions = [index for _, index in places]
        self._places = [(role, names[index]) for role, index in places]
        self._copies_of_done = [role for role, index in places if index == roles.get("done") and role in _VERDICTS]
        self.has_flags = any(role != "outcome" for role, _ in places)

    def read(self, cells: Sequence[str]) -> tuple[Outcome | None, Marks]:
        flags: dict[str, bool | None] = {}
        for (role, name), cell in zip(self._places, cells, strict=True):
            if role != "outcome":
                if flag(cell) is None and not is_missing(cell):
                    raise InputError(f"the column {quoted(name)} has {quoted(cell)}, which is neither 0 nor 1")
                flags[role] = flags.get(role) or flag(cell)
        # Some logs mean by `done` every end, and others only those that are not truncated.
        ends = flags.get("done", flags.get("terminated")) or flags.get("truncated")
        marks = Marks(bool(ends), bool(flags.get("first") or flags.get("reset")), bool(flags.get("reset")))
        if self._places[0][0] == "outcome":
            return None if is_missing(cells[0]) else Outcome.parse(cells[0]), marks
        if flags.get("truncated"):  # A time-out is no verdict, even where every other end is one.
            flags |= dict.fromkeys(self._copies_of_done, False)
        outcome, doubt = _outcome(flags)
        return outcome, marks._replace(doubt=doubt)


def _outcome(flags: dict[str, bool | None]) -> tuple[Outcome | None, str]:
    """And the role of the flag that leaves it in doubt, if any does."""
    if flags.get("fatal"):
        return Outcome.DEAD_END, ""
    if flags.get("success"):
        return Outcome.GOAL, ""
    role = "terminated" if "terminated" in flags else "done"
    if flags[role] is None:
        return None, ""
    if not flags[role] or (role == "done" and flags.get("truncated")):
        return Outcome.INCOMPLETE, ""
    if role == "done" and "truncated" not in flags:
        return Outcome.INCOMPLETE, "" if "fatal" in flags and "success" in flags else "done"
    return Outcome.DEAD_END, "terminated" if flags.get("success") is None else ""
