"""The search for a machine behind counters, as a function that a worker can run. It goes on while it shows promise."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, compress, takewhile

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.counting.attempts import CountedEndings
from rmlearn.learn.counting.drafts import capped, economies, first_times, for_each_event, plain_endings
from rmlearn.learn.counting.found import Attempt, Found
from rmlearn.learn.counting.safe_side import made_safe
from rmlearn.learn.counting.signs import events_of
from rmlearn.learn.counting.spelling import spelt
from rmlearn.learn.counting.strictness import StrictEndings, near_misses
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY, Word
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.lanes import LANES, Episode, Lanes
from rmlearn.learn.search.literals.counters import Counters
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.scores.endings.fitting import Fitting
from rmlearn.learn.search.working_set import in_turns


class _Search(Fitting):
    """Without timers, one empty step stands for each run of them."""

    def __init__(self, words: Sequence[Word], sample: Sample, has_timers: bool, budget: Budget, seed: object) -> None:
        episodes = [Episode(word if has_timers else _shortened(word), {}, (), {}) for word in words]
        super().__init__(episodes, sample, budget, random.Random(str(seed)))
        self._has_timers, self._events, self.is_polishing = has_timers, events_of(sample), False
        steps = accumulate(len(each.word.letters) for each in episodes)
        enough = len(list(takewhile(lambda total: total < tuning.STEPS_FOR_COUNTERS, steps)))
        self.working_set = range(min(len(episodes), (enough // LANES + 1) * LANES))

    def literals(self, lanes: Lanes) -> Sequence[Counters]:
        return [Counters(lanes, self._events, self._has_timers, self._budget)]

    def new_score(self, counting: Counting, allowed: int) -> Endings:
        if not self.is_polishing:
            return CountedEndings(counting, allowed, self._random)
        others = self._counting(near_misses(counting.lanes.episodes, self._random))
        return StrictEndings(counting, allowed, self._random, others)


class _Stretches:
    """Two searches take turns at the `best` draft: one without timers, and one with them."""

    def __init__(self, sample: Sample, seed: object, clock: Clock) -> None:
        self._clock, self._budget, words = clock, Budget(clock), [word for word in sample.words if word.letters]
        words = in_turns((word.outcome, word) for word in random.Random(str(seed)).sample(words, len(words)))
        self._searches = [_Search(words, sample, has_timers, self._budget, seed) for has_timers in (False, True)]
        self._searches[True].vocabulary = self._vocabulary = self._searches[False].vocabulary
        self.judge = self._searches[True].judge
        self._entropy = Endings(self.judge.counting)
        self.at_stake = self._entropy.loss(for_each_event(self.judge))
        """In nats, what the labels alone leave open about the outcomes."""
        self.bonuses = first_times(self.judge)
        self.best = self._start = self.bonuses or plain_endings(self.judge)

    @property
    def fits(self) -> bool:
        return self.judge.fits(self.best)

    @property
    def loss(self) -> float:
        return self._entropy.loss(self.best)

    @property
    def share_explained(self) -> float:
        """By counting, of what would be left if the counters were mere flags."""
        as_flags = min(self.at_stake, self._entropy.loss(capped(self.best, self._vocabulary, 1)))
        return 1 - self.loss / as_flags if as_flags else 0

    def improve(self, has_timers: bool, work: float) -> None:
        search = self._searches[self._wants_timers(has_timers)]
        if not (search.score or self.fits):  # Stocks that stand in for a missing timer would lead it astray.
            search.draft = self._start
        elif search is self._searches[True] or not self._has_a_timer:
            search.draft = self.best
        search.is_polishing = self.fits
        with suppress(Stopped), self._budget.allowing(work):
            search.search()
        if self._clock.has_stopped():
            self._budget.clock = Clock()  # Judging what there is takes no time to speak of.
        is_closer = not self.fits and self._entropy.cost(search.draft) < self._entropy.cost(self.best)
        self.best = search.draft if is_closer or self.judge.fits(search.draft) else self.best

    @property
    def _has_a_timer(self) -> bool:
        return any(each.has_a_timer for each in economies(self.best, self._vocabulary).values())

    def _wants_timers(self, as_planned: bool) -> bool:
        """A stretch goes to the other search if the draft so far speaks for that."""
        (stocks, timers), loss = self._searches, self.loss
        if self._has_a_timer:
            is_worth_it = loss <= (1 - tuning.SHARE_WORTH_A_TIMER) * self._entropy.loss(stocks.draft)
            return as_planned or is_worth_it or self.fits
        return as_planned and (not timers.score or loss > tuning.SHARE_LEFT_FOR_A_TIMER * self.at_stake)


def find_counters(sample: Sample, stretches: Sequence[tuple[bool, float]], seed: object, clock: Clock) -> Attempt:
    search = _Stretches(sample, seed, clock)
    judge = search.judge
    if search.bonuses and search.fits:
        return Attempt(Found(*spelt(judge.with_endings(search.best), judge), is_well_tested=True), False)
    losses = [math.inf, math.inf, search.loss]
    for has_timers, work in stretches if search.at_stake > tuning.LEAST_NATS_FOR_COUNTERS else ():
        is_stuck = losses[-1] > (1 - tuning.HEADWAY_OF_TWO_STRETCHES) * losses[-3]
        if not (search.fits or is_stuck or clock.has_stopped()):
            search.improve(has_timers, work)
            losses.append(search.loss)
    if search.fits and _has_to_count(search.best, judge) and not clock.has_stopped():
        search.improve(False, tuning.WORK_TO_SIMPLIFY_COUNTERS)
    if not (search.fits and (search.bonuses or _has_to_count(search.best, judge))):
        is_near = search.share_explained >= tuning.SHARE_THAT_SHOWS_PROMISE
        return Attempt(None, is_near and not (search.fits or clock.has_stopped()))
    is_well_tested = search.at_stake > tuning.TESTS_PER_NAT * (judge.cost(search.best) - judge.loss(search.best))
    is_well_tested &= not clock.has_stopped()
    return Attempt(Found(*spelt(judge.with_endings(made_safe(search.best, judge)), judge), is_well_tested), False)


def _has_to_count(draft: Candidate, judge: Endings) -> bool:
    """Past two, or past one if a stock is spent on the way. What flags can do is left to the searches for states."""
    others = (effect for each in economies(draft, judge.vocabulary).values() for effect in each.effects[1:])
    return not judge.fits(capped(draft, judge.vocabulary, 1 if any(each.costs for each in others) else 2))


def _shortened(word: Word) -> Word:
    letters = word.letters
    kept = [
        letter != EMPTY or following != EMPTY for letter, following in zip(letters, [*letters[1:], None], strict=True)
    ]
    return word._replace(letters=type(letters)(compress(letters, kept)), rewards=tuple(compress(word.rewards, kept)))
