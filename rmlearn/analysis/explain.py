"""What a machine says: how its goal is reached, what each state is worth, and how much evidence each edge has."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.hazards import Hazards, hazards_at
from rmlearn.analysis.landmarks import Landmark, Landmarks
from rmlearn.analysis.routes import Leg, Routes, plainest
from rmlearn.analysis.support import EdgeKey, edge_support
from rmlearn.analysis.values import DEFAULT_DISCOUNT, best_returns, check_discount
from rmlearn.analysis.verify import Verification, verify
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import STRICT
from rmlearn.model.library import Library, require_library
from rmlearn.model.running import Frame
from rmlearn.model.traces import Label, Origin, Step, Trace

# Shortest ways can be exponentially many and exponentially long, and a reader wants only a few examples.
MOST_WAYS = 6
LONGEST_WAY = 1000


@dataclass(frozen=True)
class StateSummary:
    """`steps` and `value` take the state's machine as the task, whoever calls it. `best` are labels that attain them.

    For a machine with its own rewards `best` goes by value. A state is `reachable` if a task can read a label in it.
    """

    reachable: bool
    steps: int | None
    value: float
    best: tuple[Label, ...]
    hazards: Hazards


class Play(NamedTuple):
    """The steps `first`, and then, unless they end the episode, the steps `repeated` for ever."""

    first: tuple[Label, ...]
    repeated: tuple[Label, ...]


@dataclass(frozen=True)
class TaskSummary:
    """`steps` is None if the goal cannot be reached. `best_play` is only for a machine with its own rewards."""

    steps: int | None
    value: float
    landmarks: Sequence[Landmark]
    shortest_ways: Sequence[tuple[Label, ...]]
    has_more_ways: bool
    best_play: Play | None


@dataclass(frozen=True)
class Evidence:
    support: Mapping[EdgeKey, Sequence[Origin]]
    """The traces that take each edge, given as its machine and its index there. A caller's traces count too."""
    verification: Verification


@dataclass(frozen=True)
class Explanation:
    tasks: Mapping[str, TaskSummary]
    states: Mapping[Frame, StateSummary]
    """By machine and state, for the tasks and all that they call, callers first. Final states are left out."""
    discount: float
    evidence: Evidence | None


def explain(
    library: Library,
    traces: Iterable[Trace] | None = None,
    *,
    task: str | None = None,
    labels: Iterable[Step] | None = None,
    discount: float = DEFAULT_DISCOUNT,
    default_task: str | None = None,
    noise: float | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
) -> Explanation:
    """Explain a task, by default the root or else every task, for an agent that can choose any label, or any `labels`.

    Traces belong to tasks, and are judged, as in `verify`. If a `task` is named, only its own count.
    """
    require_library(library)
    check_discount(discount)
    STRICT.overridden(noise, fixed_horizon, reward_tolerance)  # Bad values are refused even with no traces.
    covers_all = task is None and library.default_task is None and library.machines
    tasks = list(library.starts) if covers_all else [library.task(task)]
    routes = Routes(library, tasks, None if labels is None else distinct_labels(labels))
    values, landmarks, reachable = _Values(routes, discount), Landmarks(routes), routes.reachable(tasks)
    names = library.below(tasks) if covers_all else library.below(tasks)[::-1]
    frames = (Frame(name, state) for name in names for state in library.machines[name].states)
    states = {
        frame: StateSummary(
            frame in reachable,
            routes.distance.get(frame),
            values.of(frame),
            tuple(label for label, _ in values.best(frame)),
            hazards_at(routes, frame),
        )
        for frame in frames
        if frame in routes.legs
    }
    evidence = None
    if traces is not None:
        if not (own := list(with_tasks(library, traces, [] if task is None else [task], default_task))):
            raise InputError("there are no traces to count")
        support, named = edge_support(library, own), (replace(trace, task=name) for name, trace in own)
        keys = ((name, index) for name in names for index in range(len(library.machines[name].edges)))
        judged = verify(library, named, noise=noise, fixed_horizon=fixed_horizon, reward_tolerance=reward_tolerance)
        evidence = Evidence({key: support[key] for key in keys}, judged)
    return Explanation({name: _summary(routes, values, landmarks, name) for name in tasks}, states, discount, evidence)


def _summary(routes: Routes, values: _Values, landmarks: Landmarks, task: str) -> TaskSummary:
    start = running.start(routes.library, task)
    steps = routes.steps_left(start)
    ways = list(islice(routes.shortest_ways(start), MOST_WAYS + 1)) if steps and steps <= LONGEST_WAY else []
    return TaskSummary(
        steps,
        values.of(start[0]),
        landmarks.of(start[0]),
        ways[:MOST_WAYS],
        has_more_ways=steps is not None and not 0 < len(ways) <= MOST_WAYS,
        best_play=values.play(start[0]) if routes.library.machines[task].has_own_rewards else None,
    )


class _Values:
    """A machine that pays only at the goal is worth what its distance says. The others make no calls."""

    def __init__(self, routes: Routes, discount: float) -> None:
        self._routes, self._discount = routes, discount
        paying = [frame for frame in routes.legs if routes.library.machines[frame.machine].has_own_rewards]
        # `best_returns` is fastest with the states far from the goal first. One more state stands for the final ones.
        paying.sort(key=lambda frame: -routes.distance.get(frame, 0))
        number = {frame: index for index, frame in enumerate(paying)}
        choices = [
            [(number.get(leg.target, len(paying)), self._reward(leg)) for leg in routes.legs[frame]] for frame in paying
        ]
        self._iterated = dict(zip(paying, best_returns([*choices, []], discount), strict=False))

    def of(self, frame: Frame) -> float:
        if frame in self._iterated:
            return self._iterated[frame]
        steps = self._routes.distance.get(frame)
        return self._discount ** min(steps - 1, sys.maxsize) if steps else 0.0

    def best(self, frame: Frame) -> list[tuple[Label, Leg]]:
        if frame not in self._iterated:
            return plainest(self._routes.shortest_legs(frame)) if frame in self._routes.distance else []
        returns = [(self._reward(leg) + self._discount * self.of(leg.target), leg) for leg in self._routes.legs[frame]]
        most = max(value for value, _ in returns)
        return plainest([leg for value, leg in returns if math.isclose(value, most)])

    def play(self, frame: Frame) -> Play:
        labels: list[Label] = []
        visited: dict[Frame, int] = {}
        while frame in self._iterated and frame not in visited:
            visited[frame] = len(labels)
            # Of steps that are as good, one that gets nearer the goal: far from it, their values round to the same.
            label, leg = min(self.best(frame), key=lambda step: self._routes.distance.get(step[1].target, math.inf))
            labels.append(label)
            frame = leg.target
        loop = visited.get(frame, len(labels))
        return Play(tuple(labels[:loop]), tuple(labels[loop:]))

    def _reward(self, leg: Leg) -> float:
        return running.follow(self._routes.library, (leg.source,), leg.taken).reward
