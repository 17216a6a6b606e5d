"""The fewest steps until all the branches of a parallel call have accepted.

One label may move several branches, or help one and ruin another, so this is neither a sum nor a maximum. It is a
shortest common supersequence, found by A* search unless the branches are independent.
"""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import count

from rmlearn.analysis.independence import Independence
from rmlearn.analysis.legs import Branches, LegGraph
from rmlearn.model import running
from rmlearn.model.branching import TooLarge
from rmlearn.model.stacks import Fork, Frame, Stack

_WORK_PER_SEARCH = 1_000_000
"""Counted in running machines that read a label. It comes to a few seconds."""


class Joins:
    def __init__(self, graph: LegGraph) -> None:
        self._graph, self._labels = graph, graph.cases.labels
        self._independence = Independence(graph)
        self._exact: dict[Branches, int | None] = {(): 0}
        self._at_least: dict[Branches, int] = {}
        self._useful: dict[str, frozenset[object]] = {}
        self._needs: dict[Frame | Fork, Counter[str]] = {}

    def steps_left(self, stack: Stack) -> int | None:
        """Until the machine at the bottom accepts. None if it cannot."""
        if len(stack) == 1 and isinstance(stack[0], Frame):
            return self._graph.distance.get(stack[0])
        top, steps = stack[-1], self._graph.steps_after_calls(stack)
        if steps is None or isinstance(top, Frame):
            return steps
        return None if (calls := self.steps(top.machine, top.branches)) is None else steps + calls

    def steps(self, caller: str, branches: Branches) -> int | None:
        """None if they cannot all accept."""
        if len(branches) == 1:
            return self.steps_left(branches[0])
        if branches not in self._exact:
            if (steps := self._without_a_search(branches)) is not None:
                return self._exact.setdefault(branches, steps)
            self._search(caller, branches)
        return self._exact[branches]

    def _without_a_search(self, branches: Branches) -> int | None:
        if self._labels is not None:
            if (apart := self._independence.taken_apart(branches)) is None:
                return None
            steps = list(map(self.steps_left, apart.parts))
            return None if None in steps else sum(filter(None, steps)) - apart.steps_saved
        if (parts := self._independence.move_at_once(branches)) is None:
            return None
        if all(isinstance(part[-1], Frame) for part in parts):  # The bound is the longest of them, and is then exact.
            return self._bound(branches)
        steps = list(map(self.steps_left, branches))
        return None if None in steps else max(filter(None, steps))

    def _search(self, caller: str, start: Branches) -> None:
        """Successors are made one at a time, and one that is as promising as its parent is followed at once."""
        needed = self._needed_by(start).keys() if self._labels and self._bound(start) else set[str]()
        most_at_once = max((len(label & needed) for label in self._labels or ()), default=0)

        def estimate(branches: Branches) -> int | None:
            if len(branches) < 2 or branches in self._exact:
                return self.steps(caller, branches)
            if (bound := self._bound(branches)) is None or not most_at_once:
                return bound
            sightings = sum(times for name, times in self._needed_by(branches).items() if name in needed)
            return max(bound, -(-sightings // most_at_once))

        depth, parent, order, work = {start: 0}, dict[Branches, Branches](), count(), 0
        first = estimate(start)
        queue = [] if first is None else [(first, 0, next(order), start, self._successors(caller, start))]
        while queue:
            total, _, _, branches, successors = entry = heapq.heappop(queue)
            if len(branches) < 2 or branches in self._exact:
                self._learn(total, branches, depth, parent)
                return
            for after, cost in successors:
                if (work := work + cost) > _WORK_PER_SEARCH:
                    raise TooLarge(f"the machines that {caller!r} runs side by side can finish in too many orders")
                steps = depth[branches] + 1
                if steps < depth.get(after, steps + 1) and (left := estimate(after)) is not None:
                    depth[after], parent[after] = steps, branches
                    heapq.heappush(queue, (steps + left, -steps, next(order), after, self._successors(caller, after)))
                    if steps + left <= total:
                        heapq.heappush(queue, entry)
                        break
        self._exact |= dict.fromkeys(depth)

    def _learn(self, total: int, end: Branches, depth: dict[Branches, int], parent: dict[Branches, Branches]) -> None:
        """The positions on the way are now known, and no other can be nearer than would make a shorter way."""
        for branches, steps in depth.items():
            self._at_least[branches] = max(total - steps, self._at_least.get(branches, 0))
        while end in parent:
            end = parent[end]
            self._exact[end] = total - depth[end]

    def _successors(self, caller: str, branches: Branches) -> Iterator[tuple[Branches, int]]:
        """Each with the work that it took."""
        cases, fork = self._graph.cases, Fork(caller, "", branches)
        steps = (taken for _, taken in cases.moves(fork))
        for taken in steps if self._labels else (taken for taken, _ in reversed(cases.examples(fork))):
            yield running.follow_branches(cases.library, branches, taken) if taken else branches, len(fork.running)

    def _bound(self, branches: Branches) -> int | None:
        """Branches that no label helps together need their steps one after the other. Any one alone is such a set."""
        if branches in self._exact:
            return self._exact[branches]
        if branches not in self._at_least:
            alone = []
            for branch in branches:
                top, steps = branch[-1], self._graph.steps_after_calls(branch)
                if steps is None or (calls := self._bound(top.branches) if isinstance(top, Fork) else 0) is None:
                    return self._exact.setdefault(branches, None)
                alone.append((steps + calls, branch[0].machine))
            total, used = 0, set[object]()
            for steps, name in sorted(alone, reverse=True):
                if used.isdisjoint(useful := self._useful_to(name)):
                    total += steps
                    used |= useful
            self._at_least[branches] = total
        return self._at_least[branches]

    def _useful_to(self, name: str) -> frozenset[object]:
        """The labels that can bring a machine nearer its goal. Over all labels, some one may help every machine."""
        if name not in self._useful:
            graph, machine = self._graph, self._graph.library.machines[name]
            frames = (frame for state in machine.states if (frame := Frame(name, state)) in graph.distance)
            moves = (leg.labels for frame in frames for leg in graph.legs_into(frame) if leg.taken)
            own: Iterable[Iterable[object]] = moves if self._labels else [["any label"]]
            self._useful[name] = frozenset[object]().union(*own, *map(self._useful_to, machine.callees))
        return self._useful[name]

    def _needed_by(self, branches: Branches) -> Counter[str]:
        """On how many steps each proposition must still be seen, at least. One sighting serves every branch."""
        needs = Counter[str]()
        for branch in branches:
            own = self._needed_at(branch[0]) if len(branch) == 1 else sum(map(self._needed_at, branch), Counter())
            for name, times in own.items():
                needs[name] = max(times, needs.get(name, 0))
        return needs

    def _needed_at(self, top: Frame | Fork) -> Counter[str]:
        if top not in self._needs:
            if isinstance(top, Fork):
                self._needs[top] = self._needed_by(top.branches) + self._needed_at(Frame(top.machine, top.state))
            else:
                self._count_needs(Frame(top.machine, self._graph.library.machines[top.machine].accepting or ""))
        return self._needs[top]

    def _count_needs(self, goal: Frame) -> None:
        """For each state of a machine, the least over its routes to the goal, by narrowing until nothing changes."""
        self._needs[goal] = Counter()
        queue = deque([goal])
        while queue:
            for leg in self._graph.legs_into(queue.popleft()):
                by_leg = Counter(frozenset.intersection(*leg.labels)) + self._needed_by(leg.calls)
                by_leg += self._needs[leg.target]
                if (known := self._needs.get(leg.source)) is None or not known <= by_leg:
                    self._needs[leg.source] = by_leg if known is None else known & by_leg
                    queue.append(leg.source)
