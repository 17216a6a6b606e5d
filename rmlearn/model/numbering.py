"""Numbers for the positions of a hierarchy that is too large to make flat, worked out from each position alone."""

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rmlearn.model.branching import TooLarge
from rmlearn.model.flat import FlatMachine, Place, unfold
from rmlearn.model.guards import Guard, GuardTooLarge
from rmlearn.model.library import Library, require_library
from rmlearn.model.running import Fork, Frame, Stack, waiting
from rmlearn.model.traces import Outcome

_ENDS = Outcome.GOAL, Outcome.DEAD_END


class Block(NamedTuple):
    """The positions of a machine that is in a state, or will be when some of these callees have accepted."""

    state: str
    callees: tuple[str, ...]


class Numbering:
    """Within a block each callee is a digit: 0 once it has accepted, and else 1 more than the number of its position.

    The initial position is 0, and the goal and the dead end come last. No episode may reach some of the numbers.
    """

    def __init__(self, library: Library, task: str) -> None:
        self._task = task
        self.blocks: dict[str, list[Block]] = {}
        self.starts: dict[str, list[int]] = {}
        """The first number of each block of a machine, and then how many positions the machine has."""
        self._into: dict[Frame, list[int]] = {}
        for name in library.below([task]):
            machine = library.machines[name]
            inner = (s for s in (machine.initial, *machine.states) if s not in (machine.accepting, machine.rejecting))
            calls = (Block(edge.target, tuple(sorted(edge.callees))) for edge in machine.edges if edge.callees)
            blocks = self.blocks[name] = list(dict.fromkeys([*(Block(state, ()) for state in inner), *calls]))
            sizes = (math.prod(map(self._base, block.callees)) - bool(block.callees) for block in blocks)
            self.starts[name] = [0, *accumulate(sizes)]
            for index, block in enumerate(blocks):
                self._into.setdefault(Frame(name, block.state), []).append(index)
        self.n_states = self.starts[task][-1] + len(_ENDS)

    def number_of(self, place: Place) -> int:
        if isinstance(place, Outcome):
            return self.starts[self._task][-1] + _ENDS.index(place)
        first = place[0]
        branches = first.branches if isinstance(first, Fork) else (place[1:],) if place[1:] else ()
        digits, name = {branch[0].machine: 1 + self.number_of(branch) for branch in branches}, first.machine
        index = next(n for n in self._into[Frame(name, first.state)] if digits.keys() <= {*self.blocks[name][n][1]})
        within = 0
        for callee in reversed(self.blocks[name][index].callees):
            within = within * self._base(callee) + digits.get(callee, 0)
        return self.starts[name][index] + within - bool(digits)

    def place_of(self, number: int) -> Place:
        if not 0 <= number < self.n_states:
            raise IndexError(f"there is no state {number}")
        past = number - self.starts[self._task][-1]
        return _ENDS[past] if past >= 0 else self._stack(self._task, number)

    def _stack(self, name: str, number: int) -> Stack:
        index = bisect_right(self.starts[name], number) - 1
        state, callees = self.blocks[name][index]
        within, branches = number - self.starts[name][index] + 1, []
        for callee in callees:
            within, digit = divmod(within, self._base(callee))
            if digit:
                branches.append(self._stack(callee, digit - 1))
        return waiting(Frame(name, state), tuple(branches))

    def _base(self, callee: str) -> int:
        return self.starts[callee][-1] + 1


def numbered_states(library: Library, task: str | None = None) -> FlatMachine[Guard] | Numbering:
    """The states of the runner: those of the flat form, unless that is too large to build."""
    require_library(library)
    return _numbered_states(_Task(library, id(library), library.task(task)))


@dataclass(frozen=True)
class _Task:
    """A library cannot be hashed, but never changes."""

    library: Library = field(compare=False)
    identity: int
    name: str


@lru_cache(maxsize=8)
def _numbered_states(task: _Task) -> FlatMachine[Guard] | Numbering:
    """This can take seconds, and programs make a runner for each episode, or for each copy of an environment."""
    try:
        return unfold(task.library, task.name)
    except (TooLarge, GuardTooLarge):
        return Numbering(task.library, task.name)
