"""A recipe is a graph of prerequisites. Each node is done at the first of its events after all that it needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, reduce
from graphlib import TopologicalSorter
from operator import or_
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import members


class Node(NamedTuple):
    event: int
    needs: int
    """A bit for each node that comes directly before it."""


END = -1
"""The event of a recipe's last node, which stands for the goal."""


def as_set(nodes: Iterable[int]) -> int:
    return reduce(or_, (1 << node for node in nodes), 0)


class Recipe:
    """Each node comes after those that it needs. No node or need is implied by the others."""

    def __init__(self, nodes: tuple[Node, ...] = (Node(END, 0),)) -> None:
        self.nodes = nodes

    @cached_property
    def implied(self) -> list[int]:
        """For each node, those that are surely done by the time that all its needs are."""
        alike: dict[int, list[tuple[int, int]]] = {}
        for index, node in enumerate(self.nodes):
            alike.setdefault(node.event, []).append((1 << index, node.needs))
        before: list[int] = []
        with_itself: list[int] = []
        for node in self.nodes:
            before.append(done := reduce(or_, map(with_itself.__getitem__, members(node.needs)), 0))
            with_itself.append(done | sum(bit for bit, needs in alike[node.event] if not needs & ~done))
        return before

    @cached_property
    def _with_event(self) -> dict[int, int]:
        found: dict[int, int] = {}
        for index, node in enumerate(self.nodes):
            found[node.event] = found.get(node.event, 0) | 1 << index
        return found

    @cached_property
    def ancestors(self) -> list[int]:
        found: list[int] = []
        for node in self.nodes:
            found.append(reduce(or_, map(found.__getitem__, members(node.needs)), node.needs))
        return found

    @property
    def size(self) -> int:
        """Roughly that of its machines: a rule for each node, and a call for each further need."""
        return sum(1 + max(1, node.needs.bit_count()) for node in self.nodes)

    def demands(self, new: Node, before: int) -> bool:
        """Whether that node would be done anyway, by the time that the needs of the one `before` are."""
        return any(
            self._outdoes(other, new) for other in members(self.implied[before] & self._with_event.get(new.event, 0))
        )

    def latest_of(self, nodes: int) -> int:
        """Those that none of the others implies."""
        return nodes & ~reduce(or_, map(self.implied.__getitem__, members(nodes)), 0)

    def with_node(self, new: Node, before: int) -> Recipe:
        graph = dict(enumerate(self.nodes)) | {len(self.nodes): new}
        graph[before] = Node(graph[before].event, graph[before].needs | 1 << len(self.nodes))
        return self._tidied(graph)

    def without_node(self, index: int) -> Recipe:
        """What needed it then needs what it needed."""
        skipped = self.nodes[index].needs
        return self._tidied(
            {
                other: Node(event, needs & ~(1 << index) | skipped * (needs >> index & 1))
                for other, (event, needs) in enumerate(self.nodes)
            }
        )

    def without_need(self, index: int, need: int) -> Recipe:
        """The two then come in either order, and all other orders stay."""
        graph = {
            other: Node(event, needs | (needs >> index & 1) << need) for other, (event, needs) in enumerate(self.nodes)
        }
        graph[index] = Node(graph[index].event, graph[index].needs & ~(1 << need) | graph[need].needs)
        return self._tidied(graph)

    def with_need_left_to_the_end(self, index: int, need: int) -> Recipe:
        """Neither the node nor those after it then wait for that need, or for what that needs in turn."""
        graph, end = dict(enumerate(self.nodes)), len(self.nodes) - 1
        graph[index] = Node(graph[index].event, graph[index].needs & ~(1 << need))
        graph[end] = Node(END, graph[end].needs | 1 << need)
        return self._tidied(graph)

    def with_merged(self, index: int, other: int) -> Recipe:
        """Two nodes with one event, of which neither needs the other, become one with the needs of both."""
        graph = {
            each: Node(event, needs & ~(1 << other) | (needs >> other & 1) << index)
            for each, (event, needs) in enumerate(self.nodes)
        }
        graph[index] = Node(graph[index].event, graph[index].needs | graph[other].needs)
        return self._tidied(graph)

    def twins_of(self, index: int) -> Iterator[int]:
        """The earlier nodes that it could be merged with."""
        return members(self._with_event[self.nodes[index].event] & ~self.ancestors[index] & ((1 << index) - 1))

    def _outdoes(self, index: int, other: Node) -> bool:
        return self.nodes[index].event == other.event and not other.needs & ~self.implied[index]

    def _tidied(self, graph: Mapping[int, Node]) -> Recipe:
        whole = _in_order(graph, len(self.nodes) - 1)
        firsts: dict[tuple[int, int], int] = {}
        twin = [firsts.setdefault((node.event, whole.implied[n]), n) for n, node in enumerate(whole.nodes)]
        tidy = {}
        for index, node in enumerate(whole.nodes):
            needs = whole.latest_of(as_set(map(twin.__getitem__, members(node.needs))))
            for need in members(needs):
                if any(whole._outdoes(other, whole.nodes[need]) for other in members(needs & ~(1 << need))):
                    needs &= ~(1 << need)
            tidy[index] = Node(node.event, needs)
        return _in_order(tidy, len(tidy) - 1)


def _in_order(graph: Mapping[int, Node], end: int) -> Recipe:
    """With only the nodes that the end needs, directly or not."""
    needed, pending = {}, [end]
    while pending:
        if (index := pending.pop()) not in needed:
            needed[index] = list(members(graph[index].needs))
            pending += needed[index]
    number = {old: new for new, old in enumerate(TopologicalSorter(needed).static_order())}
    return Recipe(tuple(Node(graph[old].event, as_set(map(number.__getitem__, needed[old]))) for old in number))
