"""The gap that the data leaves around each cut of a finished machine, by the verdicts of `verify`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rmlearn.analysis.verify import Judge
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.data.arrays import Array
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.library import Library
from rmlearn.model.traces import Trace

MOST_SWEEPS = 3
"""Moving one cut can change the gap of another, but seldom does."""
_PROBES_AT_ONCE = 32
_STRIDES = 128
"""The nearest readings are crossed one by one, and the rest in strides of this part of the way so far."""

Harmless = Callable[[Array], Iterable[bool]]
"""Given a cut's value now and then ever farther ones, whether the traces are judged alike with each of those."""


def gap_around(value: float, readings: Array, harmless: Harmless) -> tuple[float, float] | None:
    """For the test `reading > value`, the nearest readings that the cut cannot cross. None if one side has none.

    >>> gap_around(3.5, np.arange(10.0), lambda values: (2 <= value < 7 for value in values[1:]))
    (2.0, 7.0)
    """
    here = int(np.searchsorted(readings, value, "right"))
    below, above = readings[:here][::-1], readings[here:]
    down = _reach(np.concatenate([[value], np.nextafter(below, -np.inf)]), harmless)
    up = _reach(np.concatenate([[value], above]), harmless)
    return (float(below[down]), float(above[up])) if down < len(below) and up < len(above) else None


def _reach(values: Array, harmless: Harmless) -> int:
    good, most = 0, len(values) - 1
    while good < most:
        stride = max(1, min(good // _STRIDES, (most - good) // _PROBES_AT_ONCE))
        probes = range(good, most + 1, stride)[: _PROBES_AT_ONCE + 1]
        for probe, is_harmless in zip(probes[1:], harmless(values[probes]), strict=True):
            if not is_harmless:
                most = probe - 1
                break
            good = probe
    return good


def boundary(threshold: Threshold) -> float:
    """The value that a reading exceeds just where the threshold holds, or just where it does not."""
    return threshold.cut if threshold.above else float(np.nextafter(threshold.cut, -np.inf))


def recentred(
    library: Library, tasks: Mapping[str, Sequence[Trace]], fixed: Collection[str] = (), clock: Clock | None = None
) -> dict[str, Threshold]:
    """Each threshold's name, with the threshold in the middle of its gap. No trace is judged otherwise with them.

    Those that are `fixed` are left out, and so is any that a machine without traces here tests.
    """
    learned = [task for task in tasks if task in library.machines]
    free = library.tested_by(learned) - library.tested_by(library.machines.keys() - set(learned)) - set(fixed)
    now = {name: each for name, each in library.definitions.items() if name in free and isinstance(each, Threshold)}
    if not now:
        return {}
    now = {name: replace(each, gap=None) for name, each in now.items()}
    with suppress(Stopped):
        replays = [_Replay(library, task, tasks[task], clock or Clock()) for task in learned]
        for sweep in range(MOST_SWEEPS + 1):
            before = dict(now)
            for name, old in before.items():
                users = [replay for replay in replays if name in replay.tested]
                taken = (library.definitions.keys() - {name}) | {now[each].name for each in now if each != name}
                now[name] = _centred(name, old, users, taken if sweep < MOST_SWEEPS else None)
            if now == before:
                break
    return now


def _centred(name: str, old: Threshold, replays: Sequence[_Replay], taken: set[str] | None) -> Threshold:
    """It only gets its gap if no names are given, or if the middle has one of them."""

    def harmless(values: Array) -> Iterator[bool]:
        return (all(replay.is_unmoved(name, old, *pair) for replay in replays) for pair in pairwise(values.tolist()))

    readings = np.unique(np.concatenate([replay.values(old.reading) for replay in replays]))
    if (gap := gap_around(boundary(old), readings, harmless)) is None:
        return replace(old, gap=None)
    new = Threshold.in_gap(old.reading, old.above, *gap)
    if taken is None or new.name in taken or not all(harmless(np.array([boundary(old), boundary(new)]))):
        return replace(old, gap=gap)
    for replay in replays:
        replay.move(name, old, new)
    return new


class _Replay:
    """One task's labelled traces. Only those with a reading that a cut has crossed need to be judged again."""

    def __init__(self, library: Library, task: str, raw: Sequence[Trace], clock: Clock) -> None:
        self.tested, self._raw, self._clock, labeller = (
            library.tested_by([task]),
            raw,
            clock,
            Labeller.of(library, task),
        )
        self._traces = []
        for trace in raw:
            clock.check()
            self._traces.append(labeller.trace(trace))
        self._judge = Judge(library, task, library.machines[task].leniency, self._traces)
        self._ends = np.cumsum([len(trace.labels) for trace in raw])
        self._sorted: dict[str, tuple[Array, Array]] = {}

    def values(self, reading: str) -> Array:
        """Sorted."""
        if reading not in self._sorted:
            values = np.concatenate([np.asarray(trace.numbers[reading]) for trace in self._raw if trace.labels])
            order = np.argsort(values)
            self._sorted[reading] = values[order], np.searchsorted(self._ends, order, "right")
        return self._sorted[reading][0]

    def is_unmoved(self, name: str, old: Threshold, last: float, value: float) -> bool:
        """Whether the traces are judged alike with the boundary at this value, given that they were at the last."""
        self._clock.check()
        return all(
            self._fits(self._relabelled(index, name, old, value)) == self._fits(self._traces[index])
            for index in self._crossed(old.reading, last, value)
        )

    def move(self, name: str, old: Threshold, new: Threshold) -> None:
        for index in self._crossed(old.reading, boundary(old), boundary(new)):
            self._traces[index] = self._relabelled(index, name, old, boundary(new))

    def _fits(self, trace: Trace) -> bool:
        return self._judge.mismatch(trace) is None

    def _crossed(self, reading: str, one: float, other: float) -> list[int]:
        low, high = np.searchsorted(self.values(reading), sorted((one, other)), "right")
        return sorted(set(self._sorted[reading][1][low:high].tolist()))

    def _relabelled(self, index: int, name: str, old: Threshold, value: float) -> Trace:
        readings, labels = np.asarray(self._raw[index].numbers[old.reading]), list(self._traces[index].labels)
        for step in np.flatnonzero((readings > value) != (readings > boundary(old))).tolist():
            labels[step] ^= {name}
        return self._traces[index].with_labels(labels)
