"""A small grid with the 13 CraftWorld tasks of Furelos-Blanco et al., ICML 2023.

It has ten things in fixed places, and its tasks are four levels deep. The agent starts anywhere, and turns or goes
forward. Lava, if there is any, is a dead end.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import product
from typing import Any

import gymnasium

from rmlearn.model.flat import unfold
from rmlearn.model.guards import TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.rl.episodes import Task
from rmlearn.rl.labelling import Info
from rmlearn.rl.table import MachineTable

SIDE = 7
MAX_STEPS = 300
THINGS = ("chicken", "cow", "iron", "rabbit", "redstone", "squid", "sugarcane", "table", "wheat", "workbench")

Stage = str | tuple[str, str]
"""A thing to visit or another recipe to follow. A pair is both, in either order."""

RECIPES: dict[str, Sequence[Stage]] = {
    "batter": [("wheat", "chicken"), "table"],
    "bucket": ["iron", "table"],
    "compass": [("iron", "redstone"), "workbench"],
    "leather": ["rabbit", "workbench"],
    "paper": ["sugarcane", "workbench"],
    "quill": [("chicken", "squid"), "table"],
    "sugar": ["sugarcane", "table"],
    "book": [("paper", "leather"), "table"],
    "map": [("paper", "compass"), "table"],
    "milk-bucket": ["bucket", "cow"],
    "book-and-quill": [("book", "quill")],
    "milk-bucket-and-sugar": [("sugar", "milk-bucket")],
    "cake": ["batter", "milk-bucket-and-sugar", "workbench"],
}
_HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_Cell = tuple[int, int]


def craft(lava: bool = False, layout: int = 0) -> list[Task]:
    """The tasks, all on the grid that the seed `layout` draws."""
    library, things = true_machines(lava), _scatter((*THINGS, "lava") if lava else THINGS, random.Random(layout))
    judges = {name: MachineTable(unfold(library, name)) for name in RECIPES}
    return [Task(name, CraftEnv(things, judge), max_steps=MAX_STEPS) for name, judge in judges.items()]


def true_machines(lava: bool = False) -> Library:
    """What decides the outcomes. With `lava`, stepping on it is a dead end."""
    library = Library({})
    for name, stages in RECIPES.items():
        library = Library({**library.machines, name: _machine(stages, library, lava)})
    return library


class CraftEnv(gymnasium.Env[int, int]):
    """Actions turn left, turn right and go forward. The observation numbers the cell and the heading.

    The label is the thing underfoot. Episodes start on a random free cell.
    """

    def __init__(self, things: dict[_Cell, str], judge: MachineTable) -> None:
        poses = list(product(range(SIDE), range(SIDE), range(4)))
        number = {pose: index for index, pose in enumerate(poses)}
        self._after = [[number.get(moved, number[pose]) for moved in _moves(*pose)] for pose in poses]
        self._labels: list[Label] = [frozenset([things[x, y]] if (x, y) in things else []) for x, y, _ in poses]
        self._starts = [pose for pose, label in enumerate(self._labels) if not label]
        self._judge, self._pose, self._progress = judge, 0, 0
        self.observation_space = gymnasium.spaces.Discrete(len(poses))  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(3)  # type: ignore[assignment]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, Info]:
        super().reset(seed=seed)
        self._pose, self._progress = self._starts[self.np_random.integers(len(self._starts))], 0
        return self._pose, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        self._pose = self._after[self._pose][action]
        label = self._labels[self._pose]
        self._progress, reward, outcome = self._judge.moves(label)[self._progress]
        return self._pose, reward, outcome is not Outcome.INCOMPLETE, False, {"label": label}


def _moves(x: int, y: int, heading: int) -> list[tuple[int, int, int]]:
    dx, dy = _HEADINGS[heading]
    return [(x, y, (heading - 1) % 4), (x, y, (heading + 1) % 4), (x + dx, y + dy, heading)]


def _scatter(things: Sequence[str], rng: random.Random) -> dict[_Cell, str]:
    """No two things touch, even at a corner, so each can be reached without crossing another."""
    while True:
        cells: list[_Cell] = []
        for x, y in rng.sample(list(product(range(SIDE), repeat=2)), SIDE * SIDE):
            if all(max(abs(x - a), abs(y - b)) > 1 for a, b in cells):
                cells.append((x, y))
        if len(cells) >= len(things):
            return dict(zip(cells, things, strict=False))


def _machine(stages: Sequence[Stage], earlier: Library, lava: bool) -> Machine:
    def edge(source: str, part: str, target: str, guard: Guard) -> Edge:
        if part in RECIPES:
            return Edge(source, target, guard, part)
        return Edge(source, target, guard & Guard.of({part: True}))

    safe = Guard.of({"lava": False}) if lava else TRUE
    edges = []
    for number, stage in enumerate(stages):
        source, target = f"u{number}", "accept" if number == len(stages) - 1 else f"u{number + 1}"
        if isinstance(stage, str):
            edges.append(edge(source, stage, target, safe))
        else:
            a, b = stage
            edges.append(a_first := edge(source, a, f"has-{a}", safe))
            edges.append(edge(source, b, f"has-{b}", safe - earlier.trigger(a_first)))
            edges += [edge(f"has-{a}", b, target, safe), edge(f"has-{b}", a, target, safe)]
    inner = tuple(dict.fromkeys(edge.source for edge in edges))
    if not lava:
        return Machine((*inner, "accept"), "u0", "accept", None, tuple(edges))
    edges += [Edge(state, "reject", Guard.of({"lava": True})) for state in inner]
    return Machine((*inner, "accept", "reject"), "u0", "accept", "reject", tuple(edges))
