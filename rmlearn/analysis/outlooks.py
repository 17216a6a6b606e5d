"""How the recorded episodes fared from each state on. That is a fact about their agent as much as about the task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

from rmlearn.analysis.belonging import with_tasks
from rmlearn.model import running
from rmlearn.model.chances import interval
from rmlearn.model.flat import Place
from rmlearn.model.library import Library
from rmlearn.model.machines import Count
from rmlearn.model.states import numbered_states
from rmlearn.model.traces import Outcome, Trace

Key = TypeVar("Key", bound=Hashable)


class Outlook(NamedTuple):
    """Of the `episodes` that got to a state, so many were `goals`. One that was cut off is none."""

    episodes: int = 0
    goals: int = 0
    steps_to_go: float | None = None
    """The mean over those goals, from when each first got there."""

    @property
    def success(self) -> float | None:
        return self.goals / self.episodes if self.episodes else None

    @property
    def interval(self) -> tuple[float, float]:
        """It holds the true chance of success 95 times in 100."""
        return interval(Count(self.goals, self.episodes)) if self.episodes else (0, 1)


def state_outlooks(library: Library, traces: Iterable[Trace], task: str) -> dict[int, Outlook]:
    """By the runner's numbers, for the states that the task's traces get to."""
    states = numbered_states(library, task)
    own = (trace for _, trace in with_tasks(library, traces, [task]))
    return dict(sorted(outlooks(library, task, own, lambda place: [states.number_of(place)]).items()))


def outlooks(
    library: Library, task: str, traces: Iterable[Trace], keys: Callable[[Place], Iterable[Key]]
) -> dict[Key, Outlook]:
    """The traces have the machine's labels. An episode that gets to a place counts once for each of its `keys`."""
    start = running.Position(library, running.start(library, task))
    keys_of = cache(lambda place: tuple(keys(place)))
    episodes, goals, steps = Counter[Key](), Counter[Key](), Counter[Key]()
    for trace in traces:
        first: dict[Key, int] = {}
        for step, place in _arrivals(start, trace):
            for key in keys_of(place):
                first.setdefault(key, step)
        episodes.update(first.keys())
        if trace.outcome is Outcome.GOAL:
            goals.update(first.keys())
            steps.update({key: step - arrival for key, arrival in first.items()})
    return {key: Outlook(n, goals[key], steps[key] / goals[key] if goals[key] else None) for key, n in episodes.items()}


def _arrivals(position: running.Position, trace: Trace) -> Iterator[tuple[int, Place]]:
    """Each change of place, and the last step. The machine ends before that where a log runs on."""
    yield 0, position.stack
    for step, label in enumerate(trace.labels, 1):
        onward, is_last = position[label][1], step == len(trace.labels)
        if onward is None or (is_last and trace.outcome is not Outcome.INCOMPLETE):
            yield step, position.stack if trace.outcome is Outcome.INCOMPLETE else trace.outcome
            return
        if onward is not position:
            yield step, (position := onward).stack
