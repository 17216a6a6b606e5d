"""A machine as a graph that grows as it is walked, so that nothing is made flat and a known step is one look-up."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from operator import getitem, is_not

from rmlearn.learn.budget import Budget
from rmlearn.model import running
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.running import Move, Taken
from rmlearn.model.stacks import Frame, Stack, running_frames
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_WORK_PER_STEP, _WORK_PER_READER = 80, 30


class Node(dict[Label, "Node"]):
    """`node[label]` is the next node, and after that `pays[label]` is the reward. One that has ended stays."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__, __ne__ = object.__eq__, object.__ne__

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.has_ended = outcome, outcome is not Outcome.INCOMPLETE
        self.pays: dict[Label, float] = {}

    def __missing__(self, label: Label) -> Node:
        self[label], self.pays[label] = (self, 0.0) if self.has_ended else self._step(label)
        return self[label]

    def _step(self, label: Label) -> tuple[Node, float]:
        raise NotImplementedError

    def along(self, labels: Iterable[Label]) -> list[Node]:
        """The node before each step, and after the last."""
        return list(accumulate(labels, getitem, initial=self))


def moves_along(start: Node, labels: Iterable[Label]) -> list[bool]:
    """For each step, whether it leads to another node."""
    nodes = start.along(labels)
    return list(map(is_not, nodes, nodes[1:]))


class Place(Node):
    """A position in a hierarchy."""

    def __init__(self, places: Places, stack: Stack, outcome: Outcome) -> None:
        super().__init__(outcome)
        self._places, self.stack = places, stack

    @cached_property
    def readers(self) -> dict[Frame, Taken]:
        """The frames whose edges the next label may take, each with the calls that would have to start first."""
        library = self._places.library
        readers: dict[Frame, Taken] = {frame: {} for frame in running_frames(self.stack[-1])}
        for frame in (frames := [] if self.has_ended else list(readers)):
            for edge in library.machines[frame.machine].outgoing[frame.state]:
                for first in (running.initial_frame(library, callee) for callee in edge.callees):
                    if first not in readers:
                        readers[first] = {**readers[frame], frame: edge}
                        frames.append(first)
        return readers

    def after(self, label: Label) -> tuple[Place, float]:
        place = self[label]
        assert isinstance(place, Place)
        return place, self.pays[label]

    def taking(self, frame: Frame, edge: Edge | None, label: Label | None) -> tuple[Place, float]:
        """As if one of the readers took that edge, or none, while the others read the label, if there is one."""
        taken = {} if label is None else dict(self._places.edges_taken(self.stack[-1], label))
        if edge is not None:
            for first in (running.initial_frame(self._places.library, callee) for callee in edge.callees):
                taken |= {} if label is None else self._places.edges_taken(first, label)
            return self._follow(taken | {**({} if frame in taken else self.readers[frame]), frame: edge})
        idle = [frame]
        while idle:  # A call does not start if none of its callees does.
            taken = {each: way for each, way in taken.items() if each not in idle}
            idle = [each for each, way in taken.items() if way.callees and not self._starts(way, taken)]
        return self._follow({} if taken.keys().isdisjoint(running_frames(self.stack[-1])) else taken)

    def _starts(self, call: Edge, taken: Taken) -> bool:
        return any(running.initial_frame(self._places.library, callee) in taken for callee in call.callees)

    def _step(self, label: Label) -> tuple[Place, float]:
        return self._follow(self._places.edges_taken(self.stack[-1], label))

    def _follow(self, taken: Taken) -> tuple[Place, float]:
        self._places.budget.charge(_WORK_PER_STEP + _WORK_PER_READER * len(self.readers))
        move = running.follow(self._places.library, self.stack, taken)
        return self._places.after(move) if taken else self, move.reward


class Places:
    """Those of one task. They read labels that hold the comparisons of its `counters`."""

    def __init__(self, library: Library, task: str, budget: Budget) -> None:
        self.library, self.budget, self.edges_taken = library, budget, running.edge_finder(library)
        self.counters = library.counters_of([task])
        self._known: dict[Stack, Place] = {}
        self._edges: dict[tuple[Frame, Label], Edge | None] = {}
        self.start = self.after(Move(running.start(library, task), 0, Outcome.INCOMPLETE))

    def after(self, move: Move) -> Place:
        if (place := self._known.get(move.stack)) is None:
            place = self._known[move.stack] = Place(self, move.stack, move.outcome)
        return place

    def edge_from(self, frame: Frame, label: Label) -> Edge | None:
        if (frame, label) not in self._edges:
            self._edges[frame, label] = self.edges_taken(frame, label).get(frame)
        return self._edges[frame, label]
