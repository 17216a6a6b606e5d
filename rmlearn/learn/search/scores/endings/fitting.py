"""A search by the endings, on a working set that grows until its draft fits all of a task's episodes."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from functools import cached_property

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.restarts import search
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.vocabulary import Literals, Vocabulary
from rmlearn.learn.search.working_set import on_a_working_set


class Fitting:
    """`draft` is the best so far, also after the work has run out. A subclass says what else guards may test."""

    def __init__(self, episodes: Sequence[Episode], sample: Sample, budget: Budget, rng: random.Random) -> None:
        self._episodes, self._sample, self._budget, self._random = episodes, sample, budget, rng
        self.draft: Candidate = ()
        self.vocabulary = Vocabulary([Propositions(count := len(sample.propositions))], count)
        self.working_set: Sequence[int] = ()
        """The numbers of the episodes that the search looks at."""
        self.score: Endings | None = None
        """That of the latest working set."""

    def literals(self, lanes: Lanes) -> Sequence[Literals]:
        raise NotImplementedError

    def new_score(self, counting: Counting, allowed: int) -> Endings:
        return Endings(counting, allowed)

    def search(self) -> None:
        found = on_a_working_set(
            self.working_set, self.draft, self._search, self._misjudged, tuning.MISJUDGED_EPISODES_ADDED
        )
        *_, self.draft = (), *found

    @cached_property
    def judge(self) -> Endings:
        """It counts the errors on all the episodes."""
        is_whole = self.score and len(self.working_set) == len(self._episodes)
        counting = self.score.counting if self.score and is_whole else self._counting(self._episodes)
        return Endings(counting, self._allowed(len(self._episodes)), counts_errors=True)

    @property
    def fits(self) -> bool:
        return bool(self.draft) and self.judge.fits(self.draft)

    def _search(self, numbers: Sequence[int], start: Candidate) -> Iterator[Candidate]:
        is_same, allowed = self.score and len(numbers) == len(self.working_set), self._allowed(len(numbers))
        counting = (
            self.score.counting if self.score and is_same else self._counting([self._episodes[n] for n in numbers])
        )
        self.working_set, self.score = numbers, self.new_score(counting, allowed)
        for draft in search(start, self.score, self._random):
            self.draft = draft
        # Entropy also pays for rules that merely make a wrong outcome less surprising.
        yield Descent(Endings(counting, allowed, counts_errors=True)).polished(self.draft) if allowed else self.draft

    def _misjudged(self, draft: Candidate) -> Sequence[int]:
        """With noise those would mostly be the wrong ones."""
        is_worth_more = self.score and not self._sample.max_wrong_traces and self.score.fits(draft)
        return list(map(int, self.judge.misjudged(draft))) if is_worth_more else []

    def _counting(self, episodes: Sequence[Episode]) -> Counting:
        lanes = Lanes(episodes, self._sample)
        kinds = [Propositions(len(self._sample.propositions), lanes), *self.literals(lanes)]
        return Counting(lanes, self.vocabulary.over(kinds), self._budget)

    def _allowed(self, episodes: int) -> int:
        spare = self._sample.max_wrong_traces - self._sample.already_set_aside
        return math.ceil(spare * episodes / len(self._episodes))
