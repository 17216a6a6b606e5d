"""Small changes to one state of one machine in a hierarchy. Each holds wherever that machine is called."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import ClassVar

from rmlearn.model.machines import Edge
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.verdicts.places import Node, Place, Places

Step = tuple[Place, float, Hashable]
"""The next place, the reward, and what the change remembers."""


@dataclass(frozen=True)
class Change:
    frame: Frame
    may_show_anywhere: ClassVar[bool] = False

    def concerns(self, label: Label, own: Edge | None) -> bool:
        """Whether reading the label in the frame, where the machine takes that edge, could show the change."""
        return True

    def is_ready(self, place: Place) -> bool:
        """Whether such a label could show it here."""
        return self.frame in place.readers

    def start(self, place: Place) -> Place:
        return place

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        raise NotImplementedError

    def applied_to(self, places: Places) -> Node:
        return _Changed(self, places, {}, self.start(places.start), None)


@dataclass(frozen=True)
class Rewired(Change):
    """`instead` gives the edge that a label takes, from the one that the machine takes."""

    instead: Callable[[Label, Edge | None], Edge | None]

    def concerns(self, label: Label, own: Edge | None) -> bool:
        return self.instead(label, own) is not own

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        if self.frame in place.readers:
            own = places.edge_from(self.frame, label)
            if (edge := self.instead(label, own)) is not own:
                return *place.taking(self.frame, edge, label), None
        return *place.after(label), None


@dataclass(frozen=True)
class Primed(Rewired):
    """It is rewired only after an idle step with this label, and until the state is left."""

    first: Label

    def concerns(self, label: Label, own: Edge | None) -> bool:
        return own is None and label == self.first

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        after, reward = super().step(places, place, None, label)[:2] if memory else place.after(label)
        is_primed = memory or (label == self.first and self.frame in place.readers)
        return after, reward, (is_primed and self.frame in after.readers) or None


@dataclass(frozen=True)
class Skipped(Change):
    """The state is gone: whatever led to it leads on along this edge at once."""

    edge: Edge
    may_show_anywhere = True  # An episode may end as it enters the state.

    def start(self, place: Place) -> Place:
        return self._passed_on(place, 0)[0]

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        return *self._passed_on(*place.after(label)), None

    def _passed_on(self, place: Place, reward: float) -> tuple[Place, float]:
        passed = set()
        while self.frame in place.readers and not place.has_ended and place not in passed:
            passed.add(place)
            place, prize = place.taking(self.frame, self.edge, None)
            reward = prize if place.has_ended else reward
        return place, reward


@dataclass(frozen=True)
class _Held(Change):
    edge: Edge

    def concerns(self, label: Label, own: Edge | None) -> bool:
        return own is self.edge

    def _is_due(self, places: Places, place: Place, label: Label) -> bool:
        return self.frame in place.readers and places.edge_from(self.frame, label) is self.edge


@dataclass(frozen=True)
class Gated(_Held):
    """The edge counts only after a step with this proposition: at any time, or else while its state waits."""

    name: str
    at_any_time: bool

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        is_due = self._is_due(places, place, label)
        if is_due and memory:
            return *place.after(label), self.at_any_time or None
        opens = self.name in label and (self.at_any_time or self.frame in place.readers)
        return *(place.taking(self.frame, None, label) if is_due else place.after(label)), memory or opens or None


@dataclass(frozen=True)
class Ordered(_Held):
    """The edge waits until another machine, which runs beside it, has left a state."""

    other: Frame

    def is_ready(self, place: Place) -> bool:
        return self.frame in place.readers and self.other in place.readers

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        is_held = self.other in place.readers and self._is_due(places, place, label)
        return *(place.taking(self.frame, None, label) if is_held else place.after(label)), None


@dataclass(frozen=True)
class Freed(Change):
    """A step that belongs to the next state may come early. It is kept, and counts once that state is reached."""

    next_frame: Frame
    is_the_step: Callable[[Label], bool]

    def concerns(self, label: Label, own: Edge | None) -> bool:
        return own is None and self.is_the_step(label)

    def step(self, places: Places, place: Place, memory: Hashable, label: Label) -> Step:
        if memory is None and self.frame in place.readers and self.concerns(label, places.edge_from(self.frame, label)):
            memory = label
        place, reward = place.after(label)
        if place.has_ended or not isinstance(memory, frozenset):
            return place, reward, None
        if self.next_frame not in place.readers:
            return place, reward, memory
        return *place.after(memory), None


class _Changed(Node):
    def __init__(
        self, change: Change, places: Places, known: dict[tuple[Place, Hashable], Node], place: Place, memory: Hashable
    ) -> None:
        super().__init__(place.outcome)
        self._change, self._places, self._known, self._place, self._memory = change, places, known, place, memory
        known[place, memory] = self

    def _step(self, label: Label) -> tuple[Node, float]:
        place, reward, memory = self._change.step(self._places, self._place, self._memory, label)
        if (node := self._known.get((place, memory))) is None:
            node = _Changed(self._change, self._places, self._known, place, memory)
        return node, reward
