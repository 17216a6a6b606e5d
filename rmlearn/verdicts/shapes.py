"""What the edges of a machine do, as seen from its goal, and how usual each such deed is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from enum import Enum
from itertools import islice
from operator import sub

from rmlearn.model.machines import Edge, Machine
from rmlearn.model.ways import distances_to

_MOST_TARGETS = 4
"""Of each kind. A jump that fits the traces seldom does so unless a shorter one in the same direction does."""
_UNSEEN_DEED = 0.2
"""As a count of propositions. Most tasks in which no step is seen to undo another have no such step."""


class Deed(Enum):
    STAYS = "stays"
    ADVANCES = "advances"
    FALLS_BACK = "falls back"
    DIES = "dies"


class Shape:
    """Its aims are the goal, and each amount that an edge pays beyond an idle step."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._sources: dict[str, list[str]] = {state: [] for state in machine.states}
        for edge in machine.edges:
            self._sources[edge.target].append(edge.source)
        aims: dict[float | None, dict[str, int]] = {None: dict.fromkeys(filter(None, [machine.accepting]), 0)}
        for edge in filter(self._pays, machine.edges):
            if edge.target != machine.accepting:
                aims.setdefault(machine.reward_of(edge), {})[edge.source] = 1
        steps = [(edge.source, edge.target) for edge in machine.edges]
        tables = [distances_to(nearest, steps) for nearest in aims.values()]
        far = len(machine.states) + 1
        self._distances = {state: tuple(table.get(state, far) for table in tables) for state in machine.states}
        self._level: dict[tuple[int, ...], list[str]] = {}
        for state in self.inner_states:
            self._level.setdefault(self._distances[state], []).append(state)

    @property
    def inner_states(self) -> list[str]:
        return [state for state in self.machine.states if state not in (self.machine.accepting, self.machine.rejecting)]

    def deed_of(self, edge: Edge) -> Deed:
        return Deed.ADVANCES if self._pays(edge) else self._deed(edge.source, edge.target)

    def steps_lost(self, source: str, target: str) -> int:
        """Below 0 if any aim comes nearer."""
        losses: list[int] = list(map(sub, self._distances[target], self._distances[source]))
        return min(losses) if min(losses) < 0 else max(losses)

    def peers(self, state: str) -> list[str]:
        """Some states that are as far from the goal."""
        others = (other for other in self._level[self._distances[state]] if other != state)
        return list(islice(others, _MOST_TARGETS))

    def targets(self, state: str, deed: Deed) -> list[str]:
        """Where an edge out of the state might lead, to do that. The nearest come first."""
        machine = self.machine
        onward = [edge.target for edge in machine.outgoing[state]]
        near = [*onward, *self._sources[state], machine.initial, *self.peers(state), machine.rejecting]
        return [each for each in dict.fromkeys(near) if each and self._deed(state, each) is deed][:_MOST_TARGETS]

    def _pays(self, edge: Edge) -> bool:
        return edge.target != self.machine.rejecting and self.machine.reward_of(edge) > self.machine.idle_reward

    def _deed(self, source: str, target: str) -> Deed:
        if target in (source, self.machine.rejecting):
            return Deed.STAYS if target == source else Deed.DIES
        return Deed.ADVANCES if self.steps_lost(source, target) < 0 else Deed.FALLS_BACK


class Customs:
    """The chance that a proposition does each deed in a state, from what it is seen to do in the others.

    As in Kneser-Ney smoothing, one that is seldom seen is taken to be like the other propositions, each counted once.
    So a fatal one makes no other suspect.
    """

    def __init__(self, seen: Iterable[tuple[str | None, Deed]]) -> None:
        self._counts = Counter(seen)
        self._totals = Counter(name for name, _ in self._counts.elements())
        self._doers = Counter(deed for _, deed in self._counts)

    def chance(self, name: str | None, deed: Deed) -> float:
        usual = (self._doers[deed] + _UNSEEN_DEED) / (self._doers.total() + _UNSEEN_DEED * len(Deed))
        return (self._counts[name, deed] + usual) / (self._totals[name] + 1)

    def odds(self, name: str | None, deed: Deed, against: Deed) -> float:
        return min(1, self.chance(name, deed) / self.chance(name, against))
