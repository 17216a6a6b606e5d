"""Iterated local search: climb with soft endings, harden them and climb again, then start over or shake the best up."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rmlearn.learn.budget import Stopped
from rmlearn.learn.likelihood.drafts import MOST_STATES, Draft
from rmlearn.learn.likelihood.moves import Move, Moves
from rmlearn.learn.likelihood.scoring import Model, Scored, Scorer
from rmlearn.learn.likelihood.transfers import TooBranched

_MOVES_AT_ONCE = 300
"""The best of so many is taken. The first that gains is too often a poor one, and the best of all is slow to find."""
_LEAST_GAIN = 0.3
"""In nats. Tuning alone may gain this much."""
_CLEAR_GAIN = 2.0
_CLIMBS_WITHOUT_GAIN = 8
_CUTS_IN_A_SHAKE = 3
_ROUNDS_AFTER_A_MOVE, _ROUNDS_AFTER_A_CLIMB = 3, 6
"""Of tuning."""
TRACE = lambda *a: None


class Search:
    """`best` is the best draft so far with no soft ending, also if the budget or the clock ends the run."""

    def __init__(self, scorer: Scorer, start: Draft, rng: random.Random) -> None:
        self._scorer, self._start, self._rng = scorer, start, rng
        self.best: Scored | None = None

    def run(self) -> None:
        try:
            self._climb_repeatedly()
        finally:
            with suppress(Stopped):
                self._drop_what_only_predicts_the_agent()

    def _climb_repeatedly(self) -> None:
        stale = climbs = 0
        while stale < _CLIMBS_WITHOUT_GAIN:
            before = self.best
            draft = self._shaken(before.model.draft) if before and climbs % 3 else self._start
            soft = self._climbed(self._scorer.first_model(draft), is_soft=True)
            TRACE("soft", soft)
            hard = self._climbed(soft.model._replace(draft=soft.model.draft.hardened()), is_soft=False)
            TRACE("hard", hard)
            stale, climbs = stale + 1 if before and hard.score < before.score + _CLEAR_GAIN else 0, climbs + 1

    def _moves(self, draft: Draft, is_soft: bool) -> Moves:
        return Moves(draft, self._scorer.evidence, len(self._start.shared), is_soft)

    def _shaken(self, draft: Draft) -> Draft:
        for _ in range(self._rng.randint(1, _CUTS_IN_A_SHAKE)):
            if moves := list(self._moves(draft, True).simplifying()):
                draft = self._rng.choice(moves)()
        return draft

    def _climbed(self, model: Model, is_soft: bool) -> Scored:
        current = self._scorer.tuned(model, _ROUNDS_AFTER_A_CLIMB, is_soft)
        try:
            while better := self._step(current, is_soft):
                current = better
                TRACE("step", current)
            current = self._scorer.tuned(current.model, _ROUNDS_AFTER_A_CLIMB, is_soft)
            return current
        finally:
            hard = self._scorer.scored(current.model._replace(draft=current.model.draft.hardened()))
            if self.best is None or hard.score > self.best.score:
                self.best = hard

    def _step(self, current: Scored, is_soft: bool) -> Scored | None:
        tried = {current.model.draft}
        for moves in self._groups(self._moves(current.model.draft, is_soft)):
            self._scorer.budget.check()
            if draft := self._best_of(moves, current, tried):
                tuned = self._scorer.tuned(current.model._replace(draft=draft), _ROUNDS_AFTER_A_MOVE, is_soft)
                if tuned.score > current.score + _LEAST_GAIN:
                    return tuned
        return None

    def _best_of(self, moves: Iterable[Move], current: Scored, tried: set[Draft]) -> Draft | None:
        best, to_beat, first = None, 0.0, self._rng.randrange(len(current.by_batch))
        for move in moves:
            if (draft := move()) not in tried and len(draft.rows) <= MOST_STATES:
                tried.add(draft)
                with suppress(TooBranched):
                    if (gain := self._scorer.gain(draft, current, to_beat, first)) is not None:
                        best, to_beat = draft, gain
        return best

    def _groups(self, moves: Moves) -> Iterator[list[Move]]:
        for kinds in ([moves.simplifying], [moves.growing, moves.rewiring], [moves.far]):
            listed = [move for kind in kinds for move in kind()]
            self._rng.shuffle(listed)
            for first in range(0, len(listed), _MOVES_AT_ONCE):
                yield listed[first : first + _MOVES_AT_ONCE]

    def _drop_what_only_predicts_the_agent(self) -> None:
        """Make each cut that costs the outcomes next to nothing, or less than a literal if it drops no state."""
        if self.best is None:
            return
        scorer, is_cut = self._scorer, True
        while is_cut:
            current, is_cut = scorer.tuned(self.best.model.without_eagerness(), _ROUNDS_AFTER_A_CLIMB, False), False
            for move in self._moves(current.model.draft, False).simplifying():
                with suppress(TooBranched):
                    cut = scorer.scored(current.model._replace(draft=move()))
                    saved = current.price - cut.price
                    has_all_states = len(cut.model.draft.rows) == len(current.model.draft.rows)
                    if saved > 0 and sum(current.by_batch) - sum(cut.by_batch) < (saved if has_all_states else 1):
                        self.best, is_cut = cut, True
                        break
