"""The steps on which an episode may end or be paid, and the features that labels have."""

from __future__ import annotations

import math
from collections.abc import Set
from itertools import chain

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import DEAD_END, ENDING, GOES_ON, OUTCOMES, Array, labels_as_rows
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.heuristic.cues.trees import Grower
from rmlearn.learn.hypothesis.description.length import spread

ALWAYS = 0
"""The feature that every label has. A register has it once it is set."""

_MOST_MARKS = 8
"""More rewards than this are measurements, and only the endings are told."""
_MOST_PAIRABLE = 64
"""Those that decisions hold most often, as against other steps. The rest are most likely scenery."""
_FEW_FEATURES, _TIMES_AS_OFTEN, _LARGE_SHARE = 96, 1.6, 0.35
"""Of more, a cue or an answer must hold one so much more often than other steps do, or in so large a share."""
_DEVIATIONS = 5
"""So far above chance, a feature goes with the decisions, even if it lasts for some steps."""
_MOST_WHOLE_LABELS, _MOST_PAIRS = 64, 128
"""The commonest. They let a register tell a cue from a decoy that has only a part of it."""
_SHARE_OF_A_COMMON_FEATURE = 0.25
"""Of the words."""
_RATE_OF_SLIPS = 0.01
"""With noise, labels that end episodes less often than this decide nothing."""
_WORK_PER_STEP = 2


class Decisions:
    """A step's mark stands for its ending and its reward. `holds` is by letter and feature, with a last row for none.

    The `plain` first features are ALWAYS and the propositions. The others are pairs of those, and whole labels.
    """

    def __init__(self, sample: Sample, budget: Budget) -> None:
        self.sample, self.budget, words = sample, budget, spread(sample)
        self.bounds = np.cumsum([0, *(len(word.letters) for word in words)])
        self.letter = np.fromiter(chain.from_iterable(word.letters for word in words), np.int64)
        """By step, with the words end to end."""
        budget.charge(_WORK_PER_STEP * (len(self.letter) + sum(map(len, sample.alphabet))))
        ending = np.full(len(self.letter), GOES_ON)
        ending[self.bounds[1:] - 1] = [ENDING[word.outcome] for word in words]
        levels = np.fromiter(chain.from_iterable(word.rewards or [0] * len(word.letters) for word in words), np.int64)
        is_told = len(np.unique(ending + OUTCOMES * levels)) <= _MOST_MARKS
        marks, mark = np.unique(ending + OUTCOMES * levels * is_told, return_inverse=True)
        self.endings = marks % OUTCOMES
        """By mark."""
        self.usual = int(np.bincount(mark, self.endings[mark] == GOES_ON, 1).argmax())
        """The mark of a step on which nothing happens."""
        self.prizes = [each for each, end in enumerate(self.endings) if each != self.usual and end != DEAD_END]
        self.uses = uses = np.bincount(self.letter, minlength=len(sample.alphabet))
        everything = labels_as_rows(sample)
        self._columns = _distinct(everything)
        plain = everything[:, self._columns]
        holds = np.hstack([plain, *_compounds(plain, uses)])
        self.plain, holds = plain.shape[1], holds[:, _distinct(holds)]
        self.holds = np.vstack([holds, np.zeros(holds.shape[1], bool)])
        self.price = 1 + math.log(holds.shape[1])
        """In nats, for naming a feature."""
        self.common = self._common_features()
        self.decides = self._deciding_letters(uses, np.bincount(self.letter, mark != self.usual, len(uses)))
        self.step = np.flatnonzero(self.decides[self.letter])
        self.word, self.mark = np.searchsorted(self.bounds, self.step, "right") - 1, mark[self.step]
        """By decision, like the one before."""
        here, anywhere = (uses * self.decides) @ plain, uses @ plain
        self._shares = anywhere / uses.sum()
        excess = here * np.log((here + 1) / (anywhere + 1) * (uses.sum() + 1) / (len(self.step) + 1))
        varying = np.flatnonzero((here > 0) & (here < len(self.step)))
        self.pairable = np.sort(varying[np.argsort(-excess[varying].round(6), kind="stable")[:_MOST_PAIRABLE]])
        by_chance = self._shares * len(self.step)
        self.answers = self.pairable[(here > by_chance + _DEVIATIONS * np.sqrt(by_chance + 1))[self.pairable]]
        """Those of them that scenery would not have."""

    def can_go_wrong(self) -> bool:
        """Whether steps that look alike have earned a prize, and have had some other ending or reward too."""
        leaf, marks = self._leaf[self.letter[self.step]], len(self.endings)
        counts = np.bincount(leaf * marks + self.mark, minlength=(self._leaf.max() + 1) * marks).reshape(-1, marks)
        counts[:, self.usual] = 0
        winning = counts[counts[:, self.prizes].any(axis=1)]
        return bool((winning.sum(axis=1) - winning.max(axis=1, initial=0)).sum() > self.sample.max_wrong_traces / 4)

    def standing_out(self, letters: Array) -> Array:
        """By plain feature, whether a tree may test it on these letters. Of hundreds, some would explain any slip."""
        if self.plain <= _FEW_FEATURES or not len(letters := letters[letters >= 0]):
            return np.ones(self.plain, bool)
        share = self.holds[letters, : self.plain].mean(axis=0)
        return np.asarray((share > _TIMES_AS_OFTEN * self._shares) | (share > _LARGE_SHARE))

    def propositions_behind(self, features: Set[int]) -> list[int] | None:
        """With those that tell which steps are decisions. None if it may take all."""
        if self.sample.levels or any(each >= self.plain for each in features):
            return None
        return [self._columns[each] - 1 for each in sorted({*features, *self._deciding} - {ALWAYS})]

    def _common_features(self) -> list[int]:
        """Those that many words show, and so that could stand between a cue and its use."""
        shown = np.bitwise_or.reduceat(np.packbits(self.holds, axis=1)[self.letter], self.bounds[:-1])
        shares = np.unpackbits(shown, axis=1)[:, 1 : self.holds.shape[1]].mean(axis=0)
        return [1 + int(each) for each in np.flatnonzero(shares >= _SHARE_OF_A_COMMON_FEATURE)]

    def _deciding_letters(self, uses: Array, events: Array) -> Array:
        """Those that a tree with no memory cannot tell from the ones on which something has happened."""
        features, decides = self.holds[:-1, : self.plain], np.zeros(len(uses), bool)
        counts = np.column_stack([uses - events, events])
        # With many empty steps, the tree has to say what a decision holds, and not what it lacks.
        counts[EMPTY] = uses.sum(), 0
        tree = Grower(features, counts, self.budget).cheapest([1])
        self._leaf = np.zeros(len(uses), int)
        self._deciding, slips = tree.tested, _RATE_OF_SLIPS * bool(self.sample.max_wrong_traces)
        for number, (leaf, letters) in enumerate(tree.leaves(features)):
            self._leaf[letters] = number
            decides[letters] = EMPTY not in letters and leaf.counts[1] > slips * leaf.counts.sum()
        return decides


def _compounds(plain: Array, uses: Array) -> tuple[Array, Array]:
    """Only where labels recur. Where few do, pairs are as many as they are accidental."""
    common = np.argsort(-uses, kind="stable")[:_MOST_WHOLE_LABELS]
    common = common[plain[common, 1:].any(axis=1)]
    together = np.triu((plain[common, 1:].T * uses[common]) @ plain[common, 1:], 1)
    pairs = np.argsort(-together, axis=None, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(together))]
    first, second = np.unravel_index(pairs, together.shape)
    do_recur = 2 * uses[common].sum() > uses[1:].sum()
    both, whole = plain[:, first + 1] & plain[:, second + 1], np.arange(len(plain))[:, None] == common
    return (both, whole) if do_recur else (both[:, :0], whole[:, :0])


def _distinct(columns: Array) -> list[int]:
    """The first of each set of features that hold on the same letters."""
    first: dict[bytes, int] = {}
    for number, packed in enumerate(np.packbits(columns, axis=0).T):
        first.setdefault(packed.tobytes(), number)
    return list(first.values())
