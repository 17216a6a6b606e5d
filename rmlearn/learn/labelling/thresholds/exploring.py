"""Descents from many starts. Two explorers take turns, so that one that has gone astray holds up nothing.

One makes any move, and then keeps shaking the best sketch. The other keeps starting afresh, with some readings barred.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import count

from rmlearn.learn.labelling.thresholds.descent import Descent
from rmlearn.learn.labelling.thresholds.moves import ALL, CHAINS, fewer_parts, neighbours
from rmlearn.learn.labelling.thresholds.scoring import TINY, Options, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Sketch

_KNOCKS, _DETOURS = (1, 2, 3, 5), (1, 2)
"""How many parts a shake may knock out, and by how many steps other than the best it may grow back."""
_LEAPS = 2
"""Before each shake. Most lead straight back, and then cost little."""


class Exploration:
    def __init__(self, scorer: Scorer, guesses: Options, start: Sketch, rng: random.Random) -> None:
        self._scorer, self._guesses, self._random = scorer, guesses, rng
        self.best, self.descent = start, Descent(scorer, guesses)
        self.fruitless_work, self.fruitless_descents = 0, 0
        """Since the best sketch was found."""
        self._work = {self._shaking(): 0, self._restarting(): 0}

    def step(self) -> None:
        """By the explorer that has done less work."""
        explorer, budget = min(self._work, key=self._work.__getitem__), self._scorer.budget
        before, sketch = budget.spent, next(explorer)
        self._work[explorer] += budget.spent - before + 1
        self.fruitless_work += budget.spent - before
        if self._scorer.score(sketch) < self._scorer.score(self.best) - TINY:
            self.best, self.fruitless_work, self.fruitless_descents = sketch, 0, 0

    def _shaking(self) -> Iterator[Sketch]:
        rng, sketch = self._random, self.best
        while True:
            yield from self.descent.path(sketch)
            self.fruitless_descents += 1
            yield (sketch := self.best)
            for _ in range(_LEAPS if self._scorer.loss(sketch) > TINY else 0):
                yield from self.descent.path(self.descent.leap(self.best, rng))
            for _ in range(rng.choice(_KNOCKS)):
                sketch = rng.choice(neighbours(sketch, [fewer_parts]) or [sketch])
            for _ in range(rng.choice(_DETOURS)):
                sketch = rng.choice(self.descent.children(sketch) or [sketch])

    def _restarting(self) -> Iterator[Sketch]:
        """Anything that tells the time predicts the end fairly well, and so hides the stages that take that time."""
        barred = clocks = self._scorer.steps.clocks()
        for restart in count():
            sketch: Sketch = ()
            for sketch in Descent(self._scorer, self._guesses, ALL if restart % 2 else CHAINS, barred).path(()):
                yield sketch
            yield from self.descent.path(sketch)
            self.fruitless_descents += 1
            if restart:
                suspects = clocks | {cut.feature for cut in self._scorer.reading_cuts(self.best)}
                barred = {feature for feature in sorted(suspects) if self._random.getrandbits(1)}
