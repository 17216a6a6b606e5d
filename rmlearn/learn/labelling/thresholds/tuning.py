"""Moving a sketch's cuts, one at a time, to where its loss is least."""

from __future__ import annotations

import numpy as np

from rmlearn.learn.labelling.thresholds.scoring import TINY, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Cut, Sketch, with_cut

_PLACES_AT_ONCE = 32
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
    """Near and far first, and then ever closer around the best. Of equally good places it takes the middle one."""
    values = scorer.steps.distinct(cut.feature)
    here, last = int(np.searchsorted(values, cut.value, "right")) - 1, max(len(values) - 2, 0)
    offsets = ((last + 1) ** np.linspace(0, 1, _PLACES_AT_ONCE // 2 - 1)).round().astype(int)
    places = np.unique(np.concatenate([here - offsets, [here], here + offsets]).clip(0, last))
    while True:
        losses = scorer.losses_at(sketch, cut, values[places])
        ties = np.flatnonzero(losses < losses.min() + TINY)
        best = ties[len(ties) // 2]
        low, high = places[max(best - 1, 0)], places[min(best + 1, len(places) - 1)]
        if len(ties) > 2 or high - low <= 2:
            return float(losses[best]), Cut(cut.feature, float(values[places[best]]))
        places = np.union1d(np.linspace(low, high, _PLACES_AT_ONCE - 1).astype(int), places[[best]])
