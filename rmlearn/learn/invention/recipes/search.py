"""The search for a recipe that fits a sample."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import compress, islice

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word, weight
from rmlearn.learn.hypothesis.description.labels import Labels
from rmlearn.learn.hypothesis.description.length import machine_bits, spread
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.invention.outlines import Outline
from rmlearn.learn.invention.recipes.events import Events, alternatives, table_of
from rmlearn.learn.invention.recipes.growing import Prices, grown, pruned
from rmlearn.learn.invention.recipes.recipe import Recipe
from rmlearn.learn.invention.recipes.spelling import as_outline
from rmlearn.learn.invention.recipes.timeline import Timeline
from rmlearn.learn.search.working_set import on_a_working_set
from rmlearn.model.guards import Guard, Term
from rmlearn.model.traces import Outcome

_MOST_WORDS, _MOST_CELLS = 2000, 6_000_000
"""Of the working words, and of their steps times the events. Other words join them once they are misjudged."""
_TYPICAL_SIZE = 50
"""The bits for each unit of size grow only with its logarithm."""


def recipes_for(sample: Sample, also_the_smallest: bool, seed: int, budget: Budget) -> Iterator[tuple[Outline, float]]:
    """The recipe with the shortest description, and perhaps the one with no more than the outcomes need.

    Each comes with the bits that it saves in stating the episodes. The sample must have no empty steps.
    """
    words = _before_any_danger(sample)
    if (max_wrong := sample.max_wrong_traces - sample.already_set_aside - weight(sample.words) + weight(words)) < 0:
        return
    dangers = tuple(Term(frozenset([name])) for name in sample.deadly)
    options = Events(sample)
    scenery = frozenset(compress(sample.propositions, Labels(spread(sample), sample).is_scenery))
    search = partial(_Search, sample, words, scenery, max_wrong, random.Random(seed), budget)
    if not options.singles:
        return
    recipe = (last := search(options.singles)).fitting()
    if not recipe and (either := last.alternatives()):
        recipe = (last := search(last.events + either)).fitting()
    if not recipe and (both := options.conjunctions()):
        with budget.allowing(tuning.WORK_WITH_CONJUNCTIONS):
            recipe = (last := search(last.events + both)).fitting()
    if recipe:
        yield as_outline(recipe, last.events, dangers), last.bits_saved(recipe)
        if also_the_smallest and last.fits(smallest := last.pruned(recipe, heeds_the_agent=False)):
            yield as_outline(smallest, last.events, dangers), 0


def _before_any_danger(sample: Sample) -> list[Word]:
    """Each word up to its first deadly letter, if it has one. Those whose outcome is then beyond help are left out."""
    deadly = {letter for letter, label in enumerate(sample.alphabet) if not label.isdisjoint(sample.deadly)}
    words = []
    for word in sample.words:
        end = min((word.letters.index(letter) for letter in deadly.intersection(word.letters)), default=None)
        if word.outcome is Outcome.DEAD_END:
            if end is not None and (word.may_end_early or end + 1 == len(word.letters)):
                words.append(word._replace(letters=word.letters[:end], outcome=Outcome.INCOMPLETE))
        elif end is None or word.may_end_early:
            words.append(word._replace(letters=word.letters[:end]))
    return words


class _Search:
    def __init__(
        self,
        sample: Sample,
        words: Sequence[Word],
        scenery: frozenset[str],
        max_wrong: int,
        rng: random.Random,
        budget: Budget,
        events: list[Guard],
    ) -> None:
        self.events, self._latest = events, Recipe()
        self._words, self._max_wrong, self._rng, self._budget = words, max_wrong, rng, budget
        self._is_noisy, self._holds = bool(sample.max_wrong_traces), table_of(events, sample)
        self._is_scenery = np.array([not scenery.isdisjoint(event.propositions) for event in events])
        cells = len(events) * sum(len(word.letters) for word in words)
        self._stride = max(len(words) // _MOST_WORDS, cells // _MOST_CELLS) + 1
        self._working = list(words[:: self._stride])
        self._timeline = self._new_timeline(self._working)
        self._bits_per_size = machine_bits(_TYPICAL_SIZE, len(sample.propositions)) / _TYPICAL_SIZE

    def fitting(self) -> Recipe | None:
        if not self._timeline.is_goal.any():
            return None
        return self._fitting_despite_noise() if self._is_noisy else self._fitting_exactly()

    def _fitting_exactly(self) -> Recipe | None:
        misjudged = cache(self._misjudged)
        attempts = on_a_working_set(self._working, Recipe(), self._attempts, misjudged, tuning.WORDS_ADDED_AT_ONCE)
        for recipe in islice(attempts, tuning.ATTEMPTS_AT_A_RECIPE):
            if not misjudged(recipe):
                return self._polished(recipe) if len(recipe.nodes) > 1 else None
            if weight(misjudged(recipe)) > tuning.SHARE_OF_A_NEAR_MISS * weight(self._words):
                break
        return None

    def _attempts(self, words: Sequence[Word], _: Recipe) -> Iterator[Recipe]:
        """From nothing, since an earlier recipe need not be done in time in the goals that were added."""
        if len(words) > len(self._working):
            self._working = sorted(words, key=lambda word: len(word.letters))
            self._timeline = self._new_timeline(self._working)
        recipe = Recipe()
        while True:
            yield (recipe := self._improved(recipe, np.flatnonzero(self._timeline.is_goal)))
            recipe = self._shaken(recipe, tuning.SHARE_SHAKEN_OUT)

    def _shaken(self, recipe: Recipe, share: float) -> Recipe:
        kept = (1 - share) * len(recipe.nodes)
        while len(recipe.nodes) > max(1, kept):
            recipe = recipe.without_node(self._rng.randrange(len(recipe.nodes) - 1))
        return recipe

    def _polished(self, recipe: Recipe) -> Recipe:
        """Pruning makes room for true nodes where coincidences had been, so it is grown again while that pays.

        A few goals have many coincidences in common, so there it is also shaken up.
        """
        goals, rank, idle = np.flatnonzero(self._timeline.is_goal), self._rank(recipe), 0
        with self._budget.allowing(self._budget.left):
            while idle <= tuning.SHAKES * (len(goals) < tuning.FEW_GOALS_PER_NODE * len(recipe.nodes)):
                other = self._improved(self._shaken(recipe, self._rng.random()) if idle else recipe, goals)
                recipe, rank, idle = (other, its, 0) if (its := self._rank(other)) < rank else (recipe, rank, idle + 1)
                if self._budget.spent > tuning.WORK_FOR_SHAKING and idle:
                    break
        return recipe

    def _fitting_despite_noise(self) -> Recipe | None:
        """The best of several attempts, which stop once two agree on one that fits.

        A single wrong goal hides all that it lacks, so an attempt trusts only a few that bear out the best so far.
        """
        goals, found = np.flatnonzero(self._timeline.is_goal), dict[tuple[bool, int], Recipe]()
        used = set[int]()
        with self._budget.allowing(self._budget.left):
            for count in tuning.GOALS_TRUSTED_AT_FIRST:
                vetted = (self._bearing_out(found[min(found)], goals) if found else []) or goals.tolist()
                # Two attempts could agree just because they share a wrong goal.
                fresh = [goal for goal in vetted if goal not in used]
                pool = fresh if len(fresh) >= count else vetted
                used.update(few := sorted(self._rng.sample(pool, min(len(pool), count))))
                recipe = self._improved(Recipe(), np.array(few))
                if trusted := self._bearing_out(recipe, goals):
                    recipe = self._improved(recipe, np.array(trusted))
                rank = self._rank(recipe)
                if found.setdefault(rank, recipe) is not recipe and rank == min(found) and self.fits(recipe):
                    break
        return found[min(found)] if found and self.fits(found[min(found)]) else None

    def _bearing_out(self, recipe: Recipe, goals: Array) -> list[int]:
        """Those that end just as it does, as wrong goals seldom do. If they are few, they may be the wrong ones."""
        agreeing: list[int] = goals[~self._is_wrong(recipe)[goals]].tolist()
        return agreeing if 2 * len(agreeing) > len(goals) else []

    def _rank(self, recipe: Recipe) -> tuple[bool, int]:
        """Those that fit come first, and then the shorter descriptions."""
        wrong = weight(self._misjudged(recipe))
        bits = self._bits_per_size * recipe.size + DESCRIPTION.price * wrong - self.bits_saved(recipe)
        return wrong > self._max_wrong, round(bits)

    def alternatives(self) -> list[Guard]:
        """Those that the latest attempt has room for."""
        return alternatives(self.events, self._latest, self._timeline)

    def fits(self, recipe: Recipe) -> bool:
        return len(recipe.nodes) > 1 and weight(self._misjudged(recipe)) <= self._max_wrong

    def bits_saved(self, recipe: Recipe) -> float:
        return self._timeline.bits_saved(recipe, self._timeline.earliest(recipe))

    def pruned(self, recipe: Recipe, heeds_the_agent: bool = True) -> Recipe:
        price = tuning.BITS_PER_FAULT if self._is_wrong(recipe).any() else tuning.BITS_PER_FIRST_FAULT
        prices = Prices(self._bits_per_size, tuning.BITS_PER_NOISY_FAULT if self._is_noisy else price, heeds_the_agent)
        return pruned(recipe, self._timeline, prices, self._budget)

    def _improved(self, recipe: Recipe, goals: Array) -> Recipe:
        self._latest = self.pruned(grown(recipe, self._timeline, goals, self._budget))
        return self._latest

    def _is_wrong(self, recipe: Recipe, timeline: Timeline | None = None) -> Array:
        timeline = timeline or self._timeline
        return timeline.is_misjudged(timeline.earliest(recipe)[-1])

    def _misjudged(self, recipe: Recipe) -> list[Word]:
        if self._stride == 1:
            return list(compress(self._working, self._is_wrong(recipe)))
        wrong: list[Word] = []
        for words in (self._words[start :: self._stride] for start in range(self._stride)):
            wrong += compress(words, self._is_wrong(recipe, self._new_timeline(words)))
            if weight(wrong) > self._max_wrong + tuning.SHARE_OF_A_NEAR_MISS * weight(self._words):
                break
        return wrong

    def _new_timeline(self, words: Sequence[Word]) -> Timeline:
        timeline = Timeline(words, self._holds, self._is_scenery)
        self._budget.charge(timeline.after.size // 4)
        return timeline
