"""Drafts that score nearly as well as the best one and act otherwise. They leave its verdict open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search import moves
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import tidied
from rmlearn.learn.search.scores.belief.score import Belief
from rmlearn.learn.search.scores.belief.weighing import Scales, Weighed
from rmlearn.learn.sensors.searching import Standing

MARGIN_OF_A_RIVAL = 8.0
"""In nats. The score only approximates the detectors and the agent, so a true machine can lose by this much."""
LEAST_HELD_OUT_GAIN = 2.5
"""In nats. A change that was chosen without these traces seldom gains so much on them by chance."""
SHARE_OF_THE_PRICES_ON_A_HALF, STEPS_ON_A_HALF = 0.4, 3
"""Half the traces show half of a true rule's gain. Those that are held out then do what the price would have done."""
MOST_LIKELY_RIVALS, ROUNDS_FOR_A_RIVAL = 6, 4


class Rivals(NamedTuple):
    close: Sequence[Candidate] = ()
    """Those that leave the verdict open."""
    nearest: Sequence[Candidate] = ()
    """The best, however far behind they are."""
    strays: float = 0
    """The share of the traces whose outcomes the baseline explains better than the best draft does."""
    differ_in_their_steps: bool = False
    """Whether a close one acts otherwise on lone events, and not only on events that come together."""
    is_complete: bool = False


def rivals_of(standing: Standing, doubted: int, clock: Clock, seed: int) -> Rivals:
    """Drafts that do without a step on one of the `doubted` propositions are rivals, whatever they score."""
    contest, is_complete = _Contest(standing, standing.score(clock, seed)), False
    with suppress(Stopped):
        contest.hold()
        is_complete = True
    for source, present, _, _, target in standing.best:
        if present & doubted and 0 <= source < target:
            contest.admit(tidied(moves.merged(standing.best, source, target, silent=source)))
    lone = [0, *(1 << column for column in range(standing.evidence.propositions))]
    differ = not all(standing.around.act_alike(draft, standing.best, lone) for draft in contest.close)
    return Rivals(contest.close, contest.nearest, contest.on_outcomes.parameters.strays, differ, is_complete)


class _Contest:
    def __init__(self, standing: Standing, score: Belief) -> None:
        self._draft, self._score, self._scales = standing.best, score, score.scales
        self._margin, self.close = MARGIN_OF_A_RIVAL * score.scales.unit, list[Candidate]()
        self.nearest = self._best_of(standing.ends)
        self.on_outcomes = score.scales.on_outcomes(standing.best)

    def hold(self) -> None:
        best = self._score.weighed(self._draft)
        drafts = dict.fromkeys([*self.nearest, *self._no_dearer(best)])
        tuned = (self._scales.tuned(draft, best.parameters, ROUNDS_FOR_A_RIVAL) for draft in drafts)
        ranked = sorted(tuned, key=lambda each: each.cost)
        self.nearest = [each.draft for each in ranked[:MOST_LIKELY_RIVALS]]
        close = (each for each in ranked if each.cost < best.cost + self._margin)
        kept = (each.draft for each in close if not self._only_predicts_the_agent(each))
        for draft in chain(kept, self._borne_out_by_held_out_traces()):
            self.admit(draft)

    def admit(self, draft: Candidate) -> None:
        if len(self.close) < MOST_LIKELY_RIVALS and self._is_new(draft):
            self.close.append(draft)

    def _is_new(self, draft: Candidate) -> bool:
        around, labels = self._scales.around, self._scales.evidence.usual_labels
        return not any(around.act_alike(draft, other, labels) for other in (self._draft, *self.close))

    def _best_of(self, costs: dict[Candidate, float]) -> list[Candidate]:
        return list(islice(filter(self._is_new, sorted(costs, key=costs.__getitem__)), MOST_LIKELY_RIVALS))

    def _no_dearer(self, best: Weighed) -> list[Candidate]:
        """The best of those that are one move away. Of the many dearer ones, some would come close by chance."""
        drafts = self._score.neighbours(self._draft, (*moves.SIMPLIFYING, *moves.RESHAPING))
        # A race is given up once it falls behind, so it is run against a far lower mark.
        cheap = (draft for draft in drafts if self._scales.price(draft) <= best.price)
        gains = {draft: self._scales.gain(draft, best, -4 * self._margin) for draft in cheap}
        return self._best_of({draft: -gain for draft, gain in gains.items() if gain is not None})

    def _only_predicts_the_agent(self, rival: Weighed) -> bool:
        """Whether it is dearer, and the outcomes by themselves speak against it."""
        if rival.price <= self.on_outcomes.price:
            return False
        return sum(self._scales.on_outcomes(rival.draft).by_batch) < sum(self.on_outcomes.by_batch) - self._margin

    def _borne_out_by_held_out_traces(self) -> Iterator[Candidate]:
        """What a cheaper descent adds on one half of the traces, if it makes the other half likelier too."""
        evidence, around, budget = self._scales.evidence, self._scales.around, self._scales.budget
        halves = evidence.halves() if evidence.traces > 1 else ()
        for seen, held_out in zip(halves, reversed(halves), strict=True):
            score = Belief(Scales(seen, around, budget, SHARE_OF_THE_PRICES_ON_A_HALF), self._score.rng, {})
            judge, to_beat = Scales(held_out, around, budget), None
            for draft in chain([self._draft], islice(Descent(score).path(self._draft), STEPS_ON_A_HALF + 1)):
                found = sum(judge.tuned(draft, score.weighed(draft).parameters, rounds=0).by_batch)
                if to_beat is None:
                    to_beat = found + LEAST_HELD_OUT_GAIN * self._scales.unit
                elif found > to_beat:
                    yield draft
