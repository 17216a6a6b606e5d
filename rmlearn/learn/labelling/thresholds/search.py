"""The search for one task's sketch: descents from shaken sketches, on a part of the traces that grows as needed."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import accumulate

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.labelling.thresholds import moves
from rmlearn.learn.labelling.thresholds.descent import Descent
from rmlearn.learn.labelling.thresholds.guesses import both_ways, first_guesses
from rmlearn.learn.labelling.thresholds.scoring import TINY, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Cut, Sketch
from rmlearn.learn.labelling.thresholds.steps import Steps
from rmlearn.learn.labelling.thresholds.tuning import tuned

_ENOUGH_TRACES, _ENOUGH_STEPS, _TOO_MANY_STEPS = 384, 40_000, 500_000
"""The search starts on that many of each, which show all but the rarest rules, unless they are very long."""
_COUNTEREXAMPLES_AT_ONCE = 64
_PATIENCE, _PATIENCE_WITH_A_FIT = 8 * SECOND, 0.15 * SECOND
"""For descents that find nothing better."""
_MOST_FRUITLESS_DESCENTS = 40
"""On a few traces they cost next to no work, and soon repeat each other."""
_THRIFTS = 0.3, 0.1, 0.02
"""What is left unfitted at the full prices is too rare to pay for its rule, but the machine must fit it even so."""
_MOST_RARE_TRACES = 8
"""With real numbers, enough cuts fit anything. So more misjudged traces than this are not patched up."""


class Search:
    """`best` is the sketch so far, also after the time has run out."""

    def __init__(self, everything: Steps, sample: Sample, known: Sequence[Cut], budget: Budget, seed: int) -> None:
        self._sample, self._known, self._budget, self._random = sample, known, budget, random.Random(seed)
        self.judge = Scorer(everything, budget, counts_errors=True)
        self._max_wrong_traces = sample.max_wrong_traces - sample.already_set_aside
        self.best: Sketch = ()

    def run(self) -> None:
        everything = self.judge.steps
        order = self._random.sample(range(len(everything.episodes)), len(everything.episodes))
        totals = accumulate((len(everything.episodes[index].word.letters) for index in order), initial=0)
        chosen = [
            index
            for count, (index, steps) in enumerate(zip(order, totals, strict=False))
            if (count < _ENOUGH_TRACES or steps < _ENOUGH_STEPS) and steps < _TOO_MANY_STEPS
        ]
        while 2 * len(chosen) < len(order):
            self._search(Steps([everything.episodes[i] for i in chosen], self._sample, everything.fixed_horizon))
            unfitted = len(set(chosen).intersection(self.judge.misjudged(self.best).tolist()))
            self.best = tuned(self.best, self.judge if self._max_wrong_traces else Scorer(everything, self._budget))
            new = sorted(set(self.judge.misjudged(self.best).tolist()).difference(chosen))
            if self.fits or not new or unfitted > self._max_wrong_traces:
                return
            chosen += self._random.sample(new, min(len(new), _COUNTEREXAMPLES_AT_ONCE))
        self._search(everything)

    @property
    def fits(self) -> bool:
        return len(self.judge.misjudged(self.best)) <= self._max_wrong_traces

    def _search(self, steps: Steps) -> None:
        allowed = self._max_wrong_traces * len(steps.episodes) // len(self.judge.steps.episodes)
        scorer = Scorer(steps, self._budget)
        guesses = scorer.options([*both_ways(self._known), *first_guesses(steps)])
        self._explore(Descent(scorer, guesses), allowed)
        if self._max_wrong_traces:
            # Entropy also pays for rules that merely make a wrong outcome less surprising.
            *_, self.best = Descent(Scorer(steps, self._budget, counts_errors=True), guesses).bottom(self.best)
        sketch = self.best
        for thrift in _THRIFTS:
            if allowed < len(scorer.misjudged(sketch)) <= allowed + _MOST_RARE_TRACES:
                *_, sketch = Descent(Scorer(steps, self._budget, thrift), guesses).bottom(sketch)
                self.best = sketch if len(scorer.misjudged(sketch)) <= allowed else self.best

    def _explore(self, descent: Descent, allowed: int) -> None:
        scorer, sketch, fruitless, last_gain = descent.scorer, self.best, 0, self._budget.spent
        while True:
            for each in descent.bottom(sketch):
                if scorer.score(each) < scorer.score(self.best) - TINY:
                    self.best, fruitless, last_gain = each, 0, self._budget.spent
            fruitless += 1
            patience = _PATIENCE_WITH_A_FIT if len(scorer.misjudged(self.best)) <= allowed else _PATIENCE
            if fruitless > _MOST_FRUITLESS_DESCENTS or self._budget.spent - last_gain > patience:
                return
            sketch = self._shaken(self.best, descent)

    def _shaken(self, sketch: Sketch, descent: Descent) -> Sketch:
        """Parts are knocked out, and it grows back by other steps than the best."""
        rng = self._random
        for _ in range(rng.choice((1, 2, 3, 5))):
            sketch = rng.choice([*moves.simplified(sketch)] or [sketch])
        for _ in range(rng.choice((1, 2))):
            sketch = rng.choice(descent.children(sketch) or [sketch])
        return sketch
