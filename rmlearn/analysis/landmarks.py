"""What all the successful episodes of a task have in common."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from rmlearn.analysis.legs import Leg
from rmlearn.analysis.routes import Routes
from rmlearn.model.counters import Counters
from rmlearn.model.machines import Edge, callees_of
from rmlearn.model.stacks import Fork, Frame, Stack


@dataclass(frozen=True)
class Landmark:
    """A state of the task's own machine that every successful episode enters.

    Since the landmark before, each such episode `sees` these propositions and `completes` these calls, at any depth.
    `arrivals` are the edges by which it may first get here.
    """

    state: str
    sees: tuple[str, ...]
    completes: tuple[str, ...]
    arrivals: tuple[Edge, ...]


class _Fact(NamedTuple):
    is_call: bool
    name: str


class Landmarks:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._until_return: dict[Frame, frozenset[_Fact]] = {}
        self._until_done = cache(self._facts_ahead)
        self._completing = cache(lambda call: frozenset(_Fact(True, name) for name in callees_of(call)))
        machines = routes.library.machines
        called = {callee for machine in machines.values() for callee in machine.callees}
        for frame, steps in routes.distance.items():  # Callees come first.
            if steps == 0 and frame.machine in called:
                self._until_return |= self._unavoidable(frame, routes.distance)

    def of(self, start: Frame) -> list[Landmark]:
        """In the order in which they are first entered. The last is the accepting state."""
        landmarks, counters = [], self._routes.library.counters
        for first, between, last in self._stages(start) if start in self._routes.distance else ():
            facts = sorted(self._unavoidable(last, between)[first])
            arrivals = [leg.taken[leg.source] for leg in self._routes.graph.legs_into(last) if leg.source in between]
            landmarks.append(
                Landmark(
                    last.state,
                    sees=_with_comparisons_last([fact.name for fact in facts if not fact.is_call], counters),
                    completes=tuple(fact.name for fact in facts if fact.is_call),
                    arrivals=tuple(dict.fromkeys(arrivals)),
                )
            )
        return landmarks

    def _stages(self, start: Frame) -> Iterator[tuple[Frame, set[Frame], Frame]]:
        """Each dominator of the goal, the states that can be entered before the next one, and that next one."""
        import networkx as nx

        routes, goal = self._routes, Frame(start.machine, self._routes.library.machines[start.machine].accepting or "")
        order = {frame: index for index, frame in enumerate(nx.shortest_path(routes.graph.network, start, goal))}

        def is_onward(source: Frame, target: Frame, _: int) -> bool:
            # Dead ends and steps back along one route bypass nothing, and would make a long chain take quadratic time.
            return target in routes.distance and order.get(source, -1) < order.get(target, len(order))

        dominators = nx.immediate_dominators(nx.subgraph_view(routes.graph.network, filter_edge=is_onward), start)
        tree = nx.DiGraph((dominator, frame) for frame, dominator in dominators.items())
        for first, last in pairwise(nx.shortest_path(tree, start, goal)):
            tree.remove_edge(first, last)
            yield first, {first, *nx.descendants(tree, first)}, last

    def _unavoidable(self, end: Frame, within: Container[Frame]) -> dict[Frame, frozenset[_Fact]]:
        """For each of these states, the facts of all its routes to `end`, by narrowing until nothing changes."""
        facts: dict[Frame, frozenset[_Fact]] = {end: frozenset()}
        queue = deque([end])
        while queue:
            for leg in self._routes.graph.legs_into(queue.popleft()):
                if leg.source in within and leg.source != end:
                    known, by_leg = facts.get(leg.source), self._facts(leg) | facts[leg.target]
                    if known is None or not known <= by_leg:
                        facts[leg.source] = by_leg if known is None else known & by_leg
                        queue.append(leg.source)
        return facts

    def _facts(self, leg: Leg) -> frozenset[_Fact]:
        seen = frozenset(_Fact(False, name) for name in frozenset.intersection(*leg.labels))
        calls = (self._completing(edge.call) for edge in leg.taken.values() if edge.call)
        return seen.union(*calls, *map(self._until_done, leg.calls))

    def _facts_ahead(self, branch: Stack) -> frozenset[_Fact]:
        """Callers share their callees' branches, so each is worked out once."""
        top, frames = branch[-1], (Frame(item.machine, item.state) for item in branch)
        below = map(self._until_done, top.branches) if isinstance(top, Fork) else ()
        return frozenset[_Fact]().union(*map(self._until_return.__getitem__, frames), *below)


def _with_comparisons_last(names: list[str], counters: Counters) -> tuple[str, ...]:
    """Only the strongest of each counter, which implies the others."""
    strongest = {each.counter: name for name, each in counters.comparisons.items() if name in names}
    return *(name for name in names if name not in counters.comparisons), *strongest.values()
