"""Numbers for the positions of a hierarchy, worked out from each position alone, with nothing made flat."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from rmlearn.model.branching import TooLarge
from rmlearn.model.flat import Place
from rmlearn.model.library import Library
from rmlearn.model.running import start
from rmlearn.model.stacks import Fork, Frame, Stack, waiting
from rmlearn.model.traces import Outcome

_ENDS = Outcome.GOAL, Outcome.DEAD_END
_MOST_BITS = 14_000
"""Python prints no longer number."""
HEX_PER_ENTRY, MOST_ENTRIES = 5, 100_000


class Block(NamedTuple):
    """The positions of a machine that is in a state, or will be when some of these callees have accepted."""

    machine: str
    state: str
    callees: tuple[str, ...]


class Blocks:
    """Those of a task and of all that it calls, callees first. A machine's first block is its initial state."""

    def __init__(self, library: Library, task: str) -> None:
        self.task = task
        self.of: dict[str, list[Block]] = {}
        self._into: dict[Frame, list[tuple[Block, frozenset[str]]]] = {}
        for name in library.below([task]):
            machine = library.machines[name]
            inner = (s for s in (machine.initial, *machine.states) if s not in (machine.accepting, machine.rejecting))
            calls = (Block(name, edge.target, tuple(sorted(edge.callees))) for edge in machine.edges if edge.callees)
            self.of[name] = list(dict.fromkeys([*(Block(name, state, ()) for state in inner), *calls]))
            for block in self.of[name]:
                self._into.setdefault(Frame(name, block.state), []).append((block, frozenset(block.callees)))

    def split(self, stack: Stack) -> tuple[Block, dict[str, Stack]]:
        """The block of a stack's first machine, and where its callees are that have not accepted."""
        first = stack[0]
        branches = first.branches if isinstance(first, Fork) else (stack[1:],) if stack[1:] else ()
        running = {branch[0].machine: branch for branch in branches}
        blocks = self._into[Frame(first.machine, first.state)]
        return next(block for block, callees in blocks if callees.issuperset(running)), running


class Numbering:
    """Within a block each callee is a digit: 0 once it has accepted, and else 1 more than the number of its position.

    The initial position is 0, and the goal and the dead end come last. No episode may reach some of the numbers.
    """

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self.starts: dict[str, list[int]] = {}
        """The first number of each block of a machine, and then how many positions the machine has."""
        self.first: dict[Block, int] = {}
        for name, own in blocks.of.items():
            if any(sum(self._base(callee).bit_length() for callee in block.callees) > _MOST_BITS for block in own):
                raise TooLarge(f"the numbers for the positions of {name!r} would be too long")
            sizes = (math.prod(map(self._base, block.callees)) - bool(block.callees) for block in own)
            self.starts[name] = [0, *accumulate(sizes)]
            self.first.update(zip(own, self.starts[name], strict=False))
        self._positions = self.starts[blocks.task][-1]
        self.n_states = self._positions + len(_ENDS)

    def number_of(self, place: Place) -> int:
        @cache
        def number(stack: Stack) -> int:
            (block, running), within = self.blocks.split(stack), 0
            for callee in reversed(block.callees):
                within = within * self._base(callee) + (1 + number(running[callee]) if callee in running else 0)
            return self.first[block] + within - bool(running)

        return self._positions + _ENDS.index(place) if isinstance(place, Outcome) else number(place)

    def place_of(self, number: int) -> Place:
        @cache
        def stack(name: str, own: int) -> Stack:
            block = self.blocks.of[name][bisect_right(self.starts[name], own) - 1]
            within, branches = own - self.first[block] + 1, []
            for callee in block.callees:
                within, digit = divmod(within, self._base(callee))
                if digit:
                    branches.append(stack(callee, digit - 1))
            return waiting(Frame(name, block.state), tuple(branches))

        if not 0 <= number < self.n_states:
            raise IndexError(f"there is no state {number}")
        return stack(self.blocks.task, number) if number < self._positions else _ENDS[number - self._positions]

    def _base(self, callee: str) -> int:
        return self.starts[callee][-1] + 1


class Listing:
    """For layers of shared callees, each of which would double the digits that `Numbering` needs.

    A number lists the calls in progress, each once, callees first. A call is an entry for its block, and one for each
    of that block's callees: 0 once it has accepted, and else its place in the list. The start and the ends are 0 to 2.
    """

    def __init__(self, library: Library, blocks: Blocks) -> None:
        self.blocks, self.n_states = blocks, 1 << 4 * HEX_PER_ENTRY * MOST_ENTRIES
        self._short: list[Place] = [start(library, blocks.task), *_ENDS]
        listed = (block for own in blocks.of.values() for block in own)
        self._block = dict(enumerate(listed, len(self._short)))
        self.first = {block: entry for entry, block in self._block.items()}
        """The entry of each block."""

    def number_of(self, place: Place) -> int:
        if isinstance(place, Outcome) or place == self._short[0]:
            return self._short.index(place)
        entries: list[int] = []
        listed: dict[Stack, int] = {}

        def add(stack: Stack) -> int:
            if stack not in listed:
                block, running = self.blocks.split(stack)
                entries.extend([self.first[block], *(add(running[c]) if c in running else 0 for c in block.callees)])
                listed[stack] = len(listed) + 1
            return listed[stack]

        add(place)
        if len(entries) > MOST_ENTRIES:
            raise TooLarge(f"{self.blocks.task!r} has too many different calls in progress to number its state")
        return int("".join(f"{entry:0{HEX_PER_ENTRY}x}" for entry in entries), 16)

    def place_of(self, number: int) -> Place:
        if 0 <= number < len(self._short):
            return self._short[number]
        entries, stacks = _entries_of(number), list[Stack]()
        try:
            for block in map(self._block.__getitem__, entries):
                places = [next(entries) for _ in block.callees]
                stacks.append(waiting(Frame(block.machine, block.state), tuple(stacks[n - 1] for n in places if n)))
        except (LookupError, StopIteration, ValueError):
            stacks.clear()
        if not stacks or stacks[-1][0].machine != self.blocks.task:
            raise IndexError("no state has that number")
        return stacks[-1]


def numbering_of(library: Library, task: str) -> Numbering | Listing:
    blocks = Blocks(library, task)
    try:
        return Numbering(blocks)
    except TooLarge:
        return Listing(library, blocks)


def _entries_of(number: int) -> Iterator[int]:
    digits = f"{number:x}"
    digits = "0" * (-len(digits) % HEX_PER_ENTRY) + digits
    return (int(digits[at : at + HEX_PER_ENTRY], 16) for at in range(0, len(digits), HEX_PER_ENTRY))
