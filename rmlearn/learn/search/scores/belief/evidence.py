"""One task's denoised traces, in batches that the kernel runs side by side."""

from __future__ import annotations

import heapq
from copy import copy
from itertools import compress
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import GOAL, GOES_ON, OUTCOMES, Array
from rmlearn.learn.data.detections import Detections

LANES = 32
"""Fewer leave vector units idle. More are hard to fill evenly with one batch's traces."""
_TRACES_PER_BATCH = 100
"""Most changes to a machine do harm that shows on so few."""
_SHARE_OF_A_USUAL_LABEL = 0.003
"""Of the steps."""
_FEW_ONSETS = 0.75
"""Of the steps on which a proposition holds."""
_ENDING_ODDS = 1.5
"""A soft ending is tried on a proposition only if endings come with it so much more often than with any step."""


class Batch(NamedTuple):
    """In each lane, traces follow one another."""

    seen: Array
    """By step, column, kind and lane. The kinds are whether a proposition is true, and whether it also begins.

    The last column but one is always 1. The last is 1 on the steps before which a trace has not ended.
    """
    ends: Array
    """Each trace's last step, lane and ending, in order of time."""
    baseline: Array
    """The probability of each trace's outcome, if every step had the same chance of each ending."""


class Evidence:
    """Each proposition's probabilities are stretched to run from 0 to 1, so that a search can calibrate them."""

    def __init__(self, truth: Array, detections: Detections) -> None:
        self.propositions = truth.shape[1]
        self._bounds, self._endings, self._lengths = detections.bounds, detections.endings, np.diff(detections.bounds)
        self._may_end_early = detections.may_end_early
        self.frequencies, self.onsets = truth.mean(0, float).T
        self.lasting = _mask(self.onsets < _FEW_ONSETS * self.frequencies)
        """A bit for each proposition that tends to hold for several steps."""
        rows, counts = np.unique(np.packbits(truth[:, :, 0] > 0.5, 1, "little"), axis=0, return_counts=True)
        likely = [int.from_bytes(row.tobytes(), "little") for row in rows]
        self.labels = [*{0, *detections.bits, *likely}]
        """As bits: those that were probably true on some step, and each proposition alone."""
        self.usual_labels = [*{0, *detections.bits, *compress(likely, counts >= _SHARE_OF_A_USUAL_LABEL * len(truth))}]
        """Without those that a few false alarms may have made up."""
        least, most = truth[:, :, 0].min(0), truth[:, :, 0].max(0)
        self.ranges = np.stack([least, most], 1)
        """For each proposition, the probabilities that 0 and 1 stand for."""
        self.table = np.stack([(truth[:, :, 0] - least) / (most - least + 1e-12), truth[:, :, 1]], 2)
        last, totals = self.table[self._bounds[1:] - 1, :, 0], self.table[:, :, 0].sum(0, float) + 1
        last[self._may_end_early] = np.maximum.reduceat(self.table[:, :, 0], self._bounds[:-1])[self._may_end_early]
        self.hazards = np.array([last[self._endings == ending].sum(0) / totals for ending in range(OUTCOMES)])
        """For each ending, the share of each proposition's detections that come with one, or may do."""
        # An ending that may have come early is taken to have come half way.
        steps = len(truth) - (self._lengths - 1) @ self._may_end_early / 2
        chances = np.bincount(self._endings, minlength=OUTCOMES) / steps
        going_on = chances[GOES_ON] = max(1 - chances[GOAL:].sum(), 0)
        self.likely_endings = [
            _mask(own > _ENDING_ODDS * chance) for own, chance in zip(self.hazards, chances, strict=True)
        ]
        """For each ending, the propositions that often come with one."""
        by_then = (1 - going_on**self._lengths) / max(1 - going_on, 1e-12)
        self._baseline = chances[self._endings] * np.where(
            self._may_end_early, by_then, going_on ** (self._lengths - 1)
        )
        # Dealing them out in this order gives each batch its share of each outcome and length.
        self._deal(np.lexsort((self._lengths, self._endings)))

    def halves(self) -> tuple[Evidence, Evidence]:
        """Alike in their outcomes and lengths. It takes at least two traces."""
        one, other = copy(self), copy(self)
        one._deal(self._order[::2])
        other._deal(self._order[1::2])
        return one, other

    def _deal(self, order: Array) -> None:
        self._order, self.traces, self.goals = order, len(order), int((self._endings[order] == GOAL).sum())
        count = max(1, round(self.traces / _TRACES_PER_BATCH))
        self.batches = [self._batch(order[first::count].tolist()) for first in range(count)]

    def _batch(self, traces: list[int]) -> Batch:
        lanes, places = [(0, lane) for lane in range(LANES)], []
        for trace in sorted(traces, key=lambda trace: -self._lengths[trace]):
            end, lane = lanes[0][0] + self._lengths[trace], lanes[0][1]
            heapq.heapreplace(lanes, (end, lane))
            places.append((end, lane, trace))
        places.sort()
        seen = np.zeros((places[-1][0], self.propositions + 2, 2, LANES), np.float32)
        seen[:, -2:, 0] = 1
        for end, lane, trace in places:
            start = end - self._lengths[trace]
            seen[start:end, :-2, :, lane] = self.table[self._bounds[trace] : self._bounds[trace + 1]]
            seen[start + 1 : end, -1, 0, lane] = not self._may_end_early[trace]
        ends = np.array([(end - 1, lane, self._endings[trace]) for end, lane, trace in places], np.int64)
        return Batch(seen, ends, self._baseline[[trace for *_, trace in places]])


def _mask(holds: Array) -> int:
    return sum(1 << int(column) for column in np.flatnonzero(holds))
