"""The thresholds of all tasks together: shared where the data allows, and each in the middle of its gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.labelling import Choice
from rmlearn.learn.labelling.thresholds.gaps import MOST_SWEEPS, boundary, gap_around
from rmlearn.learn.labelling.thresholds.tasks import Place, Task
from rmlearn.learn.request import Request
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.library import Library

_SHARE_OF_THE_TIME = 0.75
"""The learner needs the rest, if only to say what went wrong."""


def choose(request: Request) -> Choice:
    """A task for which no sketch fits has no machine to start from, but its cuts are among those chosen."""
    every = {name: Task(traces, request) for name, traces in request.tasks.items()}
    tasks = {name: task for name, task in every.items() if task.episodes}
    done: list[Task] = []
    clock = request.clock.part(_SHARE_OF_THE_TIME)
    # Tasks with short episodes are likely to be the easy ones, and their cuts help the others.
    for task in sorted(tasks.values(), key=lambda task: fmean(len(word.letters) for word, _ in task.episodes)):
        task.search(_cuts(done), clock.part(min(1, 2 / (1 + len(tasks) - len(done)))))
        done.append(task)
    while _share_a_cut(done):
        pass
    thresholds = _centred(done)
    machines = {name: machine for name, task in tasks.items() if (machine := task.machine(thresholds))}
    return Choice(list(dict.fromkeys(thresholds.values())), Library(machines) if machines else None)


def _cuts(tasks: Sequence[Task]) -> list[Place]:
    return sorted({place for task in tasks for place in task.cuts})


def _gap(place: Place, tasks: Sequence[Task]) -> tuple[float, float] | None:
    users = [task for task in tasks if place in task.cuts]
    readings = np.unique(np.concatenate([task.values(place.reading) for task in users]))
    return gap_around(place.value, readings, lambda values: _harmless(place, values[1:], tasks))


def _harmless(place: Place, values: Array, tasks: Sequence[Task]) -> Array:
    harmless: Array = np.all([task.harmless(place, values) for task in tasks if place in task.cuts], axis=0)
    return harmless


def _move(place: Place, value: float, tasks: Sequence[Task]) -> bool:
    """Whether it could, with no trace judged otherwise."""
    if is_harmless := bool(_harmless(place, np.array([value]), tasks)[0]):
        for task in tasks:
            task.move(place, value)
    return is_harmless


def _share_a_cut(tasks: Sequence[Task]) -> bool:
    """Two cuts whose gaps overlap become one, without which no task could call another. Whether any did."""
    for one, other in pairwise(_cuts(tasks)):
        if one.reading == other.reading and (lower := _gap(one, tasks)) and (upper := _gap(other, tasks)):
            low, high = max(lower[0], upper[0]), min(lower[1], upper[1])
            if low < high and _move(one, low, tasks) and _move(other, low, tasks):
                return True
    return False


def _centred(tasks: Sequence[Task]) -> dict[Place, Threshold]:
    thresholds: dict[Place, Threshold] = {}
    for _ in range(MOST_SWEEPS):
        before, thresholds = _cuts(tasks), {}
        sides = Counter(side for task in tasks for side in task.sides())
        for place in before:
            above = sides[place, True] >= sides[place, False]
            for gap in (_gap(place, tasks), _nearest(place, tasks)):
                if gap and _move(place, boundary(new := Threshold.in_gap(place.reading, above, *gap)), tasks):
                    thresholds[Place(place.reading, boundary(new))] = new
                    break
        if _cuts(tasks) == before:
            break
    return thresholds


def _nearest(place: Place, tasks: Sequence[Task]) -> tuple[float, float]:
    """The readings on either side, for a cut that makes no difference to the errors."""
    readings = np.concatenate([task.values(place.reading) for task in tasks if place in task.cuts])
    above, below = readings[readings > place.value], readings[readings <= place.value]
    return float(below.max(initial=readings.min() - 1)), float(above.min(initial=readings.max() + 1))
