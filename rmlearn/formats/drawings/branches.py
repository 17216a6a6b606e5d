"""A call drawn as a graph of what must come before what, between a fork and a join.

An invented machine that does one thing after another is replaced by its steps. Steps that wait for the same thing
from the same moment on are one box, so a prerequisite that many callees share is drawn once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rmlearn.formats.abridging import ASSUMED, Machines, steps_of
from rmlearn.formats.drawings.marks import Arrow, Node, NodeKind, formula_lines
from rmlearn.model.machines import Edge
from rmlearn.model.notation import name_text

Parts = Mapping[str, list[Edge]]
"""The machines that are drawn inside their callers, with their steps."""
_Boxes = frozenset[int]

_DEEPEST_PART = 100
"""Parts are opened recursively, so a deeper one gets a panel of its own."""


def parts_to_draw_inside(machines: Machines) -> Parts:
    """Those that always start at the same moment, or are one event. Any other is better drawn once than many times."""
    parts: dict[str, list[Edge]] = {}
    moments: defaultdict[str, set[tuple[str, Edge]]] = defaultdict(set)
    depth: defaultdict[str, int] = defaultdict(int)
    for name, machine in reversed(list(machines.items())):
        steps, starts = steps_of(machine), moments[name]
        is_one_event = len(machine.edges) == 1 and not machine.callees
        assumes_a_call = any(edge.assumed and edge.call for edge in machine.edges)  # No box could carry that mark.
        fits_inside = (len(starts) == 1 or is_one_event) and depth[name] < _DEEPEST_PART and not assumes_a_call
        if steps and starts and fits_inside:
            parts[name] = steps
        for edge in machine.edges:
            for callee in edge.callees:
                moments[callee] |= starts if name in parts and edge.source == machine.initial else {(name, edge)}
                depth[callee] = max(depth[callee], depth[name] + 1 if name in parts else 0)
    return parts


class Branches:
    def __init__(self, prefix: str, callees: Iterable[str], parts: Parts) -> None:
        self.nodes: list[Node] = []
        self._prefix, self._parts = prefix, parts
        self._numbers: dict[tuple[object, _Boxes], int] = {}
        self._earlier: list[_Boxes] = []
        """For each box, all that are done before it starts."""
        self._opened: dict[tuple[str, _Boxes], _Boxes] = {}
        self._last = self._call(callees, frozenset())

    def between(self, source: str, target: str, condition: list[str]) -> list[Arrow]:
        """The arrows from one state through the boxes to the next. Adds the bars to `nodes`."""
        ids = [node.id for node in self.nodes]
        first = [ids[box] for (_, after), box in self._numbers.items() if not after]
        last = [ids[box] for box in sorted(self._last)]
        links = [(ids[before], ids[box]) for (_, after), box in self._numbers.items() for before in sorted(after)]
        fork, join = first[0], last[0]
        self.nodes.reverse()  # Graphviz stacks them from the bottom up.
        if len(first) + len(last) > 2 or len(links) >= len(ids):  # A plain sequence needs no bars.
            fork, join = f"{self._prefix}_fork", f"{self._prefix}_join"
            self.nodes += [Node(fork, "bar", []), Node(join, "bar", [])]
            links = [*((fork, box) for box in first), *links, *((box, join) for box in last)]
        inner = (Arrow(*link, "branch", []) for link in links)
        return [Arrow(source, fork, "call", condition), *inner, Arrow(join, target, "call", [])]

    def _call(self, callees: Iterable[str], after: _Boxes) -> _Boxes:
        """The boxes that end a call which starts once those `after` are done, less any that others of them follow."""
        last = frozenset[int]().union(*(self._open(callee, after) for callee in callees))
        return last.difference(*(self._earlier[box] for box in last))

    def _open(self, callee: str, after: _Boxes) -> _Boxes:
        if callee not in self._parts:
            return self._box(callee, after, "callee", [f"call {name_text(callee)}"])
        if (callee, after) not in self._opened:
            last = after
            for step in self._parts[callee]:
                if step.assumed:
                    last = self._box((step.guard, ASSUMED), last, "assumed", [*formula_lines(step.guard), ASSUMED])
                elif step.call is None:
                    last = self._box(step.guard, last, "event", formula_lines(step.guard))
                else:
                    last = self._call(step.callees, last)
            self._opened[callee, after] = last
        return self._opened[callee, after]

    def _box(self, awaited: object, after: _Boxes, kind: NodeKind, lines: list[str]) -> _Boxes:
        if (box := self._numbers.setdefault((awaited, after), len(self.nodes))) == len(self.nodes):
            self.nodes.append(Node(f"{self._prefix}_{box}", kind, lines))
            self._earlier.append(after.union(*(self._earlier[before] for before in after)))
        return frozenset([box])
