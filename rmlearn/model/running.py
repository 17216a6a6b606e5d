"""What a hierarchy does with a label: the semantics of Furelos-Blanco et al., ICML 2023."""

from __future__ import annotations

from typing import NamedTuple

from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.notation import name_text
from rmlearn.model.traces import Label, Outcome


class Frame(NamedTuple):
    machine: str
    state: str


Stack = tuple[Frame, ...]
"""The last frame is running. Each one before it holds the state to which a caller will return."""


class Move(NamedTuple):
    """Once the episode has ended, `stack` holds just the final state that ended it."""

    stack: Stack
    reward: float
    outcome: Outcome


class Position(dict[Label, "tuple[Move, Position | None, list[tuple[str, Edge]]]"]):
    """A stack that remembers the steps out of it, so that replaying a step costs one look-up and nothing is made flat.

    `position[label]` is the move, the next position unless the episode ends, and each edge taken with its machine.
    """

    def __init__(self, library: Library, stack: Stack, known: dict[Stack, Position] | None = None) -> None:
        self._library, self.stack, self._known = library, stack, known or {stack: self}

    def __missing__(self, label: Label) -> tuple[Move, Position | None, list[tuple[str, Edge]]]:
        taken = edges_taken(self._library, self.stack[-1], label)
        move, onward = follow(self._library, self.stack, taken), None
        if move.outcome is Outcome.INCOMPLETE:
            onward = self._known.setdefault(move.stack, Position(self._library, move.stack, self._known))
        return self.setdefault(label, (move, onward, list(zip(owners(self.stack[-1], taken), taken, strict=True))))


def position_text(stack: Stack) -> str:
    """In words, the running machine first."""
    *callers, (machine, state) = stack
    chain = "".join(f", called by {name_text(caller.machine)}" for caller in reversed(callers))
    return f"{name_text(state)} of {name_text(machine)}{chain}"


def start(library: Library, task: str) -> Stack:
    return (Frame(task, library.machines[task].initial),)


def step(library: Library, stack: Stack, label: Label) -> Move:
    """Read one label."""
    return follow(library, stack, edges_taken(library, stack[-1], label))


def edges_taken(library: Library, frame: Frame, label: Label) -> list[Edge]:
    """A call starts on the label that triggers it, so one step may take an edge at several depths."""
    taken: list[Edge] = []
    name, state = frame
    while edge := next((e for e in library.machines[name].outgoing[state] if _applies(library, e, label)), None):
        taken.append(edge)
        if edge.call is None:
            break
        name, state = edge.call, library.machines[edge.call].initial
    return taken


def owners(frame: Frame, taken: list[Edge]) -> list[str]:
    """The machine to which each of the edges of one step belongs."""
    return [frame.machine, *(edge.call for edge in taken if edge.call is not None)][: len(taken)]


def follow(library: Library, stack: Stack, taken: list[Edge]) -> Move:
    """Take an edge of the running machine, then the first edge of each callee that this starts. With none, stay."""
    if not taken:
        return Move(stack, float(library.machines[stack[-1].machine].idle_reward), Outcome.INCOMPLETE)
    names = owners(stack[-1], taken)
    stack = stack[:-1] + tuple(Frame(name, edge.target) for name, edge in zip(names, taken, strict=True))
    stack, outcome = _return_from_calls(library, stack)
    reward = taken[0].reward
    return Move(stack, float(outcome is Outcome.GOAL if reward is None else reward), outcome)


def _applies(library: Library, edge: Edge, label: Label) -> bool:
    return edge.guard.holds(label) and (edge.call is None or library.starts[edge.call].holds(label))


def _return_from_calls(library: Library, stack: Stack) -> tuple[Stack, Outcome]:
    while True:
        name, state = stack[-1]
        if state == library.machines[name].rejecting:
            return stack[-1:], Outcome.DEAD_END
        if state != library.machines[name].accepting:
            return stack, Outcome.INCOMPLETE
        if len(stack) == 1:
            return stack, Outcome.GOAL
        stack = stack[:-1]
