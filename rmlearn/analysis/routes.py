"""Distances and shortest ways in a hierarchy, worked out one machine at a time.

A caller waits while its callees run. So the steps left from a position are the sum of those left in each frame and of
those until the branches of a fork have all accepted, and nothing has to be made flat.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from rmlearn.analysis.cases import Cases, has_parallel_calls, least_labels, usual_labels
from rmlearn.analysis.joins import Joins
from rmlearn.analysis.legs import Leg, LegGraph
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import distinct_labels, plainness
from rmlearn.model import running
from rmlearn.model.branching import TooLarge
from rmlearn.model.library import Library
from rmlearn.model.stacks import Fork, Frame, Stack, Top
from rmlearn.model.states import is_wide
from rmlearn.model.steps import Label, Step

Result = TypeVar("Result")


class Routes:
    """For these tasks and what they call, over all labels or over those given."""

    def __init__(self, library: Library, tasks: Sequence[str], labels: Sequence[Label] | None = None) -> None:
        self.library, self.cases = library, Cases(library, labels, Possibility((library, tasks)))
        self.graph = LegGraph(self.cases)
        self.joins = Joins(self.graph)
        self.legs, self.distance, self.steps_left = self.graph.legs, self.graph.distance, self.joins.steps_left
        self._resumed: dict[Stack, frozenset[Frame]] = {}
        for name in library.below(tasks):  # Callees come first, so the graph has all that a join asks about.
            legs = self.graph.add_legs(name)
            self.graph.connect(name, [(leg, self.joins.steps(name, leg.calls)) for leg in legs])

    def legs_from(self, top: Top) -> list[Leg]:
        """Those of a fork lead from the caller's state to itself."""
        if isinstance(top, Frame):
            return self.legs[top]
        return [self.graph.leg(top, *example) for example in self.cases.examples(top)]

    def shortest_steps(self, top: Top) -> Iterator[tuple[Label, Leg]]:
        """The first steps of the shortest ways until the machine accepts, the plainest first."""
        if steps := self.steps_left((top,)):
            yield from ((label, leg) for label, leg in self._moves(top) if self.steps_left(leg.stack) == steps - 1)

    def _moves(self, top: Top) -> Iterable[tuple[Label, Leg]]:
        """The plainest first. A wide fork has many, of which often only the first is needed."""
        if isinstance(top, Frame):
            return plainest(leg for leg in self.legs[top] if leg.taken)
        if self.cases.labels is not None:
            return self._moves_on(top, self.cases.labels)
        caller = Frame(top.machine, top.state)
        unfollowed = (Leg(caller, caller, (), taken, labels) for taken, labels in self.cases.examples(top) if taken)
        return ((label, self.graph.leg(top, leg.taken, leg.labels)) for label, leg in plainest(unfollowed))

    def _moves_on(self, fork: Fork, labels: Sequence[Label]) -> Iterator[tuple[Label, Leg]]:
        """The labels are in order of plainness already, so none is read before it is needed."""
        plainer: dict[int, list[Label]] = {}
        for place, taken in self.cases.shared_moves(fork):
            label, alike = labels[place], plainer.setdefault(id(taken), [])
            if not any(other < label for other in alike):
                alike.append(label)
                yield label, self.graph.leg(fork, taken, [label])

    def shortest_ways(self, start: Stack) -> Iterator[tuple[Label, ...]]:
        """Depth first, from a position that can reach the goal."""
        way: list[Label] = []
        open_steps, length = [(start, self.shortest_steps(start[-1]))], self.steps_left(start)
        while open_steps:
            stack, steps = open_steps[-1]
            if (step := next(steps, None)) is None:
                open_steps.pop()
                continue
            way[len(open_steps) - 1 :] = [step[0]]
            if len(way) == length:
                yield tuple(way)
            else:
                stack = running.follow(self.library, stack, step[1].taken).stack
                open_steps.append((stack, self.shortest_steps(stack[-1])))

    def resumed(self, stack: Stack) -> frozenset[Frame]:
        """The frames that can come to be running. Above one that cannot accept, none can."""
        if stack not in self._resumed:
            self._resumed[stack] = frozenset(self._resume(stack))
        return self._resumed[stack]

    def _resume(self, stack: Stack) -> Iterator[Frame]:
        for item in reversed(stack):
            if isinstance(item, Fork):
                yield from frozenset[Frame]().union(*map(self.resumed, item.branches))
                if self.joins.steps(item.machine, item.branches) is None:
                    return
            yield (frame := Frame(item.machine, item.state))
            if frame not in self.distance:
                return

    def reachable(self, tasks: Sequence[str]) -> set[Frame]:
        """The states in which an episode of one of these tasks can read a label, taking each branch by itself."""
        found = {running.initial_frame(self.library, task) for task in tasks}
        for frame in (frames := list(found)):
            for leg in self.legs.get(frame, ()):
                frames += (new := self.resumed(leg.stack) - found)
                found |= new
        return self.legs.keys() & found


def along_routes(
    library: Library, tasks: Sequence[str], labels: Iterable[Step] | None, work: Callable[[Routes, bool], Result]
) -> Result:
    """Do some work over the labels given, or else over all, or else with one thing happening at a time.

    That comes first where a parallel call is too wide for all labels, or would count on things happening together that
    never did. `work` is told whether it was used.
    """
    if labels is not None:
        return work(Routes(library, tasks, distinct_labels(labels)), False)
    counts_on_the_unseen = bool(library.exclusive) and has_parallel_calls(library, tasks)
    if counts_on_the_unseen or any(is_wide(library, task) for task in tasks):
        with suppress(TooLarge):
            routes = Routes(library, tasks, usual_labels(library, tasks))
            goals = (task for task in tasks if library.machines[task].accepting is not None)
            if all(running.initial_frame(library, task) in routes.distance for task in goals):
                return work(routes, True)
    with suppress(TooLarge):
        return work(Routes(library, tasks), False)
    return work(Routes(library, tasks, least_labels(library, tasks)), True)


def plainest(legs: Iterable[Leg]) -> list[tuple[Label, Leg]]:
    """The labels of each leg, less those that only add propositions to another of its labels."""
    choices = []
    for leg in legs:
        kept: list[Label] = []
        for label in leg.labels:
            if not any(other < label for other in kept):
                kept.append(label)
        choices += [(label, leg) for label in kept]
    return sorted(choices, key=lambda choice: plainness(choice[0]))
