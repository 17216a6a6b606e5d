"""The score once a draft fits. Many economies do, and the cheapest is often one that the agent never tried to cheat.

So a draft also pays for the prizes that it gives to near misses: the same episodes, with some events swapped at random.
"""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.counting.attempts import CountedEndings
from rmlearn.learn.counting.drafts import followed, prize_rules
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.drafts import replaced, tested, tidied
from rmlearn.learn.search.lanes import Episode
from rmlearn.learn.search.score import Patience
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.scores.endings.kernel import ALL, GOAL, PAID
from rmlearn.learn.search.vocabulary import Offers


def near_misses(episodes: Sequence[Episode], rng: random.Random) -> list[Episode]:
    """Only their steps are of use. Nobody knows how they would end."""
    events = sorted({letter for each in episodes for letter in each.word.letters[:-1] if letter})

    def swapped(letter: int) -> int:
        return rng.choice(events) if letter and events and rng.random() < tuning.SHARE_OF_EVENTS_SWAPPED else letter

    words = (each.word._replace(letters=tuple(map(swapped, each.word.letters))) for each in episodes)
    return [Episode(word, {}, (), {}) for word in words]


class StrictEndings(CountedEndings):
    def __init__(self, counting: Counting, allowed: int, rng: random.Random, near_misses: Counting) -> None:
        super().__init__(counting, allowed, rng)
        self._near_misses, self._laxity = near_misses, cache(self._new_laxity)
        marks = int(self.steps(())[:, GOAL].sum() or self.steps(())[:, PAID + 1 :].sum())
        self._price_of_laxity = tuning.PRICE_OF_LAXITY * math.sqrt(marks)

    def cost(self, draft: Candidate) -> float:
        return super().cost(draft) + self._laxity(draft)

    def may_extend(self, draft: Candidate) -> bool:
        return True

    def patience(self, best: Candidate) -> Patience:
        return Patience(*tuning.PATIENCE_WITH_COUNTERS_THAT_FIT, reach=0)

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        """Where one feature is to give way, the best of those that do as well."""
        vocabulary = self.vocabulary
        if len(offers) != 1 or not tested(holed := neighbours[0]) & vocabulary.hole or self.is_amiss(current):
            yield from super().promising(current, neighbours, offers, barred)
            return
        kind, fits = offers[0].kind, self.losses([holed], offers[0])[0] < self.least_gain
        if (fitting := Offers(kind, list(compress(offers[0].guards, fits)))).guards:
            costs = self._new_prices(fitting, ()) + self._laxities(holed, current, self._near_misses.fillings(fitting))
            best = tidied(
                replaced(holed, vocabulary.hole, *vocabulary.masks(kind, fitting.guards[int(costs.argmin())]))
            )
            yield [best, followed(best, current, vocabulary)]

    def _new_laxity(self, draft: Candidate) -> float:
        return float(self._laxities(draft, draft, [self._near_misses.no_filling])[0])

    def _laxities(self, draft: Candidate, paying_alike: Candidate, fillings: Iterable[Array]) -> Array:
        counting, prizes = self._near_misses, prize_rules(paying_alike, self)
        # A draft runs on past its goal, so only the step on which the episode reached that counts.
        prepared, steps = counting.prepared(draft), GOAL if counting.lanes.sample.goals else ALL
        wins = np.hstack([counting.counts(*prepared, each)[0][prizes, steps].sum(axis=0) for each in fillings])
        return np.asarray(self._price_of_laxity * np.log(wins + tuning.WINS_OF_NO_ACCOUNT))
