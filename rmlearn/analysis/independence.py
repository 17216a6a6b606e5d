"""Parallel calls whose machines do not get in each other's way, such as things in any order, and recipes.

That is so if nothing that helps one machine hinders another. The steps until all accept then need no search through
positions. Over all labels every running machine can make its best move on each step. Over given labels each machine
needs its own steps once, however many callers share it, and only those that one label can do for several machines, such
as a visit to the workbench, have to be put in order.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from rmlearn.analysis.legs import LegGraph
from rmlearn.analysis.schedules import Schedule
from rmlearn.model.machines import Edge
from rmlearn.model.stacks import Fork, Frame, Stack


class _Part(NamedTuple):
    """A machine that calls only at its start, or else one with all that it calls.

    `helps` and `hinders` have a bit for each of the labels given, or over all labels for each proposition.
    """

    helps: int
    hinders: int
    opening: Edge | None = None
    """That call at the start."""
    is_whole: bool = False
    """It calls later too, so it stands for its callees as well."""


class _Place(NamedTuple):
    stack: Stack
    """From where a part has to go on once its callees have accepted."""
    waits_for: Sequence[Stack]


class Apart(NamedTuple):
    """Branches that take as long as their parts do one after the other, less the steps that serve several at once."""

    parts: list[Stack]
    steps_saved: int


class Independence:
    def __init__(self, graph: LegGraph) -> None:
        self._graph, self._labels, self._bit = graph, graph.cases.labels, dict[Hashable, int]()
        self._part, self._own_bits = cache(self._new_part), cache(self._find_own_bits)
        self._chain, self._place = cache(self._find_chain), cache(self._find_place)
        self._rank = {name: rank for rank, name in enumerate(graph.library.starts)}

    def move_at_once(self, branches: Iterable[Stack]) -> list[Stack] | None:
        """Over all labels: where the parts are, if one label can always give each its best move."""
        if self._graph.cases.possible or (places := self._places(branches)) is None:  # Definitions imply each other.
            return None
        helping, shared = self._helping(places)
        parts = map(self._part, places)
        is_free = not any(part.hinders & (shared | helping & ~part.helps) for part in parts)
        return [place.stack for place in places.values()] if is_free else None

    def taken_apart(self, branches: Iterable[Stack]) -> Apart | None:
        """Over the labels given. None if it takes a search to tell how long they need."""
        if (places := self._places(branches)) is None:
            return None
        helping, shared = self._helping(places)
        scheduled, schedule, done_with = 0, Schedule(), dict[str, int]()
        for name in sorted(places, key=self._rank.__getitem__):
            part, (stack, waits_for) = self._part(name), places[name]
            if part.hinders & helping or self._graph.steps_after_calls(stack) is None:
                return None
            after = reduce(or_, (done_with[branch[0].machine] for branch in waits_for)) if waits_for else 0
            if part.helps & shared:
                if part.is_whole or (chain := self._chain(stack[0])) is None:
                    return None
                for labels in (each for each in chain if each & shared):
                    scheduled, after = scheduled + 1, schedule.add(labels, after)
            done_with[name] = after
        if (together := schedule.length()) is None:
            return None
        return Apart([place.stack for place in places.values()], scheduled - together)

    def _places(self, branches: Iterable[Stack]) -> dict[str, _Place] | None:
        """None if copies of a machine differ, as those that started at different times may."""
        places: dict[str, _Place] = {}
        stacks, met = list(branches), set[Stack]()
        for stack in stacks:
            if stack in met:
                continue
            met.add(stack)
            if (first := stack[0]).machine in places:
                return None
            places[first.machine] = place = self._find_place(stack) if isinstance(first, Fork) else self._place(stack)
            stacks += place.waits_for
        return places

    def _find_place(self, stack: Stack) -> _Place:
        if (opening := self._part((first := stack[0]).machine).opening) is None:
            return _Place(stack, [])
        if first.state == opening.source:
            callees = self._graph.library.start_branches(opening)
            return _Place((Frame(first.machine, opening.target),), callees)
        branches = first.branches if isinstance(first, Fork) else [stack[1:]] * (len(stack) > 1)
        return _Place((Frame(first.machine, first.state),), branches)

    def _helping(self, names: Iterable[str]) -> tuple[int, int]:
        """What helps any of these parts, and what helps more than one."""
        helping = shared = 0
        for part in map(self._part, names):
            helping, shared = helping | part.helps, shared | helping & part.helps
        return helping, shared

    def _find_chain(self, frame: Frame) -> list[int] | None:
        """The labels of each step to the goal, if there is just one way and nothing that helps can spoil it."""
        graph, chain, helps = self._graph, [], self._part(frame.machine).helps
        while steps := graph.distance[frame]:
            legs = [leg for leg in graph.legs[frame] if leg.taken]
            onward = {leg.target for leg in legs if graph.distance.get(leg.target) == steps - 1}
            others = (label for leg in legs if leg.target not in onward for label in leg.labels)
            if len(onward) > 1 or helps & self._bits(others):
                return None
            chain.append(self._bits(label for leg in legs if leg.target in onward for label in leg.labels))
            frame = onward.pop()
        return chain

    def _new_part(self, name: str) -> _Part:
        library = self._graph.library
        machine, (helps, hinders) = library.machines[name], self._own_bits(name)
        calls = [edge for edge in machine.edges if edge.call]
        others = (edge for edge in machine.outgoing[machine.initial] if not edge.call)
        if not calls:
            return _Part(helps, hinders)
        if (
            [edge.source for edge in calls] == [machine.initial]
            and all(edge.target != machine.initial for edge in machine.edges)
            and all(Frame(name, edge.target) not in self._graph.distance for edge in others)
            and (self._labels is not None or calls[0].guard.holds(frozenset()))
        ):
            return _Part(helps, hinders | self._barring(calls[0]), calls[0])
        if self._labels is None:
            return _Part(tested := self._bits(library.tested_by([name])), tested, is_whole=True)
        for own_helps, own_hinders in map(self._own_bits, library.below([name])):
            helps, hinders = helps | own_helps, hinders | own_hinders
        return _Part(helps, hinders & ~helps, is_whole=True)

    def _barring(self, call: Edge) -> int:
        """What may keep a call from starting although a callee could."""
        if self._labels is None:
            return self._bits(call.guard.propositions)
        return self._bits(label for label in self._labels if not call.guard.holds(label))

    def _find_own_bits(self, name: str) -> tuple[int, int]:
        """What helps and what hinders on the edges without a call. Whatever keeps the goal in reach may help."""
        graph, states = self._graph, self._graph.library.machines[name].states
        legs = (leg for state in states for leg in graph.legs.get(Frame(name, state), ()))
        own = [(leg, edge) for leg in legs if (edge := leg.taken.get(leg.source)) and not edge.call]
        if self._labels is None:
            terms = [term for leg, edge in own if leg.target in graph.distance for term in edge.guard.terms]
            return self._bits(n for t in terms for n in t.present), self._bits(n for t in terms for n in t.absent)
        helps = self._bits(label for leg, _ in own if leg.target in graph.distance for label in leg.labels)
        return helps, self._bits(label for leg, _ in own for label in leg.labels) & ~helps

    def _bits(self, items: Iterable[Hashable]) -> int:
        return sum(1 << self._bit.setdefault(item, len(self._bit)) for item in dict.fromkeys(items))
