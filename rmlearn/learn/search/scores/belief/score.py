"""The belief as the search sees it. Neighbours race one another, and most drop out after a hundred traces."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import islice
from operator import or_

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, Candidate, NumberedRule
from rmlearn.learn.search import moves
from rmlearn.learn.search.drafts import bits, replaced, tidied
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.moves import Move, Parts
from rmlearn.learn.search.score import Patience, Score
from rmlearn.learn.search.scores.belief.transfers import FINAL
from rmlearn.learn.search.scores.belief.weighing import Parameters, Scales, Weighed
from rmlearn.learn.search.vocabulary import Offers, Vocabulary

_CONDITIONS: Sequence[Move] = moves.narrow, moves.overtake, moves.lapse, moves.diverge
_NEAR: Sequence[Move] = (
    *(moves.add_ending, moves.add_rule, moves.insert, moves.interpose, moves.require, moves.commute, moves.vary),
    *(moves.divide_goals, moves.exempt, moves.narrow, moves.reguard, moves.retarget, moves.relocate, moves.merge),
)


def _on_an_absence(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    for move in (moves.add_rule, moves.interpose):
        yield from (replaced(each, parts.hole, 0, parts.hole) for each in move(draft, parts))


_FAR: Sequence[Move] = moves.add_route, moves.require_later, _on_an_absence


class Belief(Score):
    least_gain, takes_detours = tuning.LEAST_GAIN_UNDER_A_BELIEF, False

    def __init__(
        self, scales: Scales, rng: random.Random, ends: dict[Candidate, float], soft: Parameters | None = None
    ) -> None:
        """With `soft` parameters to tune each draft from, it is a gentler score."""
        count, labels = scales.evidence.propositions, scales.evidence.labels
        super().__init__(Vocabulary([Propositions(count)], count), scales.budget)
        self.scales, self.rng, self._is_soft, self._is_trusting = scales, rng, soft is not None, False
        self._first, self._weighed = soft or scales.uncalibrated(), dict[Candidate, Weighed]()
        self.ends = ends
        """The costs of the drafts that no move improves, with their rules sorted. No descent goes on from one."""
        self._seen_beside = cache(lambda mask: reduce(or_, (each for each in labels if each & mask == mask), 0) & ~mask)

    def weighed(self, draft: Candidate) -> Weighed:
        if draft not in self._weighed:
            self._weighed[draft] = self.scales.tuned(draft, self._first)
        return self._weighed[draft]

    def cost(self, draft: Candidate) -> float:
        """A soft descent takes up a first ending even at a loss, since that may pay only with what comes next."""
        return math.inf if self._is_soft and not draft else self.weighed(draft).cost

    def approaches(self, attempt: int, best: Candidate) -> Sequence[Score]:
        eagerness = (
            tuning.EAGERNESS_ASSUMED[(attempt + 1) // 2 % len(tuning.EAGERNESS_ASSUMED)]
            * self.scales.evidence.onsets.sum()
        )
        return [Belief(self.scales, self.rng, self.ends, self.scales.softened(eagerness))]

    def patience(self, best: Candidate) -> Patience:
        return Patience(tuning.IDLE_ATTEMPTS_UNDER_A_BELIEF, reach=0)

    def neighbourhoods(self, draft: Candidate) -> Iterator[Sequence[Move]]:
        """Calibration makes up for what a draft lacks by doubting a detector, which hides the gain of mending it.

        So some moves are raced with the detectors taken at their word.
        """
        if (spelling := tidied(sorted(draft, key=lambda rule: (*rule[1:3], rule.call or "")))) in self.ends:
            return
        near = (*_NEAR, moves.shortcut) if self.scales.around.callees else _NEAR
        tiers = [(_CONDITIONS, True), (near, False)]
        if not self._is_soft:
            tiers += [(_FAR, False), ([partial(moves.decide, self.scales.evidence.lasting)], True)]
            if self._trusting(draft).cost > self.cost(draft) + tuning.TELLING_CALIBRATION * self.scales.unit:
                tiers.append(((*near, *_FAR), True))
        for tier, self._is_trusting in tiers:
            yield tier
        if not self._is_soft:
            self.ends[spelling] = self.cost(draft)

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        filled = self._filled(neighbours)
        if not current:  # A lone ending gains only once it is tuned.
            yield [tidied(each) for each in filled if len(each) == 1 and each[0].target in FINAL]
        while race := list(islice(filled, tuning.NEIGHBOURS_IN_A_RACE)):
            standard = self._trusting(current) if offers and self._is_trusting else self.weighed(current)
            winner, to_beat, first = None, 0.0, self.rng.randrange(len(standard.by_batch))
            for draft in race:
                if (gain := self.scales.gain(draft, standard, to_beat, first)) is not None:
                    winner, to_beat = draft, gain
            if winner is not None:
                # The costs of soft drafts are never compared from one descent to another, so their tuning can go on.
                if (winner := tidied(winner)) not in self._weighed and self._is_soft:
                    self._weighed[winner] = self.scales.tuned(
                        winner, self.weighed(current).parameters, tuning.ROUNDS_AFTER_A_MOVE
                    )
                yield [winner]

    def neighbours(self, draft: Candidate, kinds: Sequence[Move]) -> list[Candidate]:
        """With their holes filled."""
        holed = moves.neighbours(draft, kinds, Parts(self.vocabulary.hole, self.endings))
        return list(dict.fromkeys(map(tidied, self._filled(holed))))

    def _trusting(self, draft: Candidate) -> Weighed:
        tuned = self.weighed(draft).parameters
        return self.scales.tuned(draft, self.scales.uncalibrated(tuned.chances[0, 2])._replace(strays=tuned.strays), 0)

    def _filled(self, neighbours: Sequence[Candidate]) -> Iterator[Candidate]:
        """In random order, and not yet tidied."""
        hole, choices = self.vocabulary.hole, list[tuple[Candidate, int, int, str | None]]()
        for each in neighbours:
            # A rule for every state that led onward would escape the prices of quirks.
            if not any(rule.source == EVERYWHERE and (rule.call or rule.target > 0) for rule in each):
                holed = [rule for rule in each if (rule.present | rule.absent) & hole]
                choices += [(each, *filling) for filling in self._fillings(holed)]
        self.rng.shuffle(choices)
        for each, present, absent, call in choices:
            if call is None:
                yield replaced(each, hole, present, absent)
            else:
                yield tuple(rule._replace(present=0, call=call) if rule.present == hole else rule for rule in each)

    def _fillings(self, holed: Sequence[NumberedRule]) -> list[tuple[int, int, str | None]]:
        """Beside an event, a hole takes what was seen with it, either way. Alone, it takes an event or a call."""
        hole = self.vocabulary.hole
        if not holed:
            return [(0, 0, None)]
        if beside := next((rule.present & ~hole for rule in holed if rule.present & ~hole), 0):
            return [(*masks, None) for bit in bits(self._seen_beside(beside)) for masks in ((bit, 0), (0, bit))]
        # The absence of a brief event is just the next step.
        events = self.scales.evidence.lasting if all(rule.absent & hole for rule in holed) else hole - 1
        if self._is_soft and all(rule.target in FINAL for rule in holed):
            events = self.scales.evidence.likely_endings[FINAL[holed[0].target]]
        may_call = all(rule.source != EVERYWHERE and rule[1:4] == (hole, 0, None) for rule in holed)
        calls = self.scales.around.callees if may_call else ()
        return [*((bit, 0, None) for bit in bits(events)), *((0, 0, name) for name in calls)]
