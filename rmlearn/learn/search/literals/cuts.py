"""Cuts on numeric readings. One that is slightly off contradicts the traces, so each is tuned with the rest frozen."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.lanes import Lanes, columns
from rmlearn.learn.search.literals.defined import Defined
from rmlearn.learn.search.vocabulary import Guard, either_way
from rmlearn.model.definitions.thresholds import Threshold

SHARES_BEYOND_A_CUT = 0, 0.001, 0.004, 0.012, 0.03, 0.06, 0.11, 0.18, 0.27, 0.38, 0.5
"""Of the steps, for the cuts that are offered on each side. Events are rare, so the tails get most of them."""
BANDS = 10
"""Neither end of a narrow band helps much alone, so bands of one and two of so many equal parts are offered whole."""
PRICE_OF_A_CUT = 3.0
"""In nats. It also pays for naming its reading."""
AGREEMENT_OF_A_CLOCK = 0.75
"""The share of steps on which a reading's upper half goes with the later half. Chance gives a half."""

_PLACES_ON_EACH_SIDE = np.linspace(0, 1, 16)
"""As powers of the number of readings. They fill the processor's vectors."""
_READINGS_TO_REMEMBER = 12
_WORK_PER_ROW = 0.15


class Cut(NamedTuple):
    """It holds where the reading is above the value."""

    reading: str
    value: float


class Cuts(Defined):
    def __init__(self, lanes: Lanes, known: Sequence[Cut], budget: Budget) -> None:
        super().__init__(lanes, known, budget)
        self._readings = sorted(lanes.episodes[0].numbers)
        self._column = lru_cache(_READINGS_TO_REMEMBER)(lambda reading: lanes.laid_out(self._values(reading)))
        self.distinct = lru_cache(_READINGS_TO_REMEMBER)(lambda reading: np.unique(self._values(reading)))

    def offers(self, reach: int) -> Sequence[Guard]:
        if reach:
            return []
        known = either_way(cut for cut in self.known if cut.reading in self._readings)
        return known + [guard for reading in self._readings for guard in self._offers_on(reading)]

    def truths(self, features: Sequence[Cut]) -> Array:
        self.budget.charge(int(_WORK_PER_ROW * self.lanes.rows * len(features)))
        alike = groupby(features, lambda cut: cut.reading)
        return np.hstack([columns(self._column(name) > np.array([cut[1:] for cut in cuts])) for name, cuts in alike])

    def price(self, feature: Cut, beside: Collection[Cut] = ()) -> float:
        return PRICE_OF_A_CUT + math.log(len(self._readings))

    def relatives(self, feature: Cut) -> Sequence[Cut]:
        """Near and far on either side, the nearest first."""
        values = self.distinct(feature.reading)
        here, last = int(np.searchsorted(values, feature.value, "right")) - 1, max(len(values) - 2, 0)
        offsets = ((last + 1) ** _PLACES_ON_EACH_SIDE).round().astype(int)
        places = (here + np.outer(offsets, [-1, 1])).clip(0, last).ravel()
        return [Cut(feature.reading, value) for value in dict.fromkeys(values[places].tolist())]

    def family(self, feature: Cut) -> str:
        return feature.reading

    def decoys(self) -> Sequence[str]:
        """What tells the time predicts the end fairly well, and so hides the stages that take that time."""
        time = np.concatenate([np.arange(steps) for steps in self.lanes.lengths])
        is_late, columns = time > np.median(time), zip(self._readings, map(self._values, self._readings), strict=True)
        agreements = {reading: np.mean((values > np.median(values)) == is_late) for reading, values in columns}
        return [reading for reading, share in agreements.items() if max(share, 1 - share) > AGREEMENT_OF_A_CLOCK]

    def definition(self, feature: Cut) -> Threshold:
        values = self.distinct(feature.reading)
        below, above = values[values <= feature.value], values[values > feature.value]
        gap = float(below.max(initial=values[0] - 1)), float(above.min(initial=values[-1] + 1))
        return Threshold.in_gap(feature.reading, True, *gap)

    def _values(self, reading: str) -> Array:
        return np.concatenate([episode.numbers[reading] for episode in self.lanes.episodes])

    def _offers_on(self, reading: str) -> Iterator[Guard]:
        values = np.sort(self._values(reading))
        below_the_top = np.searchsorted(values, values[-1]) - 1

        def cuts(shares: Iterable[float]) -> list[Cut]:
            places = np.minimum([int(share * len(values)) for share in shares], below_the_top)
            return [Cut(reading, value) for value in np.unique(values[places]).tolist()]

        if below_the_top >= 0:
            yield from either_way(cuts((*SHARES_BEYOND_A_CUT, *(1 - share for share in SHARES_BEYOND_A_CUT))))
            edges = cuts(part / BANDS for part in range(1, BANDS))
            for low, high in (*pairwise(edges), *zip(edges, edges[2:], strict=False)):
                yield (low, True), (high, False)
