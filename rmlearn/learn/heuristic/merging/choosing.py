"""Which account of the words to believe, and whether its automaton has learned anything."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.heuristic.merging.merger import Automaton, Merger
from rmlearn.learn.heuristic.merging.scores import endings, walks
from rmlearn.learn.heuristic.merging.search import improved
from rmlearn.learn.heuristic.merging.tree import Tree
from rmlearn.model.traces import Outcome


class Choice(NamedTuple):
    automaton: Automaton
    generalises: bool


def likeliest(tree: Tree, noise: float, rng: np.random.Generator, budget: Budget) -> Choice | None:
    """An automaton that is shorter to describe than the outcomes themselves is sure to generalise (Occam's razor).

    Walks are learned from far fewer words than that takes, so they may show it on words that are held out instead.
    """
    counts = Counter(word.outcome for word in tree.words)
    nats_of_a_list = -sum(count * math.log(count / counts.total()) for count in counts.values())
    nats_of_a_list *= sum(word.copies for word in tree.words) / counts.total() if noise else 1
    by_walks, by_endings = (Merger(tree, account, noise, budget) for account in (walks, endings))

    def is_short(automaton: Automaton | None) -> bool:
        return automaton is not None and automaton.nats_for_outcomes < nats_of_a_list

    def searched(merger: Merger, start: Automaton | None) -> Automaton | None:
        with budget.allowing(budget.left * tuning.SHARE_FOR_ONE_ACCOUNT):
            return start and improved(start, merger, rng)

    walked = by_walks.completed()
    with budget.allowing(budget.spent * tuning.WORK_AGAINST_SHORT_WALKS if is_short(walked) else math.inf):
        ended = by_endings.completed()
    if ended and is_short(ended) and (not walked or ended.nats_for_outcomes < walked.nats_for_outcomes):
        return Choice(searched(by_endings, ended) or ended, True)
    if (walked := searched(by_walks, walked)) and is_short(walked):
        return Choice(walked, True)
    trial = _cross_validated(tree, noise, rng, budget) if walked else Trial()
    if trial.accuracy < tuning.ACCURACY_THAT_IS_PLAIN and (ended := searched(by_endings, ended)) and is_short(ended):
        return Choice(ended, True)
    # With no end marker, the last letter alone may tell much of the outcome.
    is_enough = trial.accuracy >= tuning.ACCURACY_THAT_IS_PLAIN or (tree.end_marker is not None and trial.beats_chance)
    best = walked if is_enough else min(filter(None, (walked, ended)), key=lambda a: a.nats_for_outcomes, default=None)
    return best and Choice(best, is_enough)


class Trial(NamedTuple):
    accuracy: float = 0
    """The mean over the outcomes."""
    beats_chance: bool = False


def _cross_validated(tree: Tree, noise: float, rng: np.random.Generator, budget: Budget) -> Trial:
    """Walks are learned from all but one fold of the words, and tried on that. Folds stop once the result is plain."""
    is_right: dict[Outcome, list[bool]] = {}
    trial = Trial()
    for fold in range(tuning.FOLDS_FOR_MERGING):
        kept = [word for index, word in enumerate(tree.words) if index % tuning.FOLDS_FOR_MERGING != fold]
        if not (kept and (automaton := _walked(kept, tree.letters, noise, rng, budget))):
            break
        for word in tree.words[fold :: tuning.FOLDS_FOR_MERGING]:
            is_right.setdefault(word.outcome, []).append(automaton.is_right_on(word))
        accuracy, chance = fmean(map(fmean, is_right.values() or [[0]])), 1 / max(1, len(is_right))
        deviation = math.sqrt(sum(1 / len(each) for each in is_right.values())) * chance / 2
        trial = Trial(accuracy, accuracy > chance + tuning.DEVIATIONS_BEYOND_CHANCE * deviation)
        if trial.beats_chance:
            return trial
    return Trial()


def _walked(
    words: Sequence[Word], letters: int, noise: float, rng: np.random.Generator, budget: Budget
) -> Automaton | None:
    merger = Merger(Tree(words, letters, budget), walks, noise, budget)
    automaton = merger.completed()
    with budget.allowing(tuning.WORK_FOR_A_FOLD):
        return automaton and improved(automaton, merger, rng)
