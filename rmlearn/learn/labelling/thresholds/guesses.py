"""The guards that are tried in a blank. One of them is near enough to any cut for tuning to find it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from rmlearn.learn.labelling.thresholds.sketches import Cut, Literal, When
from rmlearn.learn.labelling.thresholds.steps import Steps

_SHARES = (0, 0.001, 0.004, 0.012, 0.03, 0.06, 0.11, 0.18, 0.27, 0.38, 0.5)
"""Of the steps, beyond the cuts on each side. Events are rare, so the tails get most of the cuts."""
_BANDS = 10
"""Neither end of a narrow band helps much alone, so bands of one and two of so many equal parts are tried whole."""


def first_guesses(steps: Steps) -> Iterator[When]:
    yield ()
    yield from both_ways(Cut(feature, 0) for feature in range(steps.readings, steps.features))
    for feature in range(steps.readings):
        yield from _on_a_reading(steps, feature)


def both_ways(cuts: Iterable[Cut]) -> list[When]:
    return [(Literal(cut, above),) for cut in cuts for above in (True, False)]


def _on_a_reading(steps: Steps, feature: int) -> Iterator[When]:
    values = np.sort(steps.values(feature))
    below_the_top = np.searchsorted(values, values[-1]) - 1

    def cuts(shares: Iterable[float]) -> list[Cut]:
        places = np.minimum([int(share * len(values)) for share in shares], below_the_top)
        return [Cut(feature, value) for value in np.unique(values[places]).tolist()]

    if below_the_top >= 0:
        yield from both_ways(cuts((*_SHARES, *(1 - share for share in _SHARES))))
        edges = cuts(part / _BANDS for part in range(1, _BANDS))
        for low, high in (*pairwise(edges), *zip(edges, edges[2:], strict=False)):
            yield Literal(low, True), Literal(high, False)
