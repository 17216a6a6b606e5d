"""The searches under the chance scores, as functions that a worker can run. Each returns its best if the clock stops.

A draft has no final states here: what a rule's steps did says how it ends.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.data.arrays import ENDING, GOAL, GOES_ON, OUTCOMES
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY, in_order
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate
from rmlearn.learn.hypothesis.description.length import Description, spread
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search import moves
from rmlearn.learn.search.annealing.search import Search
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import tidied
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.restarts import search
from rmlearn.learn.search.scores.chance import Chance, ChanceAndAgent, nats
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.vocabulary import Vocabulary
from rmlearn.model.traces import Outcome

_LONGEST_WAIT = 12
_LANES: WeakKeyDictionary[Sample, dict[int | None, Lanes]] = WeakKeyDictionary()


class Standing(NamedTuple):
    """Where one task's search has got to."""

    best: Candidate
    loss: float
    """In nats: what it leaves open about the endings, with the price of its chances."""
    is_nearly_certain: bool
    has_stages: bool
    """No goal is reached from its first state, and the goal's last step is elsewhere in vain."""
    is_described: bool = False
    """The agent's behaviour had a say in it."""


def score_of(sample: Sample, clock: Clock, seed: int | None = None) -> Chance:
    """With a seed, on a random part of a large sample. It is not chosen by outcome, which would shift the chances."""
    if seed not in (known := _LANES.setdefault(sample, {})):
        known[seed] = _lanes(sample, seed)
    lanes, count = known[seed], len(sample.propositions)
    return Chance(Counting(lanes, Vocabulary([Propositions(count, lanes)], count), Budget(clock)))


def _lanes(sample: Sample, seed: int | None) -> Lanes:
    """They hold a copy of the sample, so that they do not keep it alive."""
    words = [word for word in sample.words if word.letters for _ in range(word.copies)]
    if seed is not None:
        words = random.Random(seed).sample(words, min(len(words), tuning.EPISODES_UNDER_CHANCE))
        steps = accumulate(len(word.letters) for word in words)
        words = words[: 1 + len(list(takewhile(lambda total: total < tuning.STEPS_UNDER_CHANCE, steps)))]
    return Lanes([Episode(word, {}, (), {}) for word in words], replace(sample))


def without_endings(draft: Candidate) -> Candidate:
    return tidied(rule._replace(target=max(rule.target, STAY)) for rule in draft)


def descended(sample: Sample, start: Candidate, clock: Clock, seed: int) -> Standing:
    score = score_of(sample, clock, seed)
    near_first = Chance(score.counting, tiers=[moves.NEAR, moves.FAR])
    return _standing(sample, _last(Descent(near_first).path(start), start, score.budget, tuning.FIRST_DESCENT))


def searched(sample: Sample, start: Candidate, work: float, clock: Clock, seed: int) -> Standing:
    score, whole = score_of(sample, clock, seed), score_of(sample, clock)
    best = _last(search(start, score, random.Random(seed)), start, score.budget, work)
    if len(score.counting.lanes.episodes) < len(whole.counting.lanes.episodes):
        best = _last(Descent(whole).path(best), best, whole.budget, work)
    return _standing(sample, best)


def described(sample: Sample, standing: Standing, start: Candidate, work: float, clock: Clock, seed: int) -> Standing:
    budget, best = Budget(clock), list[Candidate]()
    for problem, share in _problems(sample):
        annealing = Search(spread(problem.sample), problem, DESCRIPTION, seed, budget, ChanceAndAgent)
        best.append(_last(annealing.machines(start), (), budget, share * work))
    return likeliest(sample, standing, best)


def likeliest(sample: Sample, standing: Standing, proposals: Iterable[Candidate]) -> Standing:
    """By the outcomes and the agent together, among the drafts that tell the outcomes about as well as the standing."""
    both = with_the_agent(sample, Budget(Clock()))
    others = (_standing(sample, without_endings(draft)) for draft in proposals)
    options = [standing, *(each for each in others if each.loss < standing.loss + tuning.SLACK_FOR_THE_AGENT)]
    best = min(options, key=lambda each: both.bits(both.with_endings(each.best)))
    return best._replace(has_stages=True, is_described=standing.is_described or len(options) > 1)


def _problems(sample: Sample) -> Iterator[tuple[Problem, float]]:
    """Each with its share of the work. Empty steps seldom matter, and the search is far quicker without them."""
    ends_on_one = any(word.letters[-1] == EMPTY for word in sample.words if word.outcome is not Outcome.INCOMPLETE)
    they_matter = ends_on_one or _waiting_shifts_the_odds(sample)
    if not ends_on_one:
        events = replace(sample, words=in_order(word.without_empty_steps() for word in sample.words))
        yield Problem(events, (), True), tuning.SHARE_FOR_EMPTY_STEPS if they_matter else 1
    if EMPTY in sample.letters_seen:
        yield Problem(sample, (), False), 1 if they_matter else tuning.SHARE_FOR_EMPTY_STEPS


def _waiting_shifts_the_odds(sample: Sample) -> bool:
    """Whether the goals' last events work more or less often after a few empty steps, as under a deadline."""
    last, counts = {letters[-1] for letters in sample.goals}, np.zeros((_LONGEST_WAIT + 1, OUTCOMES))
    for word in spread(sample):
        events = [-1, *(step for step, letter in enumerate(word.letters) if letter != EMPTY)]
        for before, step in pairwise(events):
            outcome = ENDING[word.outcome] if step + 1 == len(word.letters) else GOES_ON
            counts[min(step - before - 1, _LONGEST_WAIT), outcome] += word.copies * (word.letters[step] in last)
    shorter, every = counts.cumsum(axis=0), counts.sum(axis=0, keepdims=True)
    return bool((nats(shorter) + nats(every - shorter)).min() < nats(every)[0] - tuning.MARGIN_OF_A_RIVAL)


def with_the_agent(sample: Sample, budget: Budget) -> ChanceAndAgent:
    return ChanceAndAgent(Description(spread(sample), sample), Problem(sample, (), False), budget)


def _last(drafts: Iterable[Candidate], last: Candidate, budget: Budget, work: float) -> Candidate:
    with suppress(Stopped), budget.allowing(work):
        for last in drafts:  # noqa: B007
            pass
    return last


def _standing(sample: Sample, draft: Candidate) -> Standing:
    score = score_of(sample, Clock())
    goals = score.outcomes(draft)[:, GOAL]
    sources = [*(rule.source for rule in draft), *range(len(goals) - len(draft))]
    waits = not any(count for source, count in zip(sources, goals, strict=True) if source in (EVERYWHERE, 0))
    last = {letters[-1] for letters in sample.goals}
    is_in_vain = any(not last.isdisjoint(word.letters[:-1]) for word in sample.words)
    return Standing(draft, score.loss(draft), score.is_nearly_certain(draft), waits and is_in_vain)
