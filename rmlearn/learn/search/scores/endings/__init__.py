"""The entropy of how each rule's steps end and what they are paid, plus a price for size.

Unlike a count of errors, entropy rewards partial progress. A stage that every goal passes halves the false alarms of
the last rule, wherever it belongs in the machine, and long before any episode comes out right.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, Candidate, inner_states
from rmlearn.learn.search import moves
from rmlearn.learn.search.drafts import bits, replaced, tested, tidied
from rmlearn.learn.search.moves import Move
from rmlearn.learn.search.score import Patience, Score
from rmlearn.learn.search.scores.endings import kernel
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.scores.endings.kernel import ALL, DEAD_END, GOAL, PAID
from rmlearn.learn.search.vocabulary import OFFERS_TO_KEEP, Guard, Kind, Offers

PRICE_OF_A_PART = 2.0
"""In nats, for a rule, a literal or a state. A step's three together are about what one misjudged step costs."""
PRICE_OF_BLOCKING = 5.0
"""For a rule that only keeps later ones from applying. It can save a literal, but stands in the way of new rules."""
PRICE_OF_AN_ERROR = 2.5
"""Where errors are counted. Some of thousands of features explain two wrong outcomes by chance, but hardly three."""
PRICE_OF_A_STRAY_MARK = 0.5
"""For an ending or a reward that no rule brought about."""
PRICE_OF_AN_UNEXPLAINED_REWARD = 4.0
"""The entropy of a reward that comes on one step in twenty."""
WORTH_OF_A_FIT = 80.0
"""What is left unfitted may be too rare to pay for its rule. But enough features fit anything, so no more is spent."""

_TIE_BREAK = 0.01
"""So that a rule which ends the episode leads to no state."""
_DRAFTS_TO_REMEMBER = 4096
_FILLINGS_PER_HOLE = 2


class Endings(Score):
    """So many episodes are `allowed` to be misjudged. Prices are multiplied by `thrift`.

    With `counts_errors`, the loss is a price for each step that differs from most in its bucket.
    """

    endings = (STAY,)

    def __init__(
        self,
        counting: Counting,
        allowed: int = 0,
        thrift: float = 1,
        counts_errors: bool = False,
        tiers: Sequence[Sequence[Move]] = ((*moves.NEAR, *moves.FAR),),
    ) -> None:
        super().__init__(counting.vocabulary, counting.budget)
        self.counting, self._lanes, self._allowed = counting, counting.lanes, allowed
        self._thrift, self._counts_errors, self._tiers = thrift, counts_errors, tiers
        self._assess = lru_cache(_DRAFTS_TO_REMEMBER)(self._loss_and_cost)
        self._kept_prices = lru_cache(OFFERS_TO_KEEP)(self._new_prices)
        self._patience = Patience(tuning.MOST_IDLE_ATTEMPTS, tuning.SHARE_OF_THE_WORK_IN_VAIN * self.budget.left)
        rewards = int(np.unpackbits(self._lanes.marks[:, PAID + 1 :].copy().view(np.uint8)).sum())
        self._vain_ending = PRICE_OF_A_STRAY_MARK + PRICE_OF_AN_UNEXPLAINED_REWARD * rewards / len(self._lanes.episodes)
        """At a fixed horizon. It must not pay to end an episode just to be rid of its rewards."""

    def cost(self, draft: Candidate) -> float:
        return self._assess(draft)[1]

    def loss(self, draft: Candidate) -> float:
        return self._assess(draft)[0]

    def is_amiss(self, draft: Candidate) -> bool:
        return self.loss(draft) > self.least_gain

    def neighbourhoods(self, draft: Candidate) -> Iterable[Sequence[Move]]:
        return self._tiers if self.is_amiss(draft) else [moves.RESHAPING]

    def approaches(self, attempt: int, best: Candidate) -> Sequence[Score]:
        if attempt % 2:
            return [Endings(self.counting, self._allowed, tiers=[moves.NEAR] if attempt % 4 == 1 else self._tiers)]
        if attempt and not self.fits(best) and self._is_close(best):
            return [Endings(self.counting, self._allowed, tuning.SHARES_OF_THE_PRICE[attempt // 2 % 3])]
        return ()

    def patience(self, best: Candidate) -> Patience:
        if self.loss(best) < self.least_gain:
            return Patience(*tuning.PATIENCE_WITH_A_FIT, reach=1)
        is_within_the_noise = self._allowed and self.fits(best)
        return Patience(*tuning.PATIENCE_WITHIN_THE_NOISE, reach=1) if is_within_the_noise else self._patience

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        """No two are alike but for how their features are tuned."""
        vocabulary, hole = self.vocabulary, self.vocabulary.hole
        holed = [each for each in neighbours if tested(each) & hole]
        found: list[tuple[float, Candidate, tuple[Kind, Guard] | None]] = [
            (self.cost(each), each, None) for each in neighbours if not tested(each) & hole
        ]
        if holed:
            losses = np.hstack([self.losses(holed, each) for each in offers])
            prices = np.hstack([self._prices(each, holed, barred) for each in offers])
            costs = self._with_misfit(losses) + self._thrift * prices
            guards = [(each.kind, guard) for each in offers for guard in each.guards]
            for draft, row in zip(holed, costs, strict=True):
                price = self._thrift * (self._price(draft) - PRICE_OF_A_PART)
                best = np.argsort(row, kind="stable")[:_FILLINGS_PER_HOLE].tolist()
                found += ((row[index] + price, draft, guards[index]) for index in best if row[index] < math.inf)
        by_shape, own_shape = dict[object, Candidate](), self._shape(current)
        for cost, draft, guard in sorted(found, key=lambda each: each[0]):
            draft = tidied(replaced(draft, hole, *vocabulary.masks(*guard))) if guard else draft
            if (shape := self._shape(draft)) != own_shape or cost < self.cost(current) - self.least_gain:
                by_shape.setdefault(shape, draft)
            if len(by_shape) == (tuning.NEIGHBOURS_TO_POLISH if len(neighbours) > 1 else 1):
                break
        yield list(by_shape.values())

    def losses(self, drafts: Sequence[Candidate], offers: Offers) -> Array:
        """By draft, and by the guard in its hole."""
        counting = self.counting
        prepared = [(counting.prepared(draft), self._strays(draft)) for draft in drafts]
        chunks = counting.fillings(offers)
        return np.hstack([[self._loss(counting.counts(*own, chunk)[0], s) for own, s in prepared] for chunk in chunks])

    def fits(self, draft: Candidate) -> bool:
        return len(self.misjudged(draft)) <= self._allowed

    def misjudged(self, draft: Candidate) -> Array:
        """The numbers of those episodes."""
        lanes, wrong = self._lanes, np.zeros(self._lanes.rows, np.uint64)
        for taken, verdict, strays in zip(self._run(draft)[1], self.verdicts(draft), self._strays(draft), strict=True):
            if strays[ALL] and not verdict[[GOAL, DEAD_END]].any():
                wrong |= taken
            asked = taken * lanes.is_last if lanes.fixed_horizon and not strays[ALL] else taken
            for mark in (GOAL, DEAD_END, *range(PAID + 1, len(verdict))):
                judged = asked if mark < PAID else taken & lanes.marks[:, PAID]
                wrong |= judged & (~lanes.marks[:, mark] if verdict[mark] else lanes.marks[:, mark])
        return lanes.episodes_with(wrong)

    def steps(self, draft: Candidate) -> Array:
        """For each rule and then each state, how many of its steps have each mark."""
        return self._run(draft)[0][:, :, 0]

    def verdicts(self, draft: Candidate) -> Array:
        """For each rule and then each state, the marks that it brings about: those that most of its steps have."""
        counts = self.steps(draft)
        steps = counts[:, np.where(np.arange(counts.shape[1]) < PAID, ALL, PAID)]
        verdicts: Array = (2 * counts > steps) & (self._strays(draft) == 0)
        verdicts[:, [ALL, PAID]] = False
        return verdicts

    def with_endings(self, draft: Candidate) -> Candidate:
        return tuple(
            rule._replace(target=ACCEPT if marks[GOAL] else REJECT if marks[DEAD_END] else rule.target)
            for rule, marks in zip(draft, self.verdicts(draft), strict=False)
        )

    def _is_close(self, draft: Candidate) -> bool:
        return (
            self.loss(draft) <= WORTH_OF_A_FIT
            or len(self.misjudged(draft)) <= self._allowed + tuning.MISJUDGED_WHEN_CLOSE
        )

    def _run(self, draft: Candidate) -> tuple[Array, Array]:
        return self.counting.counts(*self.counting.prepared(draft), self.counting.no_filling)

    def _loss_and_cost(self, draft: Candidate) -> tuple[float, float]:
        counts = self._run(draft)[0]
        loss = self._loss(counts, self._strays(draft))
        counts[:, [ALL, PAID]] = 0
        marks = counts.sum(axis=(1, 2)).tolist()
        blocking = sum(rule.target == STAY and not own for rule, own in zip(draft, marks, strict=False))
        price = self._price(draft) + PRICE_OF_BLOCKING * blocking
        return float(loss[0]), float(self._with_misfit(loss)[0]) + self._thrift * price

    def _loss(self, counts: Array, strays: Array) -> Array:
        kernel.add_losses(counts, strays, self._counts_errors, losses := np.zeros(counts.shape[2]))
        return losses * PRICE_OF_AN_ERROR if self._counts_errors else losses

    def _with_misfit(self, losses: Array) -> Array:
        return losses if self._allowed else losses + WORTH_OF_A_FIT * self._thrift * (losses > self.least_gain)

    def _price(self, draft: Candidate) -> float:
        """An ending that an earlier state has too is only pointed to."""
        distinct = {rule if rule.target != STAY else rule._replace(source=0) for rule in draft}
        parts = sum(0.5 + (rule.present | rule.absent).bit_count() for rule in distinct) + len(draft) / 2
        moving = sum(rule.target != STAY for rule in draft)
        return (
            PRICE_OF_A_PART * (parts + inner_states(draft)) + _TIE_BREAK * moving + self.vocabulary.price(tested(draft))
        )

    def _prices(self, offers: Offers, drafts: Sequence[Candidate], barred: Collection[object]) -> Array:
        """By draft and guard: of the literals, and of the features unless the draft has paid for those."""
        kind, features = self.vocabulary.kinds[offers.kind], self.vocabulary.features
        beside = cache(partial(self._kept_prices if offers.is_kept else self._new_prices, offers))
        prices = np.array([beside(tuple(features(offers.kind, tested(each) * offers.is_own))) for each in drafts])
        if barred:
            is_barred = [any((offers.kind, kind.family(each)) in barred for each, _ in own) for own in offers.guards]
            return np.where(is_barred, math.inf, prices)
        return prices

    def _new_prices(self, offers: Offers, paid: Collection[object]) -> Array:
        price = self.vocabulary.kinds[offers.kind].price
        return np.array(
            [sum([PRICE_OF_A_PART + price(f, paid) * (f not in paid) for f, _ in guard]) for guard in offers.guards]
        )

    def _shape(self, draft: Candidate) -> object:
        family = self.vocabulary.family
        return tuple(
            (rule.source, rule.target, *(frozenset(map(family, bits(m))) for m in rule[1:3])) for rule in draft
        )

    def _strays(self, draft: Candidate) -> Array:
        """By bucket, what each mark costs. At a fixed horizon, a rule ends the episode if and only if it stays."""
        strays = np.zeros((len(draft) + inner_states(draft), self._lanes.marks.shape[1]))
        strays[len(draft) :, GOAL:] = 1 if self._counts_errors else PRICE_OF_A_STRAY_MARK
        for index, rule in enumerate(draft if self._lanes.fixed_horizon else ()):
            if rule.target == STAY:
                strays[index, ALL] = 1 if self._counts_errors else self._vain_ending
            else:
                strays[index, [GOAL, DEAD_END]] = strays[-1, GOAL]
        return strays
