"""Going downhill from a draft: the most promising neighbours are polished, and the best of them is taken."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.drafts import bits, replaced, tested
from rmlearn.learn.search.moves import SIMPLIFYING, Move, Parts, neighbours
from rmlearn.learn.search.score import Score
from rmlearn.learn.search.vocabulary import Offers


class Descent:
    """It takes up no new feature of the families that are `barred`, and tries offers up to the `reach`."""

    def __init__(self, score: Score, barred: Collection[object] = (), reach: int = 0) -> None:
        self._score, self._vocabulary, self._barred, self._reach = score, score.vocabulary, barred, reach
        self._parts = Parts(score.vocabulary.hole, score.endings)
        self._step, self.polished = cache(self._new_step), cache(self._polished)

    def path(self, draft: Candidate) -> Iterator[Candidate]:
        """Each draft on the way down."""
        yield (draft := self.polished(draft))
        while (better := self._step(draft)) is not None:
            yield (draft := better)

    def detour(self, draft: Candidate, rng: random.Random) -> Candidate:
        """By a move that need not gain, and the best step from there. Some literals help only in pairs."""
        score, vocabulary = self._score, self._vocabulary
        move = rng.choice([move for moves in score.neighbourhoods(draft) for move in moves])
        batch = next(score.promising(draft, self.neighbours(draft, [move]), list(vocabulary.offers(0)), ()), ())
        return (self._step(rng.choice(batch)) if batch else None) or draft

    def neighbours(self, draft: Candidate, moves: Sequence[Move]) -> list[Candidate]:
        return neighbours(draft, moves, self._parts)

    def _polished(self, draft: Candidate) -> Candidate:
        """With its features tuned, and without the parts that do not pay their price."""
        while True:
            draft = self._tuned(draft)
            if (simpler := self._best(draft, self.neighbours(draft, SIMPLIFYING))) is None:
                return draft
            draft = simpler

    def _new_step(self, draft: Candidate) -> Candidate | None:
        score, vocabulary = self._score, self._vocabulary
        for bit, larger in score.extensions(draft):
            score.budget.check()
            if (extended := self._with_one_of(larger, draft, bit, self._barred)) is not None:
                return self.polished(extended)
        for reach in range(self._reach + 1):
            if offers := list(vocabulary.offers(reach)):
                offers += vocabulary.own_offers(draft)
                for moves in score.neighbourhoods(draft):
                    for batch in score.promising(draft, self.neighbours(draft, moves), offers, self._barred):
                        score.budget.check()
                        if score.gains(best := min(map(self.polished, batch), key=score.cost, default=draft), draft):
                            return best
        return None

    def _tuned(self, draft: Candidate) -> Candidate:
        """Each feature in turn gives way to its best relative, for as long as that gains."""
        cost, waiting = self._score.cost, list(bits(tested(draft)))
        while waiting:
            if not (bit := waiting.pop()) & tested(draft):
                continue
            if (better := self._with_one_of(self._vocabulary.relatives(bit), draft, bit)) is not None:
                shifted = tested(draft) & ~bit if cost(better) < cost(draft) - tuning.GAIN_THAT_SHIFTS_OTHERS else 0
                waiting = [*bits(shifted & ~sum(waiting)), *waiting, *bits(tested(better) & ~tested(draft))]
                draft = better
        return draft

    def _with_one_of(
        self, offers: Offers, draft: Candidate, bit: int, barred: Collection[object] = ()
    ) -> Candidate | None:
        return (
            self._best(draft, [replaced(draft, bit, self._vocabulary.hole)], [offers], barred)
            if offers.guards
            else None
        )

    def _best(
        self,
        draft: Candidate,
        others: Sequence[Candidate],
        offers: Sequence[Offers] = (),
        barred: Collection[object] = (),
    ) -> Candidate | None:
        for batch in self._score.promising(draft, others, offers, barred):
            if self._score.gains(best := min(batch, key=self._score.cost, default=draft), draft):
                return best
        return None
