"""The search: descents from the best draft with a few parts knocked out, and now and then from nothing."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import count

from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import bits, tested
from rmlearn.learn.search.moves import SIMPLIFYING
from rmlearn.learn.search.score import Score

ATTEMPTS_PER_RESTART = 3
KNOCKS = 1, 2, 3, 5
"""How many parts a shake may knock out. After more, a descent is as slow as one from nothing."""
ATTEMPTS_PER_REACH = 4
"""Without a gain, before dearer offers are tried. Most often it is the draft that is stuck."""


def search(start: Candidate, score: Score, rng: random.Random) -> Iterator[Candidate]:
    """Ever better drafts, of which the first is the start. It ends once the score's patience does."""
    budget, vocabulary = score.budget, score.vocabulary
    yield (best := start)
    last_gain, spent_at_last_gain = 0, budget.spent
    for attempt in count():
        reach, turn = divmod(attempt - last_gain, ATTEMPTS_PER_REACH)
        draft, barred = best, set[object]()
        if attempt % ATTEMPTS_PER_RESTART == 0 and attempt:
            # A feature that predicts a little of everything, as a clock does, can hide those that matter.
            draft, barred = (), {vocabulary.family(bit) for bit in bits(tested(best)) if rng.getrandbits(1)}
        elif turn:
            draft = _shaken(best, Descent(score), rng)
        for gentler in score.approaches(attempt, best):
            *_, draft = Descent(gentler, barred).path(draft)
        for draft in Descent(score, reach=0 if turn else reach).path(draft):  # noqa: B020
            if score.cost(draft) < score.cost(best) - score.least_gain:
                yield (best := draft)
                last_gain, spent_at_last_gain = attempt, budget.spent
        patience = score.patience(best)
        if attempt - last_gain >= patience.attempts or budget.spent - spent_at_last_gain > patience.work:
            return


def _shaken(draft: Candidate, descent: Descent, rng: random.Random) -> Candidate:
    for _ in range(rng.choice(KNOCKS)):
        draft = rng.choice(descent.neighbours(draft, SIMPLIFYING) or [draft])
    return draft
