"""Which steps show a choice of the agent's, and how well the latest few of them predict the next."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rmlearn.learn.data.arrays import Array, presence
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word

NO_EVENT = -1
"""The context of a step that shows no choice of the agent's. Its code does not depend on the machine."""

_PERSISTENT_ODDS = 3
"""Labels persist if having just held multiplies a proposition's odds by this. A purposeful agent alone does less."""
_FAILURES_TO_DO_WITHOUT_SCENERY, _MOST_SCENERY_TO_KEEP = 10, 10
"""With fewer failures the outcomes say so little that a few such propositions are better kept as events than lost."""
_STEPS_THAT_SHOW_A_TIE = 20
"""A proposition that fewer steps show may come with another by chance."""
_EVENTS_RECALLED = 3
"""Enough to tell where a script has got to, even if it repeats itself."""
_PRIOR_EVENTS = 5
"""What follows some events leans on what follows fewer of them, as on so many cases."""


class Labels:
    """The words' steps, end to end. Empty steps are passed over, so that dropping them changes nothing.

    Labels may describe whole situations, with propositions that last and that imply one another, as a red key in hand
    is a key in hand. These are scenery. They come and go as the world's physics has it, so they are no events, and only
    the outcomes can make a machine test them.
    """

    def __init__(self, words: Sequence[Word], sample: Sample) -> None:
        self.bounds = np.cumsum([0, *(len(word.letters) for word in words)])
        self.copies = np.array([word.copies for word in words])
        self.is_asked = np.array([word.asked for word in words])
        """By word, like the two before."""
        self.letter = np.fromiter(chain.from_iterable(word.letters for word in words), np.int64)
        self.word = np.repeat(np.arange(len(words)), np.diff(self.bounds))
        """By step, like the one before."""
        self.present: Array = presence(sample) if sample.propositions else np.zeros((1, len(sample.alphabet)), bool)
        """By proposition and letter."""
        self._shown = shown = np.flatnonzero(self.letter)
        previous = np.where(np.diff(self.word[shown], prepend=-1), 0, np.roll(self.letter[shown], 1))
        pairs, self._pair = np.unique(previous * len(sample.alphabet) + self.letter[shown], return_inverse=True)
        before, now = (self.present[:, each] for each in np.divmod(pairs, len(sample.alphabet)))
        self._uses = np.bincount(self._pair, (self.copies * ~self.is_asked)[self.word[shown]], len(pairs))
        kept, lost, gained, never = ((a & b) @ self._uses for a in (before, ~before) for b in (now, ~now))
        # This is the Mantel-Haenszel odds ratio over all propositions.
        labels_persist = kept @ never > _PERSISTENT_ODDS * (lost @ gained)
        self.is_scenery = np.zeros(len(self.present), bool)
        """By proposition."""
        is_tied = _is_tied(now, self._uses) if labels_persist else self.is_scenery
        is_kept = sample.failures < _FAILURES_TO_DO_WITHOUT_SCENERY and is_tied.sum() <= _MOST_SCENERY_TO_KEEP
        if not is_kept and 2 * now[is_tied].any(axis=0) @ self._uses > self._uses.sum():
            self.is_scenery = is_tied | (kept * never > _PERSISTENT_ODDS * lost * gained)
        now = now & ~self.is_scenery[:, None]
        self._held = before & now & labels_persist
        self._is_new = now & ~self._held

    def begins(self, proposition: int | None = None) -> Array:
        """By step, whether that proposition, or any, has just come true."""
        is_new = np.asarray(self._is_new.any(axis=0)) if proposition is None else self._is_new[proposition]
        begins = np.zeros(len(self.letter), bool)
        begins[self._shown] = is_new[self._pair]
        return begins

    def contexts(self) -> Array:
        """By step: a number for the part of its label that was there already, or NO_EVENT."""
        is_event, overlaps = self._is_new.any(axis=0), self._held.any(axis=0)
        if self._uses @ (is_event & overlaps) < self._uses @ (is_event & ~overlaps):
            # Overlaps are then accidents on the way. Guards would grow literals only to predict them.
            is_event &= ~overlaps
        context_of_pair = np.full(len(self._uses), NO_EVENT)
        if is_event.any():
            context_of_pair[is_event] = np.unique(self._held[:, is_event], axis=1, return_inverse=True)[1].ravel()
        context = np.full(len(self.letter), NO_EVENT)
        context[self._shown] = context_of_pair[self._pair]
        return np.where(self.is_asked[self.word], NO_EVENT, context)

    def bits_by_recall(self, steps: Array) -> Array:
        """For each of these steps, the bits that it takes to state given the few before it, as the others have it."""
        letter, word, letters = self.letter[steps], self.word[steps], self.present.shape[1]
        chance, history, weight = np.full(len(steps), 1 / letters), np.zeros(len(steps), np.int64), self.copies[word]
        for back in range(1, _EVENTS_RECALLED + 2):
            followed = np.unique(history * letters + letter, return_inverse=True)[1]
            alike, all_told = (np.bincount(key, weight)[key] - 1 for key in (followed, history))
            chance = (alike + _PRIOR_EVENTS * chance) / (all_told + _PRIOR_EVENTS)
            earlier = np.roll(letter, back) * (np.roll(word, back) == word) * (np.arange(len(word)) >= back)
            history = np.unique(history * letters + earlier, return_inverse=True)[1]
        return np.asarray(-weight * np.log2(chance))


def _is_tied(present: Array, uses: Array) -> Array:
    """By proposition: whether it never holds without some other one that does not always hold, or the reverse."""
    together = (present * uses) @ present.T
    steps = together.diagonal()
    implies = (together == steps[:, None]) & (steps[:, None] >= _STEPS_THAT_SHOW_A_TIE) & (steps < uses.sum())
    np.fill_diagonal(implies, False)
    return np.asarray(implies.any(axis=0) | implies.any(axis=1))
