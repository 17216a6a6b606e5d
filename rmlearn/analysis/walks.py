"""Labelled traces of a task that may have far too many positions to plan around each.

Episodes are an agent's ways to the goal, whole or spoiled, in the same shares as for any other task.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from random import Random

from rmlearn.analysis.cases import least_labels
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.routes import Routes, plainest
from rmlearn.model import running
from rmlearn.model.branching import TooLarge
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.library import Library
from rmlearn.model.running import Position
from rmlearn.model.situations import Situation
from rmlearn.model.stacks import Frame, running_frames
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace

_DETOUR_CHANCE = 0.15
"""So often the agent takes any edge that keeps the goal in reach, so that longer ways are sampled too."""
_CROWDING_CHANCE = 0.15
"""So often something else happens on the same step."""
STROLL = 8
"""The most steps that an episode goes on aimlessly."""

Spot = Position | Situation


class Walk:
    """Labels as the machine judges them. Those after its end are dropped."""

    def __init__(self, start: Spot) -> None:
        self.position: Spot | None = start
        self.outcome, self.labels, self.rewards = Outcome.INCOMPLETE, list[Label](), list[float]()

    def read(self, label: Label) -> None:
        if self.position is not None:
            (_, reward, self.outcome), self.position, _ = self.position[label]
            self.labels.append(label)
            self.rewards.append(reward)


class Walker(ABC):
    """It draws on these labels, and may make up others from them."""

    def __init__(
        self, library: Library, task: str, labels: Sequence[Label], rng: Random, makes_labels_up: bool
    ) -> None:
        self._library, self._task, self._labels, self._rng = library, task, labels, rng
        self._makes_labels_up = makes_labels_up
        self._possible = cache((Possibility((library, [task])) if makes_labels_up else Possibility()).nearest)

    @abstractmethod
    def _beginning(self) -> Spot:
        """For one round of episodes. Spots remember their steps, which must not fill the memory."""

    @abstractmethod
    def _way(self, start: Spot) -> list[Label]:
        """To the goal, or failing that a stroll."""

    def traces(self) -> Iterator[Trace]:
        plans: list[Callable[[Walk, list[Label]], None]] = [self._follow, self._fatal, *[self._unfinished] * 2]
        plans += [self._near_miss] * 6
        pays = self._library.machines[self._task].has_own_rewards
        while True:
            start = self._beginning()
            for plan in self._rng.sample(plans, len(plans)):
                plan(walk := Walk(start), self._way(start))
                if not walk.labels:
                    walk.read(self._filler())
                yield Trace(walk.labels, walk.outcome, self._task, walk.rewards if pays else None)

    def _follow(self, walk: Walk, way: Sequence[Label]) -> None:
        """Take the steps of a way, amid clutter that does not change where they lead."""
        clutter = self._rng.uniform(0, 0.7)
        for label in way:
            if (here := walk.position) is None:
                return
            while self._rng.random() < clutter:
                if here[filler := self._filler()][1] is here:
                    walk.read(filler)
            crowded = self._crowded(label)
            walk.read(crowded if here[crowded][0] == here[label][0] and here[crowded][1] is here[label][1] else label)

    def _unfinished(self, walk: Walk, way: list[Label]) -> None:
        self._follow(walk, way[: self._rng.randrange(len(way))])
        for _ in range(self._rng.randint(1, STROLL)):
            if walk.position is not None and walk.position[label := self._filler()][1] is not None:
                walk.read(label)

    def _fatal(self, walk: Walk, way: list[Label]) -> None:
        """A dead end at the first chance after some step of the way."""
        cut = self._rng.randrange(len(way))
        self._follow(walk, way[:cut])
        for label in way[cut:]:
            if (here := walk.position) is None:
                return
            fatal = [other for other in self._labels if here[other][0].outcome is Outcome.DEAD_END]
            walk.read(self._crowded(self._rng.choice(fatal)) if fatal else label)

    def _near_miss(self, walk: Walk, way: list[Label]) -> None:
        """Something else happens in place of a step, or before it, and the agent carries on as if it had not.

        Half of those that are left short of an end then go on from where they really are.
        """
        rng = self._rng
        at = rng.randrange(len(way))
        self._follow(walk, way[:at])
        probes = [self._filler(), rng.choice(way[at:])]
        if self._makes_labels_up:
            probes += map(self._possible, [way[at] | rng.choice(way), way[at] ^ rng.choice(self._labels)])
        walk.read(rng.choice(probes))
        self._follow(walk, way[at + (rng.random() < 0.75) :])
        if walk.position is not None and rng.random() < 0.5:
            self._follow(walk, self._way(walk.position))

    def _filler(self) -> Label:
        return self._crowded(self._rng.choice(self._labels))

    def _crowded(self, label: Label) -> Label:
        while self._makes_labels_up and self._rng.random() < _CROWDING_CHANCE:
            label |= self._rng.choice(self._labels)
        return self._possible(label)


class ParallelWalker(Walker):
    """Its agent picks one of the running machines at random, and does what that one needs next."""

    def __init__(self, library: Library, task: str, labels: Sequence[Label] | None, rng: Random) -> None:
        self._start = running.start(library, task)
        self._routes = Routes(library, [task], labels or least_labels(library, [task]))
        super().__init__(library, task, self._routes.cases.labels or (), rng, makes_labels_up=labels is None)
        if labels is None and self._routes.steps_left(self._start) is None:
            with suppress(TooLarge):  # The goal may need one label to satisfy several branches.
                self._routes = Routes(library, [task])
        if (steps := self._routes.steps_left(self._start) or 0) > MAX_FLAT_STATES:
            raise TooLarge(f"every way to the goal of {task!r} takes more than {MAX_FLAT_STATES} steps")
        self._patience = 3 * steps + STROLL
        self._ways_on = cache(self._ways_on_from)

    def _beginning(self) -> Spot:
        return Position(self._library, self._start)

    def _way(self, start: Spot) -> list[Label]:
        """Where the branches get in each other's way, it is a shortest."""
        walk = Walk(start)
        while walk.position is not None and len(walk.labels) < self._patience:
            if (label := self._next_step(walk.position)) is None:
                break
            walk.read(label)
        if walk.outcome is Outcome.GOAL:
            return walk.labels
        with suppress(TooLarge):
            if 0 < (self._routes.steps_left(start.stack) or 0) <= MAX_FLAT_STATES:
                return list(next(self._routes.shortest_ways(start.stack)))
        return walk.labels + [self._filler() for _ in range(STROLL)]

    def _next_step(self, position: Spot) -> Label | None:
        rng, frames = self._rng, list(running_frames(position.stack[-1]))
        for frame in rng.sample(frames, len(frames)):
            shortest, others = self._ways_on(frame)
            labels = others if rng.random() < _DETOUR_CHANCE else shortest
            if labels and position[label := rng.choice(labels)][0].outcome is not Outcome.DEAD_END:
                return label
        return None

    def _ways_on_from(self, frame: Frame) -> tuple[list[Label], list[Label]]:
        """The labels that bring a machine nearer its goal, and all that move it and keep that in reach."""
        routes = self._routes
        legs = (leg for leg in routes.legs[frame] if leg.taken and routes.steps_left(leg.stack) is not None)
        return [label for label, _ in routes.shortest_steps(frame)], [label for label, _ in plainest(legs)]
