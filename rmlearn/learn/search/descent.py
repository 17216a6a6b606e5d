"""Going downhill from a draft: the most promising neighbours are polished, and the best of them is taken."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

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

    def path(self, draft: Candidate) -> Iterator[Candidate]:
        """Each draft on the way down."""
        yield (draft := self.polished(draft))
        while (better := self._step(draft)) is not None:
            yield (draft := better)

    def neighbours(self, draft: Candidate, moves: Sequence[Move]) -> list[Candidate]:
        return neighbours(draft, moves, self._parts)

    def polished(self, draft: Candidate) -> Candidate:
        """With its features tuned, and without the parts that do not pay their price."""
        while True:
            draft = self._tuned(draft)
            if (simpler := self._best(draft, self.neighbours(draft, SIMPLIFYING), ())) is None:
                return draft
            draft = simpler

    def _step(self, draft: Candidate) -> Candidate | None:
        score = self._score
        for reach in range(self._reach + 1):
            for moves in score.neighbourhoods(draft) if (offers := list(self._vocabulary.offers(reach))) else ():
                for batch in score.promising(draft, self.neighbours(draft, moves), offers, self._barred):
                    score.budget.check()
                    if self._gains(best := min(map(self.polished, batch), key=score.cost, default=draft), draft):
                        return best
        return None

    def _tuned(self, draft: Candidate) -> Candidate:
        """Each feature in turn gives way to its best relative, until none gains."""
        vocabulary, waiting = self._vocabulary, list(bits(tested(draft)))
        while waiting:
            kind, feature = vocabulary.feature(bit := waiting.pop())
            if relatives := [((each, True),) for each in vocabulary.kinds[kind].relatives(feature)]:
                holed = replaced(draft, bit, vocabulary.hole)
                if (better := self._best(draft, [holed], [Offers(kind, relatives)])) is not None:
                    draft, waiting = better, list(bits(tested(better)))
        return draft

    def _best(self, draft: Candidate, others: Sequence[Candidate], offers: Sequence[Offers]) -> Candidate | None:
        for batch in self._score.promising(draft, others, offers, ()):
            if self._gains(best := min(batch, key=self._score.cost, default=draft), draft):
                return best
        return None

    def _gains(self, new: Candidate, old: Candidate) -> bool:
        return self._score.cost(new) < self._score.cost(old) - self._score.least_gain
