"""Drafts that score nearly as well as the best one and act otherwise. They leave its verdict open."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.likelihood.drafts import MOST_STATES, Draft
from rmlearn.learn.likelihood.moves import Moves
from rmlearn.learn.likelihood.scoring import Scored, Scorer
from rmlearn.learn.likelihood.search import Search
from rmlearn.learn.likelihood.transfers import TooBranched

_MARGIN = 8.0
"""In nats. The score only approximates the detectors and the agent, so a true machine can lose by this much."""
_LEAST_HELD_OUT_GAIN = 2.5
"""In nats. A change that was chosen without these traces seldom gains so much on them by chance."""
_SHARE_OF_THE_PRICES, _STEPS_ON_A_HALF = 0.4, 3
"""Half the traces show half of a true rule's gain. Those that are held out then do what the price would have done."""
_MOST_RIVALS, _TUNED_OF_EACH_KIND, _ROUNDS = 6, 6, 4


class Rivals:
    """`close` has those that leave the verdict open, and `nearest` the best of the others."""

    def __init__(self, search: Search, clock: Clock, rng: random.Random) -> None:
        assert search.best is not None
        self._search, self._clock, self._rng, self._draft = search, clock, rng, search.best.model.draft
        self._evidence = search.scorer.evidence
        self._scorer = Scorer(self._evidence, clock)
        self._margin = _MARGIN * self._scorer.scale
        self.close: list[Draft] = []
        met = sorted(search.met.values(), key=lambda each: -each.score)
        self.nearest = list(islice(filter(self._is_new, (each.model.draft for each in met)), _TUNED_OF_EACH_KIND))
        self.strays = search.best.model.strays
        """The share of the traces whose outcomes the baseline explains better than the best draft does."""
        self.is_complete = False
        with suppress(Stopped):
            self._examine()
            self.is_complete = True

    @property
    def differ_in_their_steps(self) -> bool:
        """Whether a close one acts otherwise on lone events, and not only on events that come together."""
        lone = [0, *(1 << column for column in range(self._evidence.propositions))]
        return not all(draft.acts_like(self._draft, lone) for draft in self.close)

    def doubt_steps_on(self, event: int) -> None:
        """Drafts that do without such a step are rivals, whatever they score."""
        for move in Moves(self._draft, self._evidence, self._search.fixed_rules, is_soft=False).skipping(event):
            self._admit(move())

    def _admit(self, draft: Draft) -> None:
        if len(self.close) < _MOST_RIVALS and self._is_new(draft):
            self.close.append(draft)

    def _examine(self) -> None:
        best, on_outcomes = self._scorer.fitted(self._draft), self._scorer.fitted(self._draft, is_eager=False)
        self.strays = on_outcomes.model.strays
        drafts = dict.fromkeys([*self.nearest, *self._no_dearer(best)])
        scored = (self._scorer.tuned(best.model._replace(draft=draft), _ROUNDS, is_soft=False) for draft in drafts)
        ranked = sorted(scored, key=lambda each: -each.score)
        self.nearest = [each.model.draft for each in ranked[:_MOST_RIVALS]]
        close = (each for each in ranked if each.score > best.score - self._margin)
        kept = (each.model.draft for each in close if not self._only_predicts_the_agent(each, on_outcomes))
        for draft in chain(kept, self._borne_out_by_held_out_traces(best)):
            self._admit(draft)

    def _is_new(self, draft: Draft) -> bool:
        return not any(draft.acts_like(other, self._evidence.usual_labels) for other in (self._draft, *self.close))

    def _no_dearer(self, best: Scored) -> list[Draft]:
        """The best of those that are one move away. Of the many dearer ones, some would come close by chance."""
        moves, gains = Moves(self._draft, self._evidence, self._search.fixed_rules, is_soft=False), {}
        for draft in dict.fromkeys(move() for move in chain(moves.simplifying(), moves.rewiring())):
            if len(draft.rows) <= MOST_STATES and self._scorer.price(draft) <= best.price:
                with suppress(TooBranched):
                    # A race is given up once it falls behind, so it is run against a far lower mark.
                    if (gain := self._scorer.gain(draft, best, -4 * self._margin, first=0)) is not None:
                        gains[draft] = gain
        return list(islice(filter(self._is_new, sorted(gains, key=lambda draft: -gains[draft])), _TUNED_OF_EACH_KIND))

    def _only_predicts_the_agent(self, rival: Scored, on_outcomes: Scored) -> bool:
        """Whether it is dearer, and the outcomes by themselves speak against it."""
        if rival.price <= on_outcomes.price:
            return False
        theirs = self._scorer.fitted(rival.model.draft, is_eager=False)
        return sum(theirs.by_batch) < sum(on_outcomes.by_batch) - self._margin

    def _borne_out_by_held_out_traces(self, best: Scored) -> Iterator[Draft]:
        """What a cheaper climb adds on one half of the traces, if it makes the other half likelier too."""
        halves = self._evidence.halves() if self._evidence.traces > 1 else ()
        for seen, held_out in zip(halves, reversed(halves), strict=True):
            scorer, judge = Scorer(seen, self._clock, _SHARE_OF_THE_PRICES), Scorer(held_out, self._clock)
            start = scorer.tuned(best.model, _ROUNDS, is_soft=False)
            to_beat = sum(judge.scored(start.model).by_batch) + _LEAST_HELD_OUT_GAIN * self._scorer.scale
            for step in islice(Search(scorer, self._search.start, self._rng).steps_from(start), _STEPS_ON_A_HALF):
                if sum(judge.scored(step.model).by_batch) > to_beat:
                    yield step.model.draft
