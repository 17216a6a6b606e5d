"""Local search for a draft and its definitions together.

Each round tries candidates in the holes of the draft, keeps the change that pays best, and undoes whatever has then
stopped paying. The cheapest candidates are tried in every round, and the best of them refined. Dearer ones are
listed and tried only when that gets no further.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, cycle

import numpy as np

from rmlearn.learn.budget import SECOND, OutOfWork
from rmlearn.learn.labelling.relations import drafts
from rmlearn.learn.labelling.relations.drafts import Draft, candidates_in
from rmlearn.learn.labelling.relations.pool import Pool
from rmlearn.learn.labelling.relations.scoring import Scorer
from rmlearn.learn.labelling.relations.timelines import Array, Timelines, bit_counts

_WIDTHS = ((600, 0.3 * SECOND), (8000, 1.5 * SECOND), (60_000, 5 * SECOND))
"""How many more candidates each widening lists, and with how much work at most."""
_REFINED_PER_ROUND = 6
_CHANGES_TO_REDUCE, _BOLD_CHANGES_TO_REDUCE = 4, 2
"""Those of least cost, and of least entropy. One that doubles states looks worse than it is at first."""
_FAVOURITES = 24
"""So many candidates that did well lately are tried in every kind of hole."""
_CHEAPEST_WHEN_STUCK = 200
"""With each widening, so many of the cheapest join them."""
_MOST_STEPS_OF_A_WHOLE_GUARD = 0.85
"""A literal that holds on more than this share of the steps is tried only beside others."""
_USUAL_WEIGHT = 2.0
"""Of the entropy against the price. It is above 1 because in the end no entropy may be left."""
_WEIGHTS = (4.0, 1.0, 8.0, 2.0)
"""In successive attempts. With few traces, a rule that is needed may explain far less than it costs."""
_DOUBTFUL_STEPS, _DOUBTFUL_STEPS_NEAR_A_FIT = 3, 6
"""In one descent. Such a step explains less than it costs."""
_WORTH_OF_A_FIT = 40
"""In nats. However little entropy is left, it weighs enough to pay for a rule or two."""
_INSISTENCE = 1000.0
"""The weight once a draft fits, so that it goes on fitting."""
_ROUNDS_WITHOUT_GAIN = {True: 1, False: 2}
"""By whether the best draft fits."""
_ATTEMPTS_PER_ROUND = 4
"""Attempts with the cheap candidates cost less than a widening, and most often it is the draft that is stuck."""
_USES_OF_A_CONVINCING_RULE = 10
_STATES_TO_HAND_OVER = 12
"""A draft this large has shown which definitions matter, and the ordinary learner is better at the rest."""
_CHANCE_OF_THE_BEST = 0.6
"""Later attempts sometimes take a change that pays less than the best, so as to end up elsewhere."""

_Change = tuple[float, Draft, int]
"""A cost, and the draft and the literal in its hole that have it."""


class Search:
    """`best` is sound whenever the budget runs out."""

    def __init__(self, timelines: Timelines, rng: np.random.Generator) -> None:
        self.timelines, self._rng, self._budget = timelines, rng, timelines.budget
        self.pool = Pool(timelines)
        self.scorer = Scorer(timelines, self.pool.holds, self.pool.prices)
        self.best: Draft = ()
        """The cheapest that fits exactly, or else the likeliest."""
        self._likeliest: Draft = ()
        """The one of least cost, whether it fits or not."""
        self.favourites: list[int] = []
        self._listed: list[int] = []
        """The size of the pool after each widening."""
        self._weight, self._is_greedy = _USUAL_WEIGHT, True
        self._steps = int(bit_counts(timelines.every_step).sum())
        self._shares = np.zeros(0)
        self._tried: set[tuple[Draft, int, float]] = set()

    @property
    def fits(self) -> bool:
        """Whether the best draft fits all the episodes that it must."""
        noise = self.timelines.task.noise
        return self.scorer.score(self.best).fits or 0 < self.scorer.verdict(self.best).is_wrong.mean() <= noise

    def run(self, start: Draft) -> None:
        self._keep(start)
        self._descend(start, widths=1)
        weights, widest = cycle(_WEIGHTS), 1
        failures = 0
        while failures < _ROUNDS_WITHOUT_GAIN[self.fits] and not self._is_convincing(self.best):
            before, widest = self.best, min(widest + 1, len(_WIDTHS))
            for attempt in range(_ATTEMPTS_PER_ROUND):
                if not self._is_convincing(self.best):
                    self._weight, self._is_greedy = next(weights), False
                    self._descend(() if attempt % 2 else self._shaken(self._likeliest), widths=1)
            if not self._is_convincing(self.best):
                self._weight, self._is_greedy = _USUAL_WEIGHT, True
                self._descend(self._likeliest, widest)
            failures = failures + 1 if self.best == before else 0
        # The first fit may be a detour, which is seldom taken again once the right definitions are the favourites.
        self._weight, self._is_greedy = _USUAL_WEIGHT, True
        self._descend(self.best, widths=2)
        self._descend((), widths=1)

    def _descend(self, draft: Draft, widths: int) -> None:
        """Under a high weight there is always one more coincidence to add, so only a few doubtful steps are taken."""
        score, doubtful = self.scorer.score, 0
        self._keep(draft := self._settled(draft))
        while doubtful < (_DOUBTFUL_STEPS_NEAR_A_FIT if score(draft).entropy < _WORTH_OF_A_FIT else _DOUBTFUL_STEPS):
            options = (self._improved(draft, width) for width in range(widths))
            if (better := next((each for each in options if each is not None), None)) is None:
                return
            self._keep(better := self._settled(better))
            doubtful, draft = doubtful + (score(better).cost(1) >= score(draft).cost(1)), better

    def _is_convincing(self, draft: Draft) -> bool:
        """It fits, and no rule is there for just a few episodes. The dearest candidates will hardly better that."""
        if not self.scorer.score(draft).fits:
            return False
        return bool((self.scorer.verdict(draft).uses >= _USES_OF_A_CONVINCING_RULE).all())

    def _keep(self, draft: Draft) -> None:
        score, noise = self.scorer.score, self.timelines.task.noise
        self._likeliest = min(self._likeliest, draft, key=lambda each: score(each).cost(1))
        fitting = [each for each in (self.best, draft) if score(each).fits and not noise]
        self.best = min(fitting, key=lambda each: score(each).price, default=self._likeliest)
        if not fitting and drafts.state_count(self._likeliest) > _STATES_TO_HAND_OVER:
            raise OutOfWork

    def _weight_at(self, draft: Draft) -> float:
        if self.timelines.task.noise:
            return 1
        score = self.scorer.score(draft)
        return _INSISTENCE if score.fits else max(self._weight, _WORTH_OF_A_FIT / score.entropy)

    def _improved(self, draft: Draft, width: int) -> Draft | None:
        weight, score = self._weight_at(draft), self.scorer.score(draft)
        if width and (draft, width, weight) in self._tried:
            return None
        self._tried.add((draft, width, weight))
        self.scorer.focus(verdict := self.scorer.verdict(draft), self._rng)
        holes = [*drafts.substitutions(draft), *(() if score.fits else drafts.likely_extensions(draft, verdict.impure))]
        candidates = self._band(width)
        changes = self._changes(holes, candidates, weight)
        changes = sorted(changes + self._refined(draft, holes, changes, weight))
        self._favour([*candidates_in(draft), *_leaders(changes, _FAVOURITES // 3)])
        if not score.fits:
            cheapest = np.argsort(self.pool.prices[: self._listed[0]], kind="stable")[: _CHEAPEST_WHEN_STUCK * width]
            everywhere = [*holes, *drafts.other_extensions(draft)]
            changes += self._changes(everywhere, [0, *self.favourites, *cheapest], weight, any_share=True)
        options = [(cost, drafts.filled(hole, literal)) for cost, hole, literal in _best_by_hole(changes)]
        options += ((self._cost(each, weight), each) for each in drafts.splits(draft))
        ranked = list(dict.fromkeys(each for _, each in sorted(options) if each != draft))
        best = ranked[:_CHANGES_TO_REDUCE]
        if not score.fits:
            boldest = sorted(ranked[len(best) :], key=lambda each: self._cost(each, _INSISTENCE))
            best += boldest[:_BOLD_CHANGES_TO_REDUCE]
        better = sorted({(self._cost(each, weight), each) for each in (self._reduced(each, weight) for each in best)})
        if not (better := [each for each in better if each[0] < score.cost(weight)]):
            return None
        place = 0 if self._is_greedy else min(self._rng.geometric(_CHANCE_OF_THE_BEST), len(better)) - 1
        return better[place][1]

    def _band(self, width: int) -> Array:
        """The candidates that a widening adds."""
        while len(self._listed) <= width:
            self.pool.list_more(*_WIDTHS[len(self._listed)])
            self._listed.append(len(self.pool))
        band = np.arange(self._listed[width - 1] if width else 0, self._listed[width])
        return np.union1d(band, [0, *self.favourites])

    def _refined(
        self, draft: Draft, holes: Sequence[Draft], changes: Sequence[_Change], weight: float
    ) -> list[_Change]:
        """The changes with relatives of the draft's definitions, and with refinements of the best candidates."""
        pool = self.pool
        found = self._changes(holes, [each for own in candidates_in(draft) for each in pool.relatives(own)], weight)
        for _ in range(2):
            latest: list[_Change] = []
            best = {literal >> 1: hole for _, hole, literal in sorted(changes, reverse=True)}
            for candidate in _leaders([c for c in changes if pool.can_refine(c[2] >> 1)], _REFINED_PER_ROUND):
                longer = chain.from_iterable(map(pool.refinements, list(pool.spellings[candidate])))
                latest += self._changes([best[candidate]], list(longer), weight)
            found, changes = found + latest, latest
        return found

    def _changes(
        self, holes: Iterable[Draft], candidates: Sequence[int] | Array, weight: float, any_share: bool = False
    ) -> list[_Change]:
        numbers = np.unique(np.asarray(candidates, np.int64))
        literals = np.stack([2 * numbers, 2 * numbers + 1], axis=1).ravel()
        shares = self._shares_of(numbers)
        rare = literals[np.stack([shares, 1 - shares], axis=1).ravel() <= _MOST_STEPS_OF_A_WHOLE_GUARD]
        changes: list[_Change] = []
        for hole in dict.fromkeys(holes):
            self._budget.check()
            is_alone = not any_share and any(rule.literals == (drafts.HOLE,) for rule in hole)
            best = self.scorer.best_literals(hole, rare if is_alone else literals, weight)
            changes += ((cost, hole, literal) for cost, literal in best)
        return changes

    def _shares_of(self, candidates: Array) -> Array:
        """Of the steps on which each holds."""
        new = self.pool.holds[len(self._shares) : len(self.pool)]
        counts = [bit_counts(part).sum(axis=1) / self._steps for part in np.array_split(new, 1 + len(new) // 1000)]
        self._shares = np.concatenate([self._shares, *counts])
        return self._shares[candidates]

    def _favour(self, candidates: Iterable[int]) -> None:
        self.favourites = list(dict.fromkeys(filter(None, chain(candidates, self.favourites))))[:_FAVOURITES]

    def _cost(self, draft: Draft, weight: float) -> float:
        self._budget.check()
        return self.scorer.score(draft).cost(weight)

    def _reduced(self, draft: Draft, weight: float) -> Draft:
        while True:
            draft = drafts.tidied(r for r, used in zip(draft, self.scorer.verdict(draft).uses, strict=True) if used)
            cost = self._cost(draft, weight)
            smaller = next((each for each in drafts.reductions(draft) if self._cost(each, weight) < cost), None)
            if smaller is None:
                return draft
            draft = smaller

    def _settled(self, draft: Draft) -> Draft:
        """No change without a new literal makes it better."""
        weight = self._weight_at(draft)
        while True:
            draft = self._reduced(draft, weight)
            best = min((draft, *drafts.rearrangements(draft)), key=lambda each: self._cost(each, weight))
            if best == draft:
                return draft
            draft = best

    def _shaken(self, draft: Draft) -> Draft:
        for _ in range(2):
            if smaller := [each for each in drafts.reductions(draft) if len(each) < len(draft)]:
                draft = smaller[self._rng.integers(len(smaller))]
        return draft


def _leaders(changes: Iterable[_Change], most: int) -> list[int]:
    """The candidates of the best changes. Each hole's best comes first, so that one hole does not crowd others out."""
    ranked = sorted(changes)
    firsts = _best_by_hole(ranked)[: most // 2 + 1]
    return list(dict.fromkeys(literal >> 1 for *_, literal in chain(firsts, ranked)))[:most]


def _best_by_hole(changes: Iterable[_Change]) -> list[_Change]:
    return sorted({change[1]: change for change in sorted(changes, reverse=True)}.values())
