"""Going downhill from a sketch, by the best of all its neighbours each time."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

import numpy as np

from rmlearn.learn.labelling.thresholds.guesses import both_ways
from rmlearn.learn.labelling.thresholds.moves import (
    ALL,
    Moves,
    fewer_parts,
    more_stages,
    neighbours,
    other_guards,
    with_partner,
)
from rmlearn.learn.labelling.thresholds.scoring import TINY, Options, Scorer
from rmlearn.learn.labelling.thresholds.sketches import BLANK, Cut, Literal, Sketch, cuts_of, filled, shape_of
from rmlearn.learn.labelling.thresholds.tuning import tuned

_GUARDS_FOR_A_BLANK = 2
_NEIGHBOURS_TO_TUNE = 5
"""A rough cut hides much of what a neighbour is worth, but tuning costs as much as trying hundreds of guards."""
_FIRST_LITERALS, _HARM = 8, 2.0
"""For a leap. The harm is in nats, and well below that of one misjudged step."""


class Descent:
    """It makes no new cut on the features that are `barred`."""

    def __init__(self, scorer: Scorer, guesses: Options, moves: Moves = ALL, barred: Collection[int] = ()) -> None:
        self.scorer, self._guesses, self._moves = scorer, guesses, moves
        self._prices = [
            math.inf if when and when[0].cut.feature in barred else scorer.price_of(when) for when in guesses.whens
        ]
        self.children = cache(self._children)

    def path(self, sketch: Sketch) -> Iterator[Sketch]:
        """Each sketch on the way down."""
        score = self.scorer.score
        yield (sketch := polished(sketch, self.scorer))
        while (children := self.children(sketch)) and score(children[0]) < score(sketch) - TINY:
            yield (sketch := children[0])

    def bottom(self, sketch: Sketch) -> Sketch:
        return list(self.path(sketch))[-1]

    def leap(self, sketch: Sketch, rng: random.Random) -> Sketch:
        """With a new stage of two literals, of which neither need help alone, as when an agent has to visit a corner.

        The first is as tight as it can be without doing harm.
        """
        scorer, blank = self.scorer, rng.choice(neighbours(sketch, [more_stages]))
        is_harmless = scorer.losses_with(blank, self._guesses.chunks) < scorer.loss(sketch) + _HARM
        singles = [when[0] for when in compress(self._guesses.whens, is_harmless) if len(when) == 1]
        singles.sort(key=lambda each: each.cut.value if each.above else -each.cut.value)
        tightest = list({(each.cut.feature, each.above): each for each in singles}.values())
        firsts = rng.sample(tightest, min(len(tightest), _FIRST_LITERALS))
        blanks = (filled(blank, (first, Literal(BLANK, True))) for first in firsts)
        return min(self._best_fillings(sketch, blanks), key=scorer.loss, default=sketch)

    def _children(self, sketch: Sketch) -> Sequence[Sketch]:
        """The most promising neighbours, no two of one shape, polished and best first."""
        score, growing = self.scorer.score, self._moves.growing if self.scorer.loss(sketch) > TINY else ()
        near = neighbours(sketch, self._moves.reshaping)
        near += self._best_fillings(sketch, neighbours(sketch, (other_guards, self._looser_guards, *growing)))
        by_shape: dict[Sketch, Sketch] = {}
        for each in sorted(near, key=score):
            if (shape := shape_of(each)) != shape_of(sketch) or score(each) < score(sketch) - TINY:
                by_shape.setdefault(shape, each)
            if len(by_shape) == _NEIGHBOURS_TO_TUNE:
                break
        return sorted((polished(each, self.scorer) for each in by_shape.values()), key=score)

    def _looser_guards(self, sketch: Sketch) -> Iterator[Sketch]:
        """A cut that stands in for a conjunction is too tight, so the missing literal helps only once it gives way."""
        for cut in self.scorer.reading_cuts(sketch):
            values = self.scorer.steps.distinct(cut.feature)
            below = np.searchsorted(values, cut.value, "right") / len(values)
            # Two literals that hold equally often each hold on the square root of their conjunction's share.
            for above, share in ((True, 1 - (1 - below) ** 0.5), (False, below**0.5)):
                looser = Cut(cut.feature, float(values[int(share * (len(values) - 1))]))
                yield from with_partner(sketch, Literal(cut, above), Literal(looser, above))

    def _best_fillings(self, sketch: Sketch, blanks: Iterable[Sketch]) -> Iterator[Sketch]:
        """The sketch's own guards are among the options, since its cuts are exact and paid for."""
        scorer, cuts = self.scorer, cuts_of(sketch)
        own = scorer.options(list(dict.fromkeys([(), *both_ways(cuts), *(line.when for line in sketch)])))
        whens, chunks = [*self._guesses.whens, *own.whens], [*self._guesses.chunks, *own.chunks]
        prices = np.array(self._prices + [scorer.price_of(when, cuts) for when in own.whens])
        for blank in blanks:
            for index in np.argsort(scorer.losses_with(blank, chunks) + prices, kind="stable")[:_GUARDS_FOR_A_BLANK]:
                yield filled(blank, whens[index])


def polished(sketch: Sketch, scorer: Scorer) -> Sketch:
    """Tuned, and without the parts that do not pay their price."""
    while True:
        sketch = tuned(sketch, scorer)
        simpler = min(neighbours(sketch, [fewer_parts]), key=scorer.score, default=sketch)
        if scorer.score(simpler) > scorer.score(sketch) - TINY:
            return sketch
        sketch = simpler
