"""Iterated local search: climb with soft endings, harden them and climb again, then start over or shake the best up."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count

from rmlearn.learn.budget import Stopped
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.learn.likelihood.detections import GOAL
from rmlearn.learn.likelihood.drafts import MOST_STATES, Draft, SoftRule, tidied
from rmlearn.learn.likelihood.moves import Move, Moves
from rmlearn.learn.likelihood.scoring import Model, Scored, Scorer
from rmlearn.learn.likelihood.transfers import TooBranched

_MOVES_AT_ONCE = 300
"""The best of so many is taken. The first that gains is too often a poor one, and the best of all is slow to find."""
_LEAST_GAIN = 0.3
"""In nats. Tuning alone may gain this much."""
_CLEAR_GAIN = 3.0
"""In nats. Two spellings of one machine may differ by this much."""
_TELLING_CALIBRATION = 20.0
"""In nats. Where calibration gains less, it hides no move that would pay its price."""
_CLIMBS_WITHOUT_GAIN, _WORTH_OF_AGREEING = 9, 4
"""A climb from nothing that finds the best machine once more counts as that many."""
_CLIMBS_PER_START = 3
"""One from nothing, and the others from the best so far with a few cuts."""
_EAGERNESS_ASSUMED = 0.15, 0.0, 0.5, 0.0
"""By the soft climbs in turn, at the least, as a share of all onsets. A stage that an agent seldom skips pays only if
the agent is eager, and half a machine makes it seem not to be."""
_HARM_BY_CHANCE, _HARM_PER_DOUBTFUL_GOAL = 10.0, 4.0
"""In nats. Leaving out a true stage that detectors miss and the agent seldom skips helps the outcomes, but by less."""
_CUTS_IN_A_SHAKE = 3
"""At the most. After more, a climb is as slow as one from nothing."""
_ROUNDS_AFTER_A_MOVE, _ROUNDS_AFTER_A_CLIMB = 3, 6
"""Of tuning, which goes on from move to move."""


class Search:
    """`best` is the best draft so far with no soft ending, also if the clock ends the run."""

    def __init__(self, scorer: Scorer, start: Draft, rng: random.Random) -> None:
        self.scorer, self.start, self._rng = scorer, start, rng
        self.fixed_rules = len(start.shared)
        self._tops: set[Draft] = set()
        self.met: dict[Draft, Scored] = {}
        """Where climbs have ended, by spelling."""
        self.best: Scored | None = None

    def climb_once(self) -> Draft:
        """The first climb of `run`, which then goes on from there."""
        self._climb(0)
        assert self.best is not None
        return self.best.model.draft

    def steps_from(self, current: Scored) -> Iterator[Scored]:
        """Ever better drafts, each one move from the last."""
        while better := self._step(current, is_soft=False):
            yield (current := better)

    def run(self) -> None:
        try:
            self._climb_repeatedly()
        finally:
            with suppress(Stopped):
                self._drop_what_only_predicts_the_agent()

    def _climb_repeatedly(self) -> None:
        doubt = _CLIMBS_WITHOUT_GAIN
        for climb in count(self.best is not None):
            before, is_fresh = self.best, climb % _CLIMBS_PER_START == 0
            found = self._climb(climb)
            assert self.best is not None
            if not before or self.best.score > before.score + _CLEAR_GAIN:
                doubt = _CLIMBS_WITHOUT_GAIN
            else:
                doubt -= _WORTH_OF_AGREEING if is_fresh and found.score > before.score - _CLEAR_GAIN else 1
            if doubt <= 0:
                return

    def _climb(self, number: int) -> Scored:
        best = self.best if number % _CLIMBS_PER_START else None
        draft = self._shaken(best.model.draft) if best else self._with_an_ending()
        least = _EAGERNESS_ASSUMED[number % len(_EAGERNESS_ASSUMED)] * self.scorer.evidence.onsets.sum()
        found = self._climbed(self.scorer.first_model(draft, least=least), is_soft=True)
        return self._climbed(_hardened(found.model), is_soft=False)

    def _moves(self, draft: Draft, is_soft: bool) -> Moves:
        return Moves(draft, self.scorer.evidence, self.fixed_rules, is_soft)

    def _with_an_ending(self) -> Draft:
        """A lone ending gains only once it is tuned, so it is not left to a move to find."""
        evidence = self.scorer.evidence
        surplus = (evidence.hazards[GOAL] - evidence.chances[GOAL]).clip(0) * evidence.frequencies
        if not surplus.any():
            return self.start
        [column] = self._rng.choices(range(evidence.propositions), surplus**2)
        return tidied([[SoftRule(1 << column, 0, ACCEPT, float(evidence.hazards[GOAL, column]))]], self.start.shared)

    def _shaken(self, draft: Draft) -> Draft:
        for _ in range(self._rng.randint(1, _CUTS_IN_A_SHAKE)):
            if moves := list(self._moves(draft, True).simplifying()):
                draft = self._rng.choice(moves)()
        return draft

    def _climbed(self, model: Model, is_soft: bool) -> Scored:
        current = self.scorer.tuned(model, _ROUNDS_AFTER_A_CLIMB, is_soft)
        try:
            while (spelling := current.model.draft.spelling) not in self._tops and (
                better := self._step(current, is_soft)
            ):
                current = better
        except Stopped:
            self.offer(current.model, 0)
            raise
        if not is_soft:
            self._tops.add(spelling)
        self.offer(current.model, _ROUNDS_AFTER_A_CLIMB)
        return current

    def offer(self, model: Model, rounds: int) -> None:
        """It becomes the best if it is better, after so many rounds of tuning."""
        hard = self.scorer.tuned(_hardened(model), rounds, is_soft=False)
        self.met[hard.model.draft.spelling] = hard
        if self.best is None or hard.score > self.best.score:
            self.best = hard

    def _step(self, current: Scored, is_soft: bool) -> Scored | None:
        for start, draft in self._promising(current, is_soft):
            tuned = self.scorer.tuned(start._replace(draft=draft), _ROUNDS_AFTER_A_MOVE, is_soft)
            if tuned.score > current.score + _LEAST_GAIN:
                return tuned
        return None

    def _promising(self, current: Scored, is_soft: bool) -> Iterator[tuple[Model, Draft]]:
        """The best of each group of moves, with the model under which it gains.

        Calibration makes up for what a draft lacks by doubting a detector, which hides the gain of the move that would
        mend it. So some moves are judged with the detectors taken at their word.
        """
        moves, tried = self._moves(current.model.draft, is_soft), {current.model.draft}
        hard = self._moves(current.model.draft.hardened(), is_soft=False)
        trusting = cache(lambda: self.scorer.scored(self.scorer.uncalibrated(current.model)))
        kinds = [([moves.simplifying], False), ([hard.conditioning], True), ([moves.growing, moves.rewiring], False)]
        if not is_soft:
            kinds += [([moves.far], False), ([hard.forking], True)]
            if current.score > trusting().score + _TELLING_CALIBRATION * self.scorer.scale:
                kinds.append(([hard.growing, hard.rewiring, hard.far], True))
        for listing, is_trusting in kinds:
            for group in self._groups(listing):
                start = trusting() if is_trusting else current
                if draft := self._best_of(group, start, set() if is_trusting else tried):
                    yield start.model, draft

    def _best_of(self, moves: Iterable[Move], current: Scored, tried: set[Draft]) -> Draft | None:
        best, to_beat, first = None, 0.0, self._rng.randrange(len(current.by_batch))
        for move in moves:
            if (draft := move()) not in tried and len(draft.rows) <= MOST_STATES:
                tried.add(draft)
                with suppress(TooBranched):
                    if (gain := self.scorer.gain(draft, current, to_beat, first)) is not None:
                        best, to_beat = draft, gain
        return best

    def _groups(self, kinds: Iterable[Callable[[], Iterator[Move]]]) -> Iterator[list[Move]]:
        listed = [move for kind in kinds for move in kind()]
        self._rng.shuffle(listed)
        for first in range(0, len(listed), _MOVES_AT_ONCE):
            yield listed[first : first + _MOVES_AT_ONCE]

    def _drop_what_only_predicts_the_agent(self) -> None:
        if self.best is None:
            return
        harm = _HARM_BY_CHANCE * self.scorer.scale
        harm += _HARM_PER_DOUBTFUL_GOAL * self.scorer.doubtful_goals(self.best.model)
        while cut := self._first_cut(self.best.model.draft, harm):
            self.best = cut

    def _first_cut(self, draft: Draft, harm: float) -> Scored | None:
        """Of those that the outcomes alone call for: a literal that does not pay, and what is idle or harmful."""
        scorer, moves = self.scorer, self._moves(draft, is_soft=False)
        current = scorer.fitted(draft, is_eager=False)
        for kind, least_gain in ((moves.widening, 0), (moves.simplifying, harm)):
            for move in kind():
                with suppress(TooBranched):
                    cut = scorer.scored(current.model._replace(draft=move()))
                    is_idle = cut.model.draft.acts_like(draft, scorer.evidence.labels)
                    if cut.price < current.price and cut.score > current.score + least_gain * (not is_idle):
                        return cut
        return None


def _hardened(model: Model) -> Model:
    return model._replace(draft=model.draft.hardened(), least_eagerness=0)
