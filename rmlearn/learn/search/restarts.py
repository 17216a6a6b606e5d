"""The search: two lines of descents take turns, so that one that has gone astray holds up nothing.

One goes on from the best draft, with a few parts knocked out. The other keeps starting from nothing.
"""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator
from functools import cache
from itertools import count

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import bits, replaced, tested, tidied
from rmlearn.learn.search.moves import SIMPLIFYING
from rmlearn.learn.search.score import Score


def search(start: Candidate, score: Score, rng: random.Random) -> Iterator[Candidate]:
    """Ever better drafts, of which the first is the start. It ends once the score's patience does."""
    yield start
    lines, budget = _Lines(start, score, rng), score.budget
    work, spent_at_last_gain = {lines.shaking(): 0, lines.restarting(): 0}, budget.spent
    while True:
        before, line = budget.spent, min(work, key=work.__getitem__)
        draft = next(line)
        work[line] += budget.spent - before + 1
        if draft is not None and score.gains(draft, lines.best):
            lines.best, lines.idle_attempts, lines.idle_shakes, spent_at_last_gain = draft, 0, 0, budget.spent
            yield draft
        patience = score.patience(lines.best)
        if lines.idle_attempts > patience.attempts or budget.spent - spent_at_last_gain > patience.work:
            yield from lines.descent(0).path(lines.best)
            return


class _Lines:
    """Each yields after every step: the draft, or None while it descends under a gentler score."""

    def __init__(self, start: Candidate, score: Score, rng: random.Random) -> None:
        self.best, self._score, self._rng = start, score, rng
        self.idle_attempts = self.idle_shakes = 0
        """Since the best draft was found."""
        self.descent = cache(lambda reach: Descent(score, reach=reach))

    def shaking(self) -> Iterator[Candidate | None]:
        for attempt in count(0, 2):
            draft, (reach, turn) = self.best, divmod(self.idle_shakes, tuning.SHAKES_PER_REACH)
            reach, self.idle_shakes = min(reach, self._score.patience(draft).reach), self.idle_shakes + 1
            if attempt and (turn or not reach):
                draft, reach = self._shaken(draft), 0
            yield from self._attempt(attempt, draft, (), reach)

    def restarting(self) -> Iterator[Candidate | None]:
        """The first does without the decoys. Later ones do without some of those, and of the best draft's features."""
        vocabulary = self._score.vocabulary
        barred = decoys = vocabulary.decoys()
        for attempt in count(1, 2):
            yield from self._attempt(attempt, (), barred, 0)
            suspects = dict.fromkeys([*decoys, *map(vocabulary.family, bits(tested(self.best)))])
            barred = [each for each in suspects if self._rng.getrandbits(1)]

    def _shaken(self, draft: Candidate) -> Candidate:
        descent, rng = self.descent(0), self._rng
        for _ in range(rng.choice(tuning.KNOCKS)):
            draft = rng.choice([*descent.neighbours(draft, SIMPLIFYING), *self._cheapened(draft)] or [draft])
        return descent.detour(draft, rng) if self._score.takes_detours else draft

    def _cheapened(self, draft: Candidate) -> Iterator[Candidate]:
        """With a part knocked out of one feature."""
        vocabulary = self._score.vocabulary
        for bit in bits(tested(draft)):
            kind, feature = vocabulary.feature(bit)
            for other in vocabulary.kinds[kind].reductions(feature):
                yield tidied(replaced(draft, bit, vocabulary.bit(kind, other)))

    def _attempt(
        self, attempt: int, draft: Candidate, barred: Collection[object], reach: int
    ) -> Iterator[Candidate | None]:
        for gentler in self._score.approaches(attempt, self.best):
            for draft in Descent(gentler, barred).path(draft):  # noqa: B020
                yield draft if self._score.judges_approaches else None
        if self._score.is_worth_a_descent(draft, self.best):
            yield from self.descent(reach).path(draft)
        else:
            yield None
        self.idle_attempts += 1
