"""What a draft makes of the episodes, for many fillings of its hole at once.

A draft has no final states here. Each rule gathers the steps that it takes, and so does each state for the steps that
no rule takes. The draft fits once the steps of each of these buckets all end alike and are paid alike.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import STAY, Candidate, inner_states
from rmlearn.learn.search.drafts import bits
from rmlearn.learn.search.lanes import Lanes
from rmlearn.learn.search.scores.endings import kernel
from rmlearn.learn.search.vocabulary import OFFERS_TO_KEEP, Guard, Kind, Offers, Vocabulary

_EVERYWHERE = ~np.uint64(0)
_FILLINGS_AT_ONCE = 128
"""So that the counts stay in the processor's nearest cache."""
_GUARDS_TO_REMEMBER = 256
_WORK_PER_RUN, _WORK_PER_RULE, _WORK_PER_ROW, _WORK_PER_FILLING = 300, 40, 0.15, 0.008


class Counting:
    def __init__(self, lanes: Lanes, vocabulary: Vocabulary, budget: Budget) -> None:
        self.lanes, self.vocabulary, self.budget = lanes, vocabulary, budget
        self.no_filling = np.zeros((lanes.rows, 1), np.uint64)
        self._guard = lru_cache(_GUARDS_TO_REMEMBER)(self._new_guard)
        self._truth = lru_cache(_GUARDS_TO_REMEMBER)(self._new_truth)
        self._kept = lru_cache(OFFERS_TO_KEEP)(lambda offers: list(self._chunks(offers)))

    def fillings(self, offers: Offers) -> Iterable[Array]:
        """A column for each guard, in the chunks that `counts` takes."""
        return self._kept(offers) if offers.is_kept else self._chunks(offers)

    def prepared(self, draft: Candidate) -> tuple[Array, Array]:
        """At a fixed horizon a rule that stays leads to a state that has no rules. Others count only last steps."""
        states, horizon, hole, rules = inner_states(draft), self.lanes.fixed_horizon, self.vocabulary.hole, []
        for bucket, (source, present, absent, _, target) in enumerate(draft):
            sign = bool(present & hole) - bool(absent & hole)
            for state in range(states) if source < 0 else [source]:
                onward = target if target != STAY else states if horizon else state
                rules.append((state, onward, bucket, bucket, sign, horizon and target != STAY))
        rules += [(state, state, len(draft) + state, len(draft), 0, horizon) for state in range(states)]
        guards = [*(self._guard(rule.present & ~hole, rule.absent & ~hole) for rule in draft), self._guard(0, 0)]
        self.budget.charge(_WORK_PER_RULE * len(rules))
        return np.array(rules), np.array(guards)

    def counts(self, rules: Array, guards: Array, fillings: Array) -> tuple[Array, Array]:
        """By bucket: the steps with each mark under each filling, and the steps that it takes under the first."""
        lanes, buckets, states = self.lanes, rules[-1, kernel.BUCKET] + 1, rules[-1, kernel.SOURCE] + 1
        counts = np.zeros((buckets, lanes.marks.shape[1], fillings.shape[1]), np.uint64)
        taken = np.zeros((buckets, lanes.rows), np.uint64)
        scratch = np.zeros((3, states + 1, fillings.shape[1]), np.uint64)
        kernel.count(rules, guards, fillings, lanes.starts, lanes.is_last, lanes.marks, counts, taken, scratch)
        per_row = _WORK_PER_ROW + _WORK_PER_FILLING * fillings.shape[1]
        self.budget.charge(int(_WORK_PER_RUN + len(rules) * lanes.rows * per_row))
        return counts, taken

    def _chunks(self, offers: Offers) -> Iterator[Array]:
        for start in range(0, len(offers.guards), _FILLINGS_AT_ONCE):
            yield self._columns(offers.kind, offers.guards[start : start + _FILLINGS_AT_ONCE])

    def _columns(self, kind: Kind, guards: Sequence[Guard]) -> Array:
        features = dict.fromkeys(feature for feature, _ in chain(*guards))
        place = {feature: index for index, feature in enumerate(features)}
        result = np.full((self.lanes.rows, len(guards)), _EVERYWHERE)
        truths = self.vocabulary.kinds[kind].truths(list(place)) if place else result
        for position in range(max(map(len, guards))):
            having = [index for index, guard in enumerate(guards) if len(guard) > position]
            literals = [guards[index][position] for index in having]
            flips = _EVERYWHERE * np.array([not holds for _, holds in literals])
            own = truths.take([place[feature] for feature, _ in literals], axis=1) ^ flips
            result[:, having if len(having) < len(guards) else slice(None)] &= own
        return result

    def _new_truth(self, bit: int) -> Array:
        kind, feature = self.vocabulary.feature(bit)
        return self.vocabulary.kinds[kind].truths([feature])[:, 0]

    def _new_guard(self, present: int, absent: int) -> Array:
        guard = np.full(self.lanes.rows, _EVERYWHERE)
        for bit in bits(present | absent):
            guard &= self._truth(bit) if bit & present else ~self._truth(bit)
        return guard
