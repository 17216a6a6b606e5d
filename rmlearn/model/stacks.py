"""Where a run of a hierarchy is: a stack of calls, which forks where callees run side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

from rmlearn.model.notation import abridged, name_text

_MOST_FRAMES_NAMED = 6
"""A fork may have dozens of machines running, and its description has to fit in a message."""
_MOST_ITEMS_SPELLED_OUT = 2_000
_SERIAL_NUMBERS = count()


class Frame(NamedTuple):
    machine: str
    state: str


class _ForkFields(NamedTuple):
    machine: str
    state: str
    branches: tuple[Stack, ...]


class Fork(_ForkFields):
    """A caller that will be in `state` once all its `branches` have accepted. They are two or more, sorted by callee.

    Shared callees make the tree of branches far larger than the hierarchy, so nothing walks it twice.
    """

    @cached_property
    def running(self) -> dict[Frame, None]:
        """The frames that read the next label, each once, in order."""
        frames: dict[Frame, None] = {}
        for *_, top in self.branches:
            frames |= top.running if isinstance(top, Fork) else {top: None}
        return frames

    @property
    def is_vast(self) -> bool:
        """Whether its tree is too large to spell out with each shared call in full."""
        return self._size > _MOST_ITEMS_SPELLED_OUT

    @cached_property
    def _size(self) -> int:
        size = 1
        for *callers, top in self.branches:
            size += len(callers) + (top._size if isinstance(top, Fork) else 1)
        return size

    @cached_property
    def _serial(self) -> int:
        """Forks that were found equal share one."""
        return next(_SERIAL_NUMBERS)

    @cached_property
    def _hash(self) -> int:
        return tuple.__hash__(self)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fork):
            return tuple.__eq__(self, other)
        if self._serial != other._serial:
            if self._hash != other._hash or not tuple.__eq__(self, other):
                return False
            vars(self)["_serial"] = vars(other)["_serial"] = min(self._serial, other._serial)
        return True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        branches = f"<{len(self.branches)} branches>" if self.is_vast else repr(self.branches)
        return f"Fork(machine={self.machine!r}, state={self.state!r}, branches={branches})"

    def __getstate__(self) -> None:
        """Another process hashes strings differently."""


Top = Frame | Fork
"""The last item of a stack, which alone decides what a label does."""
Stack = tuple[Top, ...]
"""The last item is running. Each one before it is a frame, with the state to which a caller will return."""


def position_text(stack: Stack) -> str:
    """In words, the running machines first."""
    frames = [f"{name_text(state)} of {name_text(machine)}" for machine, state in running_frames(stack[-1])]
    callers = stack if isinstance(stack[-1], Fork) else stack[:-1]
    chain = "".join(f", called by {name_text(caller.machine)}" for caller in reversed(callers))
    return abridged(frames, _MOST_FRAMES_NAMED) + " side by side" * (len(frames) > 1) + chain


def running_frames(top: Top) -> Iterable[Frame]:
    return top.running if isinstance(top, Fork) else (top,)


def stacks_within(stack: Stack) -> Iterator[Stack]:
    """The stack and its branches at any depth, each once."""
    stacks, met = [stack], {stack}
    for each in stacks:
        yield each
        for branch in each[-1].branches if isinstance(each[-1], Fork) else ():
            if branch not in met:
                met.add(branch)
                stacks.append(branch)


def waiting(caller: Frame, branches: tuple[Stack, ...]) -> Stack:
    """A caller with the branches that it still waits for."""
    return (Fork(*caller, branches),) if len(branches) > 1 else (caller, *(branches[0] if branches else ()))
