"""Distances and shortest ways in a hierarchy, worked out one machine at a time.

A caller waits while its callee runs. So the steps left from a position are the sum of those left in each frame, and
nothing has to be made flat.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rmlearn.analysis.cases import Cases
from rmlearn.analysis.witnesses import plainness
from rmlearn.model import running
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.running import Frame, Stack
from rmlearn.model.traces import Label


class Leg(NamedTuple):
    """One step out of a state, on any of `labels`, with all that the calls it starts go on to do."""

    source: Frame
    target: Frame
    calls: Stack
    """Where each callee is after that first step."""
    taken: list[Edge]
    labels: list[Label]


class Routes:
    """For these tasks and what they call, over all labels or over those given."""

    def __init__(self, library: Library, tasks: Sequence[str], labels: Sequence[Label] | None = None) -> None:
        import networkx as nx

        self.library, self.cases = library, Cases(library, labels)
        self.legs: dict[Frame, list[Leg]] = {}
        """The legs out of each state that is not final, staying idle included. Callees come first."""
        self.graph = nx.MultiDiGraph()
        """The states, joined by each `leg` whose calls can return. Its `weight` is the fewest steps that it takes."""
        self.distance: dict[Frame, int] = {}
        """The fewest steps until its machine accepts, for each state from which it can."""
        backwards = self.graph.reverse(copy=False)
        for name in library.below(tasks):
            self._add(name)
            if (accepting := library.machines[name].accepting) is not None:
                self.distance |= nx.single_source_dijkstra_path_length(backwards, Frame(name, accepting))

    def legs_into(self, frame: Frame) -> list[Leg]:
        """Only the legs whose calls can return."""
        return [leg for _, _, leg in self.graph.in_edges(frame, data="leg")]

    def steps_left(self, stack: Stack) -> int | None:
        return sum(map(self.distance.__getitem__, stack)) if all(map(self.distance.__contains__, stack)) else None

    def shortest_legs(self, frame: Frame) -> list[Leg]:
        return [
            leg for leg in self.legs[frame] if self.steps_left((leg.target, *leg.calls)) == self.distance[frame] - 1
        ]

    def shortest_ways(self, start: Stack) -> Iterator[tuple[Label, ...]]:
        """Depth first, from a position that can reach the goal."""
        way: list[Label] = []
        open_steps = [(0, label, start, leg) for label, leg in reversed(plainest(self.shortest_legs(start[-1])))]
        length = self.steps_left(start)
        while open_steps:
            done, label, stack, leg = open_steps.pop()
            way[done:] = [label]
            if len(way) == length:
                yield tuple(way)
                continue
            stack = running.follow(self.library, stack, leg.taken).stack
            onward = plainest(self.shortest_legs(stack[-1]))
            open_steps += [(done + 1, label, stack, leg) for label, leg in reversed(onward)]

    def reachable(self, tasks: Sequence[str]) -> set[Frame]:
        """The states in which an episode of one of these tasks can read a label."""
        import networkx as nx

        entered = nx.DiGraph(("start", running.start(self.library, task)[0]) for task in tasks)
        for leg in chain.from_iterable(self.legs.values()):
            for resumed in reversed((leg.target, *leg.calls)):
                entered.add_edge(leg.source, resumed)
                if resumed not in self.distance:  # This call never returns, so its callers never resume.
                    break
        return self.legs.keys() & set(nx.descendants(entered, "start"))

    def _add(self, name: str) -> None:
        machine = self.library.machines[name]
        for frame in (Frame(name, state) for state in machine.states):
            self.graph.add_node(frame)
            if frame.state not in (machine.accepting, machine.rejecting):
                self.legs[frame] = [_leg(frame, *example) for example in self.cases.examples(frame)]
                for leg in self.legs[frame]:
                    if (steps := self.steps_left(leg.calls)) is not None:
                        self.graph.add_edge(frame, leg.target, leg=leg, weight=1 + steps)


def frames_after(frame: Frame, taken: list[Edge]) -> Stack:
    """What replaces the running frame, before any call returns."""
    return tuple(Frame(at.machine, edge.target) for at, edge in taken.items()) or (frame,)


def plainest(legs: Sequence[Leg]) -> list[tuple[Label, Leg]]:
    """The labels of each leg, less those that only add propositions to another of its labels."""
    choices = []
    for leg in legs:
        kept: list[Label] = []
        for label in leg.labels:
            if not any(other < label for other in kept):
                kept.append(label)
        choices += [(label, leg) for label in kept]
    return sorted(choices, key=lambda choice: plainness(choice[0]))


def _leg(frame: Frame, taken: list[Edge], labels: list[Label]) -> Leg:
    frames = frames_after(frame, taken)
    return Leg(frame, frames[0], frames[1:], taken, labels)
