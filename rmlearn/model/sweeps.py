"""Breadth-first search among the values of counters, which may be too many to list, or endless.

It lists everything as long as it can afford to. After that it goes on from only a few nodes at each depth, those that
are least like the ones before. So what it finds is always real, and it knows how far it was exhaustive.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import truediv
from typing import Any, Generic

from rmlearn.model.ceilings import marks
from rmlearn.model.counters import Counters, Values
from rmlearn.model.ways import Node

_MOST_NODES = 5_000
_NODES_PER_PLACE_IN_THE_BEAM = 60
"""So the narrow search has the means to go at least this much deeper."""

Outlook = tuple[Hashable, float]
"""A node's kind, and how promising it is among others of that kind."""


class Sweep(Generic[Node]):
    """Iterate for the nodes at each depth. It takes about twice so many `steps` at most, with so many `letters`."""

    def __init__(
        self,
        start: Node,
        onward: Callable[[Node], Iterable[tuple[int, Node]]],
        outlook: Callable[[Node], Outlook],
        steps: int,
        letters: int,
    ) -> None:
        self.ways: dict[Node, Any] = {start: None}
        """To each node so far, for `letters_of`."""
        self.exhaustive_to = math.inf
        """No node within so many steps of the start has been left out."""
        self._onward, self._outlook, self._kept = onward, outlook, Counter[Hashable]()
        self._most = min(_MOST_NODES, 1 + steps // max(1, letters))

    def __iter__(self) -> Iterator[list[Node]]:
        layer, depth = list(self.ways), 0
        while layer:
            yield layer
            found: dict[Node, Any] = {}
            for node in layer:
                for letter, after in self._onward(node):
                    if after not in self.ways and after not in found:
                        found[after] = letter, self.ways[node]
            layer = list(found)
            if len(self.ways) + len(layer) > self._most:
                layer = self._most_novel(layer) if len(self.ways) < 2 * self._most else []
            if len(layer) < len(found):
                self.exhaustive_to = min(self.exhaustive_to, depth)
            self.ways.update((node, found[node]) for node in layer)
            depth += 1

    def _most_novel(self, layer: list[Node]) -> list[Node]:
        seen, ranked = self._kept.copy(), list[tuple[int, int, Hashable, Node]]()
        outlooks = sorted(zip(map(self._outlook, layer), layer, strict=True), key=lambda each: -each[0][1])
        for (kind, _), node in outlooks:
            ranked.append((seen[kind], len(ranked), kind, node))
            seen[kind] += 1
        kept = sorted(ranked)[: 2 + self._most // _NODES_PER_PLACE_IN_THE_BEAM]
        self._kept.update(kind for _, _, kind, _ in kept)
        return [node for *_, node in kept]


def outlook_of(counters: Counters) -> Callable[[Values], Outlook]:
    """Values are of one kind if they have reached the same marks. They promise more the nearer they are to the last."""
    own = list(marks(counters).values())
    tops = [each[-1] for each in own]
    return lambda values: (tuple(map(bisect_right, own, values)), sum(map(truediv, map(min, values, tops), tops)))
