"""Projects that copied Toro Icarte's format changed what its terminal states mean. This finds out which is meant.

- No terminal line, and bare rewards such as `(2,3,'g',1)`, as in rm-cooperative-marl: a state that is entered for a
  reward of 1 is the goal. Where no edge applies, the machine stays.
- No terminal line, and reward functions: a state with no way out that pays nothing is terminal.
- An edge from a terminal state back, as in learning_reward_machines: terminal states with edges are ordinary.
  Otherwise the edges out of a terminal state are ignored.
"""

from __future__ import annotations

from typing import NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.icarte import syntax
from rmlearn.formats.icarte.legend import Legend
from rmlearn.formats.icarte.rewards import Pay
from rmlearn.formats.icarte.syntax import Row
from rmlearn.model.errors import InputError

_TERMINAL = -1
"""The original loader's own number for every terminal state."""


class File(NamedTuple):
    """No row leaves a terminal state, and some row leaves every other."""

    initial: int
    terminals: set[int]
    rows: list[Row]
    legend: Legend
    doubts: list[str]
    is_over_events: bool
    """Then every ending is a goal, and two edges may join the same states."""


def in_standard_form(file: syntax.File) -> File:
    rows, doubts = file.rows, list[str]()
    is_over_events = file.terminals is None and all(row.is_plain for row in rows)
    if is_over_events:
        terminals, rows = _over_events(file)
    elif file.terminals is None:
        terminals = _absorbing(rows)
        listed = ", ".join(map(str, sorted(terminals)[:10])) or "none"
        doubts.append(f"no line lists the terminal states, so they are those that no edge leads out of: {listed}")
    else:
        terminals, doubts = _as_listed(file.terminals, rows)
    if file.initial in terminals:
        why = ", since an edge into it pays 1" * is_over_events
        raise InputError(f"line {file.first_line}: the initial state {file.initial} is terminal{why}")
    sources = {row.source for row in rows}
    terminals |= {_TERMINAL} - sources
    limits.check(len(terminals | sources), "states")
    rows = [row for row in rows if row.source not in terminals]
    for line, state in [(file.first_line, file.initial), *((row.line, row.target) for row in rows)]:
        if state not in terminals and state not in sources:
            raise InputError(f"line {line}: the state {state} is not terminal, yet no edge leaves it")
    if is_over_events:
        doubts += _dropped(terminals, file.rows)
    return File(file.initial, terminals, rows, file.legend, doubts, is_over_events)


def _is_idle(row: Row) -> bool:
    return (row.target, row.formula, row.pay) == (row.source, "True", Pay(0.0))


def _over_events(file: syntax.File) -> tuple[set[int], list[Row]]:
    """As in rm-cooperative-marl: an edge that pays 1 enters a terminal state, and other events change nothing."""
    rows = [row for row in file.rows if not _is_idle(row)]
    lines = {file.initial: file.first_line} | {state: row.line for row in rows for state in (row.source, row.target)}
    waits = [Row(line, state, state, "True", Pay(0.0), True) for state, line in lines.items()]
    return {row.target for row in rows if row.reward == 1}, rows + waits


def _absorbing(rows: list[Row]) -> set[int]:
    return {row.target for row in rows} - {row.source for row in rows if row.source != row.target or row.reward}


def _as_listed(terminals: set[int], rows: list[Row]) -> tuple[set[int], list[str]]:
    """An edge from a terminal state back into the machine shows that the file is for a loader that ignores the list."""
    leaving = [row for row in rows if row.source in terminals]
    if back := next((row for row in leaving if row.target not in terminals and row.target != _TERMINAL), None):
        return terminals - {row.source for row in leaving}, [
            f"line {back.line}: an edge leads from the terminal state {back.source} back to {back.target}, so terminal "
            "states that have edges are read as ordinary ones, as in learning_reward_machines. To end the episode "
            "there, as the original loader does, delete their edges"
        ]
    return set(terminals), _dropped(terminals, rows)


def _dropped(terminals: set[int], rows: list[Row]) -> list[str]:
    row = next((row for row in rows if row.source in terminals and not _is_idle(row)), None)
    if row is None:
        return []
    return [
        f"line {row.line}: the episode ends in the terminal state {row.source}, so the edges out of it are left out"
    ]
