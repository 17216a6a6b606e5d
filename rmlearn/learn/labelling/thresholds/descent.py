"""Going downhill from a sketch, by the best of all its neighbours each time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np

from rmlearn.learn.labelling.thresholds import moves
from rmlearn.learn.labelling.thresholds.guesses import both_ways
from rmlearn.learn.labelling.thresholds.scoring import TINY, Options, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Sketch, cuts_of, filled, shape_of
from rmlearn.learn.labelling.thresholds.tuning import tuned

_GUARDS_FOR_A_BLANK = 2
_NEIGHBOURS_TO_TUNE = 5
"""A rough cut hides much of what a neighbour is worth, but tuning costs as much as trying hundreds of guards."""


class Descent:
    def __init__(self, scorer: Scorer, guesses: Options) -> None:
        self.scorer, self._guesses = scorer, guesses
        self._prices = [scorer.price_of(when) for when in guesses.whens]
        self.children = cache(self._children)

    def bottom(self, sketch: Sketch) -> Iterator[Sketch]:
        """Each sketch on the way down."""
        score = self.scorer.score
        yield (sketch := self._polished(sketch))
        while (children := self.children(sketch)) and score(children[0]) < score(sketch) - TINY:
            yield (sketch := children[0])

    def _children(self, sketch: Sketch) -> Sequence[Sketch]:
        """The most promising neighbours, no two of one shape, polished and best first."""
        score, blanks = self.scorer.score, moves.with_other_guards(sketch)
        if self.scorer.loss(sketch) > TINY:
            blanks = chain(blanks, moves.with_more_rules(sketch), moves.with_more_states(sketch))
        near = chain(self._best_fillings(sketch, blanks), moves.rewired(sketch), moves.simplified(sketch))
        by_shape: dict[Sketch, Sketch] = {}
        for each in sorted(dict.fromkeys(near), key=score):
            if (shape := shape_of(each)) != shape_of(sketch) or score(each) < score(sketch) - TINY:
                by_shape.setdefault(shape, each)
            if len(by_shape) == _NEIGHBOURS_TO_TUNE:
                break
        return sorted(map(self._polished, by_shape.values()), key=score)

    def _best_fillings(self, sketch: Sketch, blanks: Iterable[Sketch]) -> Iterator[Sketch]:
        """The sketch's own guards are among the options, since its cuts are exact and paid for."""
        scorer, cuts = self.scorer, cuts_of(sketch)
        own = scorer.options(list(dict.fromkeys([(), *both_ways(cuts), *(line.when for line in sketch)])))
        whens, chunks = [*self._guesses.whens, *own.whens], [*self._guesses.chunks, *own.chunks]
        prices = np.array(self._prices + [scorer.price_of(when, cuts) for when in own.whens])
        for blank in dict.fromkeys(blanks):
            for index in np.argsort(scorer.losses_with(blank, chunks) + prices, kind="stable")[:_GUARDS_FOR_A_BLANK]:
                yield filled(blank, whens[index])

    def _polished(self, sketch: Sketch) -> Sketch:
        """Tuned, and without what does not pay its price."""
        score = self.scorer.score
        while True:
            sketch = tuned(sketch, self.scorer)
            simpler = min(moves.simplified(sketch), key=score, default=sketch)
            if score(simpler) > score(sketch) - TINY:
                return sketch
            sketch = simpler
