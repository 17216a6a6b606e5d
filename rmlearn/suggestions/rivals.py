"""A rival is the machine's table with some cells changed.

In a table of n states, state n + q is a copy of q that leads only to copies, which lets a rival remember one event.
States from 2n on have no cells but those that the rival gives them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from rmlearn.learn.budget import Budget
from rmlearn.model.ways import Letters, shortest_escape
from rmlearn.suggestions.table import ENDS, Effect, Table

_WORK_PER_CELL = 12
"""This is charged to the budget for the time that it takes to compare one pair of cells."""

Edit = Mapping[tuple[int, int], Effect]
"""New effects for some pairs of a state and a letter."""


class Rival(NamedTuple):
    edits: tuple[Edit, ...]
    """They share no cell. Many rivals may share an edit."""
    describe: Callable[[], str]
    """How it differs, as a clause. Most rivals are refuted before anyone asks."""

    def effect(self, table: Table, state: int, letter: int) -> Effect:
        for edit in self.edits:
            if (state, letter) in edit:
                return edit[state, letter]
        return unedited(table, state, letter)


def copy_of(table: Table, state: int) -> int:
    return state if state in ENDS else state + len(table.rows)


def replacing(table: Table, other: Table) -> Edit:
    """The edit that turns a table into another over the same alphabet."""

    def number(state: int) -> int:
        return state if state <= 0 else 2 * len(table.rows) + state

    return {
        (number(state), letter): (number(target), reward)
        for state, row in enumerate(other.rows)
        for letter, (target, reward) in enumerate(row)
    }


def unedited(table: Table, state: int, letter: int) -> Effect:
    if state < len(table.rows):
        return table.rows[state][letter]
    target, reward = table.rows[state - len(table.rows)][letter]
    return copy_of(table, target), reward


def disagreement(table: Table, rival: Rival, budget: Budget) -> Letters | None:
    """The shortest letters on which the rival and the machine disagree, or None if they never do."""
    edited = {state for edit in rival.edits for state, _ in edit}

    def onward(pair: tuple[int, int]) -> Iterator[tuple[int, tuple[int, int] | None]]:
        ours, theirs = pair
        letters = table.kinds if theirs not in edited else range(len(table.alphabet))
        budget.charge(_WORK_PER_CELL * len(letters))
        for letter in letters:
            a, b = table.rows[ours][letter], rival.effect(table, theirs, letter)
            if table.look_different(a, b):
                yield letter, None
            elif a[0] not in ENDS:
                yield letter, (a[0], b[0])

    return shortest_escape((0, 0), onward)
