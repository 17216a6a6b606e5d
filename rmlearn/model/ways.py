"""Shortest ways through a graph that is given as a function.

Such graphs are many, and are mostly left unvisited. Building them for networkx, or importing it, would take longer.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

Node = TypeVar("Node", bound=Hashable)
Letters = tuple[int, ...]
"""Labels by their index in the alphabet."""


def breadth_first(start: Node, onward: Callable[[Node], Iterable[tuple[int, Node]]]) -> Iterator[tuple[Node, Any]]:
    """Each node with the way to it, as nested pairs of a last letter and the way before."""
    seen, queue = {start}, list[tuple[Node, Any]]([(start, None)])
    for node, way in queue:
        yield node, way
        for letter, after in onward(node):
            if after not in seen:
                seen.add(after)
                queue.append((after, (letter, way)))


def shortest(
    start: Node, onward: Callable[[Node], Iterable[tuple[int, Node]]], is_wanted: Callable[[Node], bool]
) -> Letters | None:
    """The letters of a shortest way to a node that is wanted."""
    return next((letters_of(way) for node, way in breadth_first(start, onward) if is_wanted(node)), None)


def letters_of(way: Any) -> Letters:
    """Of a way that `breadth_first` gave."""
    letters = []
    while way:
        letter, way = way
        letters.append(letter)
    return tuple(reversed(letters))


def shortest_escape(start: Node, onward: Callable[[Node], Iterable[tuple[int, Node | None]]]) -> Letters | None:
    """The letters of a shortest way whose last step leads to None."""

    def steps(node: Node | None) -> Iterable[tuple[int, Node | None]]:
        return () if node is None else onward(node)

    first: Node | None = start
    return shortest(first, steps, lambda node: node is None)


def distances_to(nearest: Mapping[Node, int], steps: Iterable[tuple[Node, Node]]) -> dict[Node, int]:
    """For each node that can reach them by these steps. The `nearest` come with their distance, which is the same.

    >>> distances_to({"goal": 0}, [("a", "b"), ("b", "goal"), ("b", "trap")])
    {'goal': 0, 'b': 1, 'a': 2}
    """
    sources: dict[Node, list[Node]] = {}
    for source, target in steps:
        sources.setdefault(target, []).append(source)
    distance = dict(nearest)
    for node in (queue := list(distance)):
        for source in sources.get(node, ()):
            if source not in distance:
                distance[source] = distance[node] + 1
                queue.append(source)
    return distance


def shared_start(a: Letters, b: Letters) -> int:
    """
    >>> shared_start((1, 2, 3), (1, 2, 4)), shared_start((1,), (1, 2))
    (2, 1)
    """
    return next((step for step, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
