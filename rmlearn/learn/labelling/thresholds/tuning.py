"""Moving a sketch's cuts, one at a time, to where its loss is least."""

from __future__ import annotations

import numpy as np

from rmlearn.learn.labelling.thresholds.scoring import TINY, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Cut, Sketch, with_cut

_HALF_OF_THE_PLACES = np.linspace(0, 1, 15)
"""On each side of a place. With it they fill 31 of 32 lanes in the processor's vectors."""
_GAIN_THAT_SHIFTS_OTHERS = 1.0
"""In nats. After a smaller one, the cuts that were tuned before are seldom worth another look."""


def tuned(sketch: Sketch, scorer: Scorer) -> Sketch:
    waiting = scorer.reading_cuts(sketch)
    while waiting and (loss := scorer.loss(sketch)) > TINY:
        least, moved = _best_place(sketch, cut := waiting.pop(), scorer)
        if least < loss - TINY:
            sketch = with_cut(sketch, cut, moved)
        if least < loss - _GAIN_THAT_SHIFTS_OTHERS:
            waiting[:0] = [each for each in scorer.reading_cuts(sketch) if each not in (moved, *waiting)]
    return sketch


def _best_place(sketch: Sketch, cut: Cut, scorer: Scorer) -> tuple[float, Cut]:
    """Near and far first, and then ever closer on either side of the best places. Of those it takes the middle one."""
    values = scorer.steps.distinct(cut.feature)
    here, last = int(np.searchsorted(values, cut.value, "right")) - 1, max(len(values) - 2, 0)
    offsets = ((last + 1) ** _HALF_OF_THE_PLACES).round().astype(int)
    places = np.unique(np.concatenate([here - offsets, [here], here + offsets]).clip(0, last))
    while True:
        losses = scorer.losses_at(sketch, cut, values[places])
        first = end = int(np.argmax(losses < losses.min() + TINY))
        while end + 1 < len(places) and losses[end + 1] < losses[first] + TINY:
            end += 1
        best = places[(first + end) // 2]
        sides = [(places[max(first - 1, 0)], places[first]), (places[end], places[min(end + 1, len(places) - 1)])]
        if all(high - low <= 1 for low, high in sides):
            return float(losses[first]), Cut(cut.feature, float(values[best]))
        closer = [low + (high - low) * _HALF_OF_THE_PLACES for low, high in sides]
        places = np.unique(np.concatenate([*closer, [best]]).astype(int))
