"""What a hierarchy does with a label: the semantics of Furelos-Blanco et al., ICML 2023, with parallel calls added."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Tariff
from rmlearn.model.stacks import Fork, Frame, Stack, Top, running_frames, waiting
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_ONE_AT_THE_GOAL = Tariff()

Taken = Mapping[Frame, Edge]
"""The edges of one step, by the frame that each leaves, callers first. Copies of a frame all take the same edge."""


class Move(NamedTuple):
    """Once the episode has ended, `stack` holds just the final state that ended it."""

    stack: Stack
    reward: float
    outcome: Outcome


class Position(dict[Label, "tuple[Move, Position | None, Taken]"]):
    """A stack that remembers the steps out of it, so that replaying a step costs one look-up and nothing is made flat.

    `position[label]` is the move, the next position unless the episode ends, and the edges taken.
    """

    def __init__(self, library: Library, stack: Stack, before: Position | None = None) -> None:
        self._library, self.stack = library, stack
        self._known: dict[Stack, Position] = {stack: self} if before is None else before._known
        self._edges_taken: Callable[[Top, Label], Taken] = (
            edge_finder(library) if before is None else before._edges_taken
        )

    def __missing__(self, label: Label) -> tuple[Move, Position | None, Taken]:
        taken = self._edges_taken(self.stack[-1], label)
        move, onward = follow(self._library, self.stack, taken), None
        if move.outcome is Outcome.INCOMPLETE and (onward := self._known.get(move.stack)) is None:
            onward = self._known[move.stack] = Position(self._library, move.stack, self)
        return self.setdefault(label, (move, onward, taken))


def initial_frame(library: Library, name: str) -> Frame:
    return Frame(name, library.machines[name].initial)


def start(library: Library, task: str) -> Stack:
    return (initial_frame(library, task),)


def step(library: Library, stack: Stack, label: Label) -> Move:
    """Read one label."""
    return follow(library, stack, edges_taken(library, stack[-1], label))


def edges_taken(library: Library, top: Top, label: Label) -> Taken:
    """A call starts on the label that triggers it, so one step may take edges at several depths."""
    return _edges_taken(library, partial(_edge_from, library), top, label)


def edge_finder(library: Library) -> Callable[[Top | list[Frame], Label], Taken]:
    """`edges_taken` for many steps, in a position or from some of its frames. It remembers what each frame does."""
    return partial(_edges_taken, library, cache(partial(_edge_from, library)))


def follow(library: Library, stack: Stack, taken: Taken) -> Move:
    """Take the edges of one step. With none, stay. The machine at the bottom of the stack decides the reward."""
    root = library.machines[stack[0].machine]
    if not taken:
        return Move(stack, float(root.idle_reward), Outcome.INCOMPLETE)
    after = _advance(library, stack, taken, {})
    outcome = outcome_of(library, after)
    if root.callees:
        return Move(after, (root.tariff or _ONE_AT_THE_GOAL).pays(outcome), outcome)
    [edge] = taken.values()
    return Move(after, root.reward_of(edge), outcome)


def follow_branches(
    library: Library, branches: Iterable[Stack], taken: Taken, known: dict[Stack, Stack] | None = None
) -> tuple[Stack, ...]:
    """The branches that have not accepted after the step. If one rejects, just that one."""
    known, left = {} if known is None else known, []
    for branch in branches:
        top = branch[-1]
        if not taken.keys().isdisjoint(top.running) if isinstance(top, Fork) else top in taken:
            branch = known.get(branch) or known.setdefault(branch, _advance(library, branch, taken, known))
            if (outcome := outcome_of(library, branch)) is Outcome.DEAD_END:
                return (branch,)
            if outcome is Outcome.GOAL:
                continue
        left.append(branch)
    return tuple(left)


def outcome_of(library: Library, stack: Stack) -> Outcome:
    top = stack[-1]
    if isinstance(top, Frame):
        machine = library.machines[top.machine]
        if top.state == machine.accepting:
            return Outcome.GOAL
        if top.state == machine.rejecting:
            return Outcome.DEAD_END
    return Outcome.INCOMPLETE


def _edges_taken(
    library: Library, edge_from: Callable[[Frame, Label], Edge | None], top: Top | list[Frame], label: Label
) -> Taken:
    taken: dict[Frame, Edge] = {}
    frames = list(top if isinstance(top, list) else running_frames(top))
    for frame in frames:
        if frame not in taken and (edge := edge_from(frame, label)):
            taken[frame] = edge
            frames += [initial_frame(library, callee) for callee in edge.callees]
    return taken


def _edge_from(library: Library, frame: Frame, label: Label) -> Edge | None:
    for edge in library.machines[frame.machine].outgoing[frame.state]:
        if edge.guard.holds(label) and (edge.call is None or any(library.starts[c].holds(label) for c in edge.callees)):
            return edge
    return None


def _advance(library: Library, stack: Stack, taken: Taken, known: dict[Stack, Stack]) -> Stack:
    """The top must take an edge. `known` has the branches that this step has moved already."""
    *frames, top = stack
    if isinstance(top, Fork):
        state, left = top.state, follow_branches(library, top.branches, taken, known)
    else:
        while isinstance((edge := taken[top]).call, str):
            frames.append(Frame(top.machine, edge.target))
            top = initial_frame(library, edge.call)
        state = edge.target
        left = follow_branches(library, library.start_branches(edge), taken, known) if edge.call else ()
    return return_from_calls(library, (*frames, *waiting(Frame(top.machine, state), left)))


def return_from_calls(library: Library, stack: Stack) -> Stack:
    while (outcome := outcome_of(library, stack)) is Outcome.GOAL and len(stack) > 1:
        stack = stack[:-1]
    return stack[-1:] if outcome is Outcome.DEAD_END else stack
