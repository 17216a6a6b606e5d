"""How the one search goes about counters: by the endings, and by the first change that gains, in a random order.

A descent that always takes the best change takes the same wrong turn each time, and buries it under further parts.
"""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import cast

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.counting.drafts import followed
from rmlearn.learn.hypothesis.candidates import Candidate, negations, size
from rmlearn.learn.search import moves
from rmlearn.learn.search.drafts import bits, tested
from rmlearn.learn.search.literals.counters import Counters
from rmlearn.learn.search.moves import Move
from rmlearn.learn.search.score import Patience, Score
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.scores.endings.kernel import ALL, PAID
from rmlearn.learn.search.vocabulary import Offers

_ONLY_ENDINGS: Sequence[Move] = (moves.add_ending,)
_NO_STATES: Sequence[Move] = moves.add_ending, moves.narrow, moves.reguard
MOVES_BY_ATTEMPT = _NO_STATES, _NO_STATES, _ONLY_ENDINGS, moves.NEAR, _NO_STATES, _ONLY_ENDINGS
"""Most do without states. A state gains as soon as a flag would, but no effect can build on it."""
_ATTEMPT_AT_LOW_PRICES = 4
"""It goes after the last few episodes. More such attempts would mostly patch a wrong economy."""


class _Extending(Endings):
    extensions_at_once, most_batches = tuning.EXTENSIONS_IN_A_FULL_DESCENT

    def __init__(
        self,
        counting: Counting,
        allowed: int,
        rng: random.Random,
        thrift: float = 1,
        tiers: Sequence[Sequence[Move]] = ((*moves.NEAR, *moves.FAR),),
    ) -> None:
        super().__init__(counting, allowed, thrift, tiers=tiers)
        self._rng = rng

    def gains(self, new: Candidate, old: Candidate) -> bool:
        """A rule that only splits up what another explains gains a little, and makes their economy hard to mend."""
        is_a_split = len(new) > len(old) and self._unexplained(new) >= self._unexplained(old)
        share = tuning.SHARE_WORTH_A_SPLIT if is_a_split else tuning.SHARE_WORTH_A_LITERAL * (size(new) > size(old))
        return self.cost(new) < self.cost(old) - self.least_gain - share * self.loss(old)

    def extensions(self, draft: Candidate) -> Iterable[tuple[int, Offers]]:
        """The features take turns."""
        batches = partial(self.vocabulary.extensions, draft, rng=self._rng, at_once=self.extensions_at_once)
        own = [zip([bit] * self.most_batches, batches(bit), strict=False) for bit in bits(tested(draft))]
        return filter(None, chain.from_iterable(zip_longest(*own))) if self.may_extend(draft) else ()

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        """Where one feature gives way, those that share its counters may follow it."""
        if len(neighbours) > 1 or tested(current).bit_count() < 2:
            return super().promising(current, neighbours, offers, barred)
        batches = super().promising((), neighbours, offers, barred)
        return ([*batch, *(followed(each, current, self.vocabulary) for each in batch)] for batch in batches)

    def may_extend(self, draft: Candidate) -> bool:
        return self.is_amiss(draft)

    def _price(self, draft: Candidate) -> float:
        """A guard that only says what must not hold would also act on labels that the traces lack."""
        return super()._price(draft) + tuning.PRICE_OF_A_NEGATION * negations(draft)

    def _unexplained(self, draft: Candidate) -> int:
        """The endings and rewards on steps that no rule takes."""
        return int(np.delete(self.steps(draft)[len(draft) :], [ALL, PAID], axis=1).sum())


class _Haphazard(_Extending):
    extensions_at_once, most_batches = tuning.EXTENSIONS_IN_AN_APPROACH

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        for batch in super().promising(current, neighbours, offers, barred):
            yield from ([each] for each in self._rng.sample(batch, len(batch)))


class CountedEndings(_Extending):
    """The search ends with the first draft that fits."""

    takes_detours, judges_approaches = False, True

    def approaches(self, attempt: int, best: Candidate) -> Sequence[Score]:
        """The first descent takes the best of each step, unless timers make that too slow."""
        if not (attempt or cast(Counters, self.vocabulary.kinds[Counters]).has_timers):
            return []
        cycle, turn = divmod(attempt, len(MOVES_BY_ATTEMPT))
        tiers, thrift = [MOVES_BY_ATTEMPT[turn]], tuning.SHARES_OF_THE_PRICE[cycle % 2]
        if turn == _ATTEMPT_AT_LOW_PRICES and self.is_amiss(best) and self._is_close(best):
            return [_Extending(self.counting, self._allowed, self._rng, thrift, tiers)]
        return [_Haphazard(self.counting, self._allowed, self._rng, tiers=tiers)]

    def is_worth_a_descent(self, draft: Candidate, best: Candidate) -> bool:
        own, least = (self.loss(each) + self._price(each) for each in (draft, best))
        return own <= tuning.COST_WORTH_A_FULL_DESCENT * least

    def patience(self, best: Candidate) -> Patience:
        return Patience(-1 if self.fits(best) else 2 * tuning.MOST_IDLE_ATTEMPTS, reach=1)
