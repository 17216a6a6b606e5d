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
    accuracy: float | None = None
    """On words that were held out, where it took those to tell."""

    def is_a_table(self, has_empty_steps: bool) -> bool:
        """Otherwise an agent may have made the words, and the searches for rules would generalise better.

        An agent idles, tries anything anywhere, and has a task in which most events do the same as some other.
        """
        targets = self.automaton.targets
        traffic = self.automaton.traffic * (targets >= 0)
        letters, states = traffic.sum(axis=0), traffic.sum(axis=1)
        forbidden = states @ (traffic == 0) @ letters / max(1, traffic.sum()) ** 2
        least = tuning.LEAST_SHARE_FORBIDDEN_IN_TIME if has_empty_steps else tuning.LEAST_SHARE_FORBIDDEN
        if self.automaton.forbids and forbidden >= least:
            return True
        different = sum(len(set(row[row >= 0])) for row in targets)
        is_sure = self.accuracy is None or np.count_nonzero(letters) <= tuning.MOST_LETTERS_WITHOUT_AN_AGENT
        return bool(is_sure and different >= tuning.LEAST_TARGETS_PER_MOVE * (targets >= 0).sum())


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

    with budget.allowing(work := budget.left * tuning.SHARE_FOR_A_FIRST_PASS):
        walked = by_walks.completed()
    with budget.allowing(min(work, budget.spent * tuning.WORK_AGAINST_SHORT_WALKS) if is_short(walked) else work):
        ended = by_endings.completed()
    if not (is_short(ended) and _is_shorter(ended, walked)):
        walked = searched(by_walks, walked)
    if ended and is_short(ended) and _is_shorter(ended, walked):
        return Choice(searched(by_endings, ended) or ended, True)
    if walked and is_short(walked):
        return Choice(walked, True)
    trial = _cross_validated(tree, noise, rng, budget) if walked else Trial()
    if trial.accuracy < tuning.ACCURACY_THAT_IS_PLAIN:
        if (ended := searched(by_endings, ended)) and is_short(ended):
            return Choice(ended, True)
        # A search that has stalled far from the truth may yet fall into place.
        if (walked := walked and improved(walked, by_walks, rng, patience=math.inf)) and is_short(walked):
            return Choice(walked, True)
    # With no end marker, the last letter alone may tell much of the outcome.
    is_enough = trial.beats_chance and (tree.end_marker is not None or trial.accuracy >= tuning.ACCURACY_THAT_IS_PLAIN)
    best = ended if not is_enough and _is_shorter(ended, walked) else walked
    return best and Choice(best, is_enough, trial.accuracy)


def _is_shorter(ended: Automaton | None, walked: Automaton | None) -> bool:
    """Where the two are the same, walks are safer, since they forbid what no word did."""
    return ended is not None and (walked is None or ended.nats_for_outcomes < walked.nats_for_outcomes)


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
        if trial.beats_chance and trial.accuracy >= tuning.ACCURACY_THAT_IS_PLAIN:
            break
    return trial


def _walked(
    words: Sequence[Word], letters: int, noise: float, rng: np.random.Generator, budget: Budget
) -> Automaton | None:
    merger = Merger(Tree(words, letters, budget), walks, noise, budget)
    automaton = merger.completed()
    with budget.allowing(tuning.WORK_FOR_A_FOLD):
        return automaton and improved(automaton, merger, rng)
