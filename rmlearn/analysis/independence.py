"""Parallel calls whose machines do not get in each other's way, such as things in any order, and recipes.

That is so if nothing that helps one machine moves another. No search is then needed for the steps until all accept.
Over given labels each machine needs its own steps, once, however many callers share it: do the callees first, and every
copy comes along. Over all labels every running machine can make its best move on each step.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rmlearn.model import running
from rmlearn.model.machines import Edge
from rmlearn.model.running import Fork, Frame, Stack

if TYPE_CHECKING:
    from rmlearn.analysis.routes import Routes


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


class Independence:
    def __init__(self, routes: Routes) -> None:
        self._routes, self._labels, self._bit = routes, routes.cases.labels, dict[Hashable, int]()
        self._part, self._own_bits = cache(self._new_part), cache(self._find_own_bits)

    def parts(self, branches: Iterable[Stack]) -> list[Stack] | None:
        """From where each part has to go on once its callees have accepted. None unless they are independent."""
        if self._labels is None and self._routes.cases.possible:  # One definition may imply another.
            return None
        places: dict[str, Stack] = {}
        stacks, met, helps, hinders = list(branches), set[Stack](), 0, 0
        for stack in stacks:
            if stack in met:
                continue
            met.add(stack)
            first, part = stack[0], self._part(stack[0].machine)
            place = stack
            if part.opening and first.state == part.opening.source:
                place = (Frame(first.machine, part.opening.target),)
                stacks += running.start_branches(self._routes.library, part.opening)
            elif part.opening:
                place = (Frame(first.machine, first.state),)
                stacks += first.branches if isinstance(first, Fork) else [stack[1:]] * (len(stack) > 1)
            if first.machine in places or helps & part.helps:  # Copies that started at different times may differ.
                return None
            places[first.machine], helps, hinders = place, helps | part.helps, hinders | part.hinders
        return None if helps & hinders else list(places.values())

    def _new_part(self, name: str) -> _Part:
        library = self._routes.library
        machine, (helps, moves) = library.machines[name], self._own_bits(name)
        calls = [edge for edge in machine.edges if edge.call]
        others = (edge for edge in machine.outgoing[machine.initial] if not edge.call)
        if not calls:
            return _Part(helps, moves & ~helps)
        if (
            [edge.source for edge in calls] == [machine.initial]
            and all(edge.target != machine.initial for edge in machine.edges)
            and all(Frame(name, edge.target) not in self._routes.distance for edge in others)
            and (self._labels is not None or calls[0].guard.holds(frozenset()))
        ):
            return _Part(helps, moves & ~helps | self._barring(calls[0]), calls[0])
        if self._labels is None:
            return _Part(self._bits(library.tested_by([name])), 0, is_whole=True)
        for own_helps, own_moves in map(self._own_bits, library.below([name])):
            helps, moves = helps | own_helps, moves | own_moves
        return _Part(helps, moves & ~helps, is_whole=True)

    def _barring(self, call: Edge) -> int:
        """What may keep a call from starting although a callee could."""
        if self._labels is None:
            return self._bits(call.guard.propositions)
        return self._bits(label for label in self._labels if not call.guard.holds(label))

    def _find_own_bits(self, name: str) -> tuple[int, int]:
        """What takes an edge without a call and keeps the goal in reach, and all that has a say in such edges."""
        routes, machine, helps, moves = self._routes, self._routes.library.machines[name], 0, 0
        for state in machine.states:
            for leg in routes.legs.get(Frame(name, state), ()):
                if leg.taken and not (edge := leg.taken[leg.source]).call:
                    bits = self._bits(leg.labels if self._labels else frozenset[str]().union(*leg.labels))
                    moves |= bits if self._labels else self._bits(edge.guard.propositions)
                    helps |= bits if leg.target in routes.distance else 0
        return helps, moves

    def _bits(self, items: Iterable[Hashable]) -> int:
        return sum(1 << self._bit.setdefault(item, len(self._bit)) for item in items)
