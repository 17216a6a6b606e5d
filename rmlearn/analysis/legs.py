"""The steps out of each state of a hierarchy, and each state's distance from the goal of its own machine."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from rmlearn.analysis.cases import Cases
from rmlearn.model import running
from rmlearn.model.running import Taken
from rmlearn.model.stacks import Fork, Frame, Stack, Top, waiting
from rmlearn.model.steps import Label

Branches = tuple[Stack, ...]


class Leg(NamedTuple):
    """One step out of a state, on any of `labels`, with all that the calls it starts go on to do."""

    source: Frame
    target: Frame
    calls: Branches
    """Where each callee that has not accepted is after that first step."""
    taken: Taken
    labels: list[Label]

    @property
    def stack(self) -> Stack:
        return waiting(self.target, self.calls)


class LegGraph:
    """It grows by one machine at a time, callees first, and is told how long each call takes."""

    def __init__(self, cases: Cases) -> None:
        import networkx as nx

        self.library, self.cases = cases.library, cases
        self.legs: dict[Frame, list[Leg]] = {}
        """The legs out of each state that is not final, staying idle included. Callees come first."""
        self.network = nx.MultiDiGraph()
        """The states, joined by each `leg` whose calls can return. Its `weight` is the fewest steps that it takes."""
        self.distance: dict[Frame, int] = {}
        """The fewest steps until its machine accepts, for each state from which it can."""

    def add_legs(self, name: str) -> list[Leg]:
        """Returns them all, for `connect`."""
        machine, added = self.library.machines[name], []
        for frame in (Frame(name, state) for state in machine.states):
            self.network.add_node(frame)
            if frame.state not in (machine.accepting, machine.rejecting):
                self.legs[frame] = [self.leg(frame, *example) for example in self.cases.examples(frame)]
                added += self.legs[frame]
        return added

    def connect(self, name: str, legs: Iterable[tuple[Leg, int | None]]) -> None:
        """Each of the machine's legs comes with the fewest steps that its calls still take, if they can return."""
        import networkx as nx

        for leg, steps in legs:
            if steps is not None:
                self.network.add_edge(leg.source, leg.target, leg=leg, weight=1 + steps)
        if (accepting := self.library.machines[name].accepting) is not None:
            backwards = self.network.reverse(copy=False)
            self.distance |= nx.single_source_dijkstra_path_length(backwards, Frame(name, accepting))

    def legs_into(self, frame: Frame) -> list[Leg]:
        """Only the legs whose calls can return."""
        return [leg for _, _, leg in self.network.in_edges(frame, data="leg")]

    def steps_after_calls(self, stack: Stack) -> int | None:
        """Those left once the branches of a fork, if there is one, have accepted."""
        steps = [self.distance.get(Frame(item.machine, item.state)) for item in stack]
        return None if None in steps else sum(filter(None, steps))

    def leg(self, top: Top, taken: Taken, labels: list[Label]) -> Leg:
        frame = Frame(top.machine, top.state)
        if isinstance(top, Fork):
            return Leg(frame, frame, running.follow_branches(self.library, top.branches, taken), taken, labels)
        if (edge := taken.get(frame)) is None:
            return Leg(frame, frame, (), taken, labels)
        calls = running.follow_branches(self.library, self.library.start_branches(edge), taken)
        return Leg(frame, Frame(frame.machine, edge.target), calls, taken, labels)
