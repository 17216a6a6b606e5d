"""What the detectors gave on one task's traces, as arrays."""

from __future__ import annotations

import random
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import ENDING, GOES_ON, Array
from rmlearn.model.errors import InputError
from rmlearn.model.steps import Label
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

MOST_PROPOSITIONS = 200
MOST_STEPS = 20_000
"""In one trace. The backward pass keeps every register of every lane for each step."""
_TRACES_SEARCHED, _STEPS_SEARCHED, _CELLS_SEARCHED = 2000, 250_000, 3_000_000
"""A cell is a proposition on a step. More would slow the search and seldom change it. All traces are verified."""


class Detections(NamedTuple):
    seen: Array
    """By step and column: 0 or 1, or else probabilities. The traces follow one another."""
    bits: list[int]
    """For each column, its proposition's bit in a rule."""
    bounds: Array
    """Where each trace starts, and where the last one ends."""
    endings: Array
    may_end_early: Array
    """For each trace, whether its ending may have come before its last step."""
    are_probabilities: bool
    misses: float = 0
    """A first guess at the rate: the share of goals and dead ends that came with no detection."""

    def of(self, columns: list[int]) -> Detections:
        return self._replace(seen=self.seen[:, columns], bits=[self.bits[column] for column in columns])

    def as_labels(self) -> Detections:
        """A detector fires where its probability is in the upper half of its range, however low that is."""
        fired = self.seen > (self.seen.min(0) + self.seen.max(0)) / 2
        return _with_misses(self._replace(seen=fired.astype(np.float32), are_probabilities=False))

    def within(self, steps: int) -> Detections:
        """The first traces, up to the one that reaches so many steps. Their order is random."""
        count = min(int(np.searchsorted(self.bounds, steps)), len(self.endings))
        first = self._replace(seen=self.seen[: self.bounds[count]], bounds=self.bounds[: count + 1])
        return first._replace(endings=self.endings[:count], may_end_early=self.may_end_early[:count])


def propositions_of(traces: Sequence[Trace]) -> set[str]:
    return set[str]().union(
        *{label for trace in traces for label in trace.labels}, *(trace.numbers for trace in traces)
    )


def check_limits(task: str, traces: Sequence[Trace]) -> None:
    limit = "With --probabilities or --label-noise, the limit is"
    if (count := len(propositions_of(traces))) > MOST_PROPOSITIONS:
        raise InputError(f"{task!r} has {count} propositions. {limit} {MOST_PROPOSITIONS}: --ignore leaves some out")
    for trace in traces:
        if len(trace.labels) > MOST_STEPS:
            raise InputError(f"{trace.origin}: the trace has {len(trace.labels)} steps. {limit} {MOST_STEPS}")


def detections_of(
    traces: Sequence[Trace],
    names: Sequence[str],
    are_probabilities: bool,
    step_of_the_ending: Callable[[Trace], int | None],
    rng: random.Random,
) -> Detections:
    """Of a sample of the traces, each up to its ending if the step of that is known."""
    shuffled = [trace for trace in rng.sample(in_own_order(traces), len(traces)) if trace.labels][:_TRACES_SEARCHED]
    ends = list(map(step_of_the_ending, shuffled))
    bounds = [0, *accumulate(len(trace.labels[:end]) for trace, end in zip(shuffled, ends, strict=True))]
    count = min(bisect_left(bounds, min(_STEPS_SEARCHED, _CELLS_SEARCHED / len(names))), len(shuffled))
    chosen = list(zip(shuffled[:count], ends, strict=False))
    number: dict[Label, int] = {}
    steps = [number.setdefault(label, len(number)) for trace, end in chosen for label in trace.labels[:end]]
    seen = np.array([[name in label for name in names] for label in number], np.float32)[steps]
    column = {name: index for index, name in enumerate(names)}
    for place, (trace, end) in enumerate(chosen):
        for name, probabilities in trace.numbers.items():
            seen[bounds[place] : bounds[place + 1], column[name]] = probabilities[:end]
    endings = np.array([ENDING[trace.outcome] for trace, _ in chosen])
    bits, early = [1 << index for index in range(len(names))], np.array([end is None for _, end in chosen])
    return _with_misses(Detections(seen, bits, np.array(bounds[: count + 1]), endings, early, are_probabilities))


def _with_misses(detections: Detections) -> Detections:
    last = detections.seen[detections.bounds[1:] - 1][(detections.endings != GOES_ON) & ~detections.may_end_early]
    return detections._replace(misses=min((int((last.max(1) <= 0.5).sum()) + 0.5) / (len(last) + 5), 0.4))
