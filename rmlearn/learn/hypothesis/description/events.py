"""Which steps show a choice of the agent's, and how well the latest few of them predict the next."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NO_EVENT = -1
"""The context of a step that shows no choice of the agent's. Its code does not depend on the machine."""

_PERSISTENT_ODDS = 3
"""Labels persist if having just held multiplies a proposition's odds by this. A purposeful agent alone does less."""
_EVENTS_RECALLED = 3
"""Enough to tell where a script has got to, even if it repeats itself."""
_PRIOR_EVENTS = 5
"""What follows some events leans on what follows fewer of them, as on so many cases."""


def contexts(letter: Array, word: Array, copies: Array, present: Array) -> Array:
    """By step: a number for the part of its label that was there already, or NO_EVENT.

    `present` is by proposition and letter. Empty steps are passed over, so that dropping them changes nothing.
    """
    shown = np.flatnonzero(letter)
    previous = np.where(np.diff(word[shown], prepend=-1), 0, np.roll(letter[shown], 1))
    letters = present.shape[1]
    pairs, pair = np.unique(previous * letters + letter[shown], return_inverse=True)
    before, now = present[:, pairs // letters], present[:, pairs % letters]
    uses = np.bincount(pair, copies[word[shown]])
    held = before & now & _labels_persist(before, now, uses)
    is_event, overlaps = (now & ~held).any(axis=0), held.any(axis=0)
    if uses @ (is_event & overlaps) < uses @ (is_event & ~overlaps):
        # Overlaps are then accidents on the way. Guards would grow literals only to predict them.
        is_event &= ~overlaps
    context_of_pair = np.full(len(pairs), NO_EVENT)
    context_of_pair[is_event] = np.unique(held[:, is_event], axis=1, return_inverse=True)[1].ravel()
    context = np.full(len(letter), NO_EVENT)
    context[shown] = context_of_pair[pair]
    return context


def _labels_persist(before: Array, now: Array, uses: Array) -> bool:
    """By the Mantel-Haenszel odds ratio over all propositions."""
    kept, lost, gained, never = ((a & b) @ uses for a in (before, ~before) for b in (now, ~now))
    return bool(kept @ never > _PERSISTENT_ODDS * (lost @ gained))


def bits_by_recall(letter: Array, word: Array, copies: Array) -> Array:
    """By event, the bits that it takes to state given the few before it. Only other events are counted for it."""
    letters, weight = int(letter.max(initial=0)) + 1, copies[word]
    chance, history = np.full(len(letter), 1 / letters), np.zeros(len(letter), np.int64)
    for back in range(1, _EVENTS_RECALLED + 2):
        followed = np.unique(history * letters + letter, return_inverse=True)[1]
        alike, all_told = (np.bincount(key, weight)[key] - 1 for key in (followed, history))
        chance = (alike + _PRIOR_EVENTS * chance) / (all_told + _PRIOR_EVENTS)
        earlier = np.roll(letter, back) * (np.roll(word, back) == word) * (np.arange(len(word)) >= back)
        history = np.unique(history * letters + earlier, return_inverse=True)[1]
    return np.asarray(-weight * np.log2(chance))
