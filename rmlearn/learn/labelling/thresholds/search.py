"""The search for one task's sketch: descents from shaken sketches, on a part of the traces that grows as needed."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from itertools import accumulate

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.labelling.thresholds.descent import polished
from rmlearn.learn.labelling.thresholds.exploring import Exploration
from rmlearn.learn.labelling.thresholds.guesses import both_ways, first_guesses
from rmlearn.learn.labelling.thresholds.scoring import Options, Scorer
from rmlearn.learn.labelling.thresholds.sketches import Cut, Literal, Sketch
from rmlearn.learn.labelling.thresholds.steps import Steps
from rmlearn.learn.labelling.thresholds.tuning import tuned
from rmlearn.learn.request import Request

_ENOUGH_TRACES, _ENOUGH_STEPS, _TOO_MANY_STEPS = 384, 40_000, 500_000
"""The search starts on that many of each, which show all but the rarest rules, unless they are very long."""
_COUNTEREXAMPLES_AT_ONCE = 64
_PATIENCE, _PATIENCE_WHEN_CLOSE, _PATIENCE_WITH_A_FIT = 8 * SECOND, 1.5 * SECOND, 0.15 * SECOND
"""For work that finds nothing better."""
_MOST_WORK = 20 * SECOND
"""Without a time limit. A machine that is too large for this search may yet be found by the learner's."""
_TASKS_THAT_MAY_FAIL = 2
"""More tasks share that much work. The large ones among them may need only to call the small ones."""
_MOST_FRUITLESS_DESCENTS = 40
"""On a few traces they cost next to no work, and soon repeat each other."""
_THRIFTS = 0.3, 0.1, 0.02
"""What is left unfitted at the full prices is too rare to pay for its rule, but the machine must fit it even so."""
_MOST_RARE_TRACES, _MOST_RARE_LOSS = 8, 80
"""With real numbers, enough cuts fit anything. So no more than this is patched up, in traces or else in nats."""
_SHARE_WORTH_A_CUT = 0.05
"""Of the loss, where nothing fits. A cut that gains less is likely to be wrong, and would only hamper the learner."""


class Search:
    """`best` is the sketch so far, also after the time has run out."""

    def __init__(
        self, everything: Steps, sample: Sample, known: Sequence[Cut], budget: Budget, request: Request
    ) -> None:
        self._sample, self._known, self._budget, self._random = sample, known, budget, random.Random(request.seed)
        self._share = math.inf if request.uses_all_the_time else min(1, _TASKS_THAT_MAY_FAIL / len(request.tasks))
        """Of the work that it may spend while far from a fit."""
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
            self._search(Steps([everything.episodes[i] for i in chosen], self._sample))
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
        self._explore(scorer, guesses, allowed)
        if self._max_wrong_traces:
            # Entropy also pays for rules that merely make a wrong outcome less surprising.
            self.best = polished(self.best, Scorer(steps, self._budget, counts_errors=True))
        plain = self.best
        for thrift in _THRIFTS:
            misjudged = len(scorer.misjudged(self.best))
            if allowed < misjudged and self._is_close(scorer, misjudged - allowed):
                self._explore(Scorer(steps, self._budget, thrift), guesses, allowed)
        if len(scorer.misjudged(self.best)) > allowed:
            share = _SHARE_WORTH_A_CUT * scorer.loss(plain) / scorer.price_of((Literal(Cut(0, 0), True),))
            self.best = polished(plain, Scorer(steps, self._budget, max(1, share)))

    def _is_close(self, scorer: Scorer, unfitted: int) -> bool:
        return unfitted <= _MOST_RARE_TRACES or scorer.loss(self.best) <= _MOST_RARE_LOSS

    def _explore(self, scorer: Scorer, guesses: Options, allowed: int) -> None:
        exploration = Exploration(scorer, guesses, self.best, self._random)
        while exploration.fruitless_descents < _MOST_FRUITLESS_DESCENTS:
            misjudged = len(scorer.misjudged(self.best))
            if self._is_close(scorer, misjudged - allowed):
                if exploration.fruitless_work > (_PATIENCE_WHEN_CLOSE if misjudged else _PATIENCE_WITH_A_FIT):
                    break
            elif max(exploration.fruitless_work / _PATIENCE, self._budget.spent / _MOST_WORK) > self._share:
                return
            exploration.step()
            self.best = exploration.best
        self.best = exploration.descent.bottom(self.best)
