"""Questions that cost no search: walks through the cells that no episode vouches for, and then walks at random."""

from __future__ import annotations

import random
from collections.abc import Container
from copy import copy
from itertools import cycle, islice

from rmlearn.asking.mending.cells import Cell, Cells
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.model.ways import Letters, shortest

_FEWEST_IDLE_STEPS, _IDLE_STEPS_IN_ALL = 8, 64
"""In each state, and in the whole of a short task."""


def way_to_an_end(cells: Cells, state: int = 0) -> Letters:
    """A shortest one to the goal, or else to a dead end, if there is any."""
    ways = (shortest(state, cells.onward, end.__eq__) for end in (ACCEPT, REJECT))
    return next((way for way in ways if way is not None), ())


def tour(cells: Cells, vouched: Container[Cell], room: int) -> tuple[Letters, set[Cell]]:
    """A walk through up to `room` other cells and on to an end, and those cells. There are none if all are vouched for.

    Only the goal vouches for a cell that leaves a way to it, so the other cells get tours of their own.
    """
    hopeful, doubtful = cells.distances(), dict[bool, dict[int, list[int]]]({True: {}, False: {}})
    for state, row in enumerate(cells.targets):
        # The last is taken first: those that stay, then those that go on, and then those that end the episode.
        for letter in sorted(range(len(row)), key=lambda letter: (row[letter] == state, row[letter] >= 0, -letter)):
            if (state, letter) not in vouched:
                doubtful[row[letter] in hopeful].setdefault(state, []).append(letter)
    letters, taken = _through(cells, doubtful[True], room)
    return (letters, taken) if taken else _through(cells, doubtful[False], room)


def _through(cells: Cells, doubtful: dict[int, list[int]], room: int) -> tuple[Letters, set[Cell]]:
    state, letters, taken = 0, list[int](), set[Cell]()
    while len(taken) < room and (way := shortest(state, cells.onward, lambda at: bool(doubtful.get(at)))) is not None:
        for letter in way:
            state = cells.targets[state][letter]
        taken.add((state, letter := doubtful[state].pop()))
        letters += (*way, letter)
        state = cells.targets[state][letter]
    return (*letters, *way_to_an_end(cells, state)) if taken else (), taken


def dawdling(cells: Cells) -> Letters:
    """A shortest way to an end, with a long run of idle steps before each of its own.

    Labels that do something elsewhere are avoided, since they may start a timer anew.
    """
    # Tables that behave alike then give one walk, which the next run finds answered.
    cells, minimal = copy(cells), cells.minimal()
    cells.targets = minimal
    way, letters = way_to_an_end(cells), list[int]()
    moving = {letter for state, row in enumerate(cells.targets) for letter, to in enumerate(row) if to != state}
    for state, letter in cells.path(way):
        idle = [other for other, target in cells.onward(state) if target == state]
        idle = [other for other in idle if other not in moving] or idle
        letters += (*islice(cycle(idle), max(_FEWEST_IDLE_STEPS, _IDLE_STEPS_IN_ALL // len(way))), letter)
    return tuple(letters)


def random_walk(cells: Cells, length: int, rng: random.Random) -> Letters:
    """It keeps clear of the ends that are known."""
    state, letters = 0, list[int]()
    while len(letters) < length and (moves := [move for move in cells.onward(state) if move[1] >= 0]):
        letter, state = rng.choice(moves)
        letters.append(letter)
    return tuple(letters)
