"""What the detectors gave on one task's traces, as arrays."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.model.errors import InputError
from rmlearn.model.steps import Label
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Outcome, Trace

Array = NDArray[Any]

GOAL, DEAD_END, GOES_ON = range(3)
_ENDING = {Outcome.GOAL: GOAL, Outcome.DEAD_END: DEAD_END, Outcome.INCOMPLETE: GOES_ON}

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
    are_probabilities: bool
    misses: float
    """A first guess at the rate: the share of goals and dead ends that came with no detection."""

    def of(self, columns: list[int]) -> Detections:
        return self._replace(seen=self.seen[:, columns], bits=[self.bits[column] for column in columns])

    def as_labels(self) -> Detections:
        """A detector fires where its probability is in the upper half of its range, however low that is."""
        fired = self.seen > (self.seen.min(0) + self.seen.max(0)) / 2
        silent = ~fired[self.bounds[1:] - 1][self.endings != GOES_ON].any(1)
        return self._replace(seen=fired.astype(np.float32), are_probabilities=False, misses=_first_misses(silent))

    def within(self, steps: int) -> Detections:
        """The first traces, up to the one that reaches so many steps. Their order is random."""
        count = min(int(np.searchsorted(self.bounds, steps)), len(self.endings))
        return self._replace(
            seen=self.seen[: self.bounds[count]], bounds=self.bounds[: count + 1], endings=self.endings[:count]
        )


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
    traces: Sequence[Trace], names: Sequence[str], are_probabilities: bool, rng: random.Random
) -> Detections:
    shuffled = [trace for trace in rng.sample(in_own_order(traces), len(traces)) if trace.labels][:_TRACES_SEARCHED]
    bounds = [0, *accumulate(len(trace.labels) for trace in shuffled)]
    most_steps = min(_STEPS_SEARCHED, _CELLS_SEARCHED / len(names))
    chosen = [trace for trace, start in zip(shuffled, bounds, strict=False) if start < most_steps]
    number: dict[Label, int] = {}
    steps = [number.setdefault(label, len(number)) for trace in chosen for label in trace.labels]
    seen = np.array([[name in label for name in names] for label in number], np.float32)[steps]
    column = {name: index for index, name in enumerate(names)}
    for trace, start in zip(chosen, bounds, strict=False):
        for name, probabilities in trace.numbers.items():
            seen[start : start + len(trace.labels), column[name]] = probabilities
    endings = np.array([_ENDING[trace.outcome] for trace in chosen])
    bits = [1 << index for index in range(len(names))]
    silent = [not trace.labels[-1] for trace in chosen if trace.outcome is not Outcome.INCOMPLETE]
    misses = _first_misses(np.array(silent))
    return Detections(seen, bits, np.array(bounds[: len(chosen) + 1]), endings, are_probabilities, misses)


def _first_misses(is_silent: Array) -> float:
    return min((int(is_silent.sum()) + 0.5) / (len(is_silent) + 5), 0.4)
