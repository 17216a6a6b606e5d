"""What a hierarchy does with a label: the semantics of Furelos-Blanco et al., ICML 2023, with parallel calls added."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import count
from typing import NamedTuple

from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Tariff
from rmlearn.model.notation import abridged, name_text
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_MOST_FRAMES_NAMED = 6
"""A fork may have dozens of machines running, and its description has to fit in a message."""
_ONE_AT_THE_GOAL = Tariff()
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


def initial_frame(library: Library, name: str) -> Frame:
    return Frame(name, library.machines[name].initial)


def start(library: Library, task: str) -> Stack:
    return (initial_frame(library, task),)


def start_branches(library: Library, edge: Edge) -> tuple[Stack, ...]:
    """The callees of an edge, before they read the label that takes it."""
    if (branches := library.started.get(edge.call)) is None:
        branches = library.started[edge.call] = tuple(start(library, callee) for callee in sorted(edge.callees))
    return branches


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


def waiting(caller: Frame, branches: tuple[Stack, ...]) -> Stack:
    """A caller with the branches that it still waits for."""
    return (Fork(*caller, branches),) if len(branches) > 1 else (caller, *(branches[0] if branches else ()))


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
        left = follow_branches(library, start_branches(library, edge), taken, known) if edge.call else ()
    return return_from_calls(library, (*frames, *waiting(Frame(top.machine, state), left)))


def return_from_calls(library: Library, stack: Stack) -> Stack:
    while (outcome := outcome_of(library, stack)) is Outcome.GOAL and len(stack) > 1:
        stack = stack[:-1]
    return stack[-1:] if outcome is Outcome.DEAD_END else stack
