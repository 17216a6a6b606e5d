"""A guess at which propositions matter. It steers the search, and no proof rests on it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.model.traces import Outcome

_WORDS_PER_OUTCOME = 300
_GROWTH = 1.25


def views(sample: Sample, budget: Budget) -> list[int]:
    """Ever larger sets of propositions, short of all, as masks. First come those that an ending never goes without."""
    seen: dict[Outcome, list[int]] = {outcome: [] for outcome in Outcome}
    for letters, outcome, *_ in sample.words[:: len(sample.words) // (10 * _WORDS_PER_OUTCOME) + 1]:
        if len(seen[outcome]) < _WORDS_PER_OUTCOME:
            budget.charge(len(letters) + 2 * len(sample.propositions))
            seen[outcome].append(reduce(or_, map(sample.masks.__getitem__, set(letters)), 0))

    def relevance(bit: int) -> float:
        return max(
            _share_without(bit, (mask for other in seen if other is not ending for mask in seen[other]))
            / _share_without(bit, seen[ending])
            for ending in (Outcome.GOAL, Outcome.DEAD_END)
            if seen[ending]
        )

    if not seen[Outcome.GOAL] and not seen[Outcome.DEAD_END]:
        return []
    ranked = sorted((1 << index for index in range(len(sample.propositions))), key=relevance, reverse=True)
    result, size = [], 1
    while size < len(ranked):
        result.append(sum(ranked[:size]))
        size = max(size + 1, int(size * _GROWTH))
    return result


def _share_without(bit: int, masks: Iterable[int]) -> float:
    """Smoothed, so that it is never zero."""
    without = [not mask & bit for mask in masks]
    return (sum(without) + 1) / (len(without) + 2)
