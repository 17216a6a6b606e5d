"""Words laid end to end in arrays. Steps that are alike in all that the code asks about share a symbol."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.model.traces import Outcome

Array = NDArray[Any]

NO_EVENT = -1
"""The context of a step that shows no choice of the agent's. Its code does not depend on the machine."""
OUTCOMES = 3
GOES_ON, GOAL, DEAD_END = range(OUTCOMES)
_MARK = {Outcome.INCOMPLETE: GOES_ON, Outcome.GOAL: GOAL, Outcome.DEAD_END: DEAD_END}

_PERSISTENT_ODDS = 3
"""Labels persist if having just held multiplies a proposition's odds by this. A purposeful agent alone does less."""


class Steps(NamedTuple):
    bounds: Array
    """Word w is steps bounds[w] to bounds[w + 1]."""
    copies: Array
    """By word."""
    symbol: Array
    """By step."""
    letter: Array
    """By symbol."""
    mark: Array
    """By symbol, what a machine must get right: OUTCOMES * reward class + the outcome so far."""
    marks: int
    context: Array
    """By symbol, in rising order: a number for the part of the label that was there already, or NO_EVENT."""
    context_bounds: Array
    """Context c is symbols context_bounds[c] to context_bounds[c + 1]."""
    holds: Array
    """By literal and symbol. Literal 0 is true, 2p + 1 says that p is present and 2p + 2 that it is absent."""
    has_conjunctions: bool
    """Some label has several propositions."""
    ignores_empty_steps: bool


def pack(words: Sequence[Word], sample: Sample, ignores_empty_steps: bool) -> Steps:
    """There must be a word, and each must have a letter."""
    bounds = np.cumsum([0, *(len(word.letters) for word in words)])
    copies = np.array([word.copies for word in words])
    letter = np.fromiter(chain.from_iterable(word.letters for word in words), np.int64)
    mark, masks = OUTCOMES * _reward_classes(words, sample), sample.masks
    mark[bounds[1:] - 1] += [_MARK[word.outcome] for word in words]
    present = np.array([[mask >> bit & 1 for mask in masks] for bit in range(max(*masks, 1).bit_length())], bool)
    context = _contexts(letter, bounds, copies, present)
    key = ((context - NO_EVENT) * len(masks) + letter) * (mark.max() + 1) + mark
    _, first, symbol = np.unique(key, return_index=True, return_inverse=True)
    holds = np.ones((2 * len(present) + 1, len(first)), bool)
    holds[1::2], holds[2::2] = present[:, letter[first]], ~present[:, letter[first]]
    return Steps(
        bounds=bounds,
        copies=copies,
        symbol=symbol.astype(np.uint32),
        letter=letter[first],
        mark=mark[first],
        marks=int(mark.max()) + 1,
        context=context[first],
        context_bounds=np.searchsorted(context[first], np.arange(context.max() + 2)),
        holds=holds,
        has_conjunctions=any(mask.bit_count() > 1 for mask in masks),
        ignores_empty_steps=ignores_empty_steps,
    )


def sampled(steps: Steps, rng: np.random.Generator, words: int | None, horizon: int | None) -> Steps:
    """So many words, or all, in a random order and cut off at the horizon."""
    order = rng.permutation(len(steps.copies))[:words]
    lengths = np.diff(steps.bounds)[order].clip(0, horizon)
    bounds = np.append(0, np.cumsum(lengths))
    source = np.arange(bounds[-1]) + np.repeat(steps.bounds[order] - bounds[:-1], lengths)
    return steps._replace(bounds=bounds, copies=steps.copies[order], symbol=steps.symbol[source])


def _reward_classes(words: Sequence[Word], sample: Sample) -> Array:
    """By step. Levels that one reward can pay share a class, and a step with no reward joins the commonest."""
    levels = chain.from_iterable(word.rewards or repeat(-1, len(word.letters)) for word in words)
    group = np.array([*sample.levels.group_of_each(), -1])[np.fromiter(levels, np.int64)]
    group[group < 0] = np.bincount(group[group >= 0], minlength=1).argmax()
    return np.unique(group, return_inverse=True)[1]


def _contexts(letter: Array, bounds: Array, copies: Array, present: Array) -> Array:
    """By step. Empty steps are passed over, so that dropping them changes no description length."""
    shown = np.flatnonzero(letter)
    word = np.searchsorted(bounds, shown, side="right") - 1
    previous = np.where(np.diff(word, prepend=-1), 0, np.roll(letter[shown], 1))
    letters = present.shape[1]
    pairs, pair = np.unique(previous * letters + letter[shown], return_inverse=True)
    before, now = present[:, pairs // letters], present[:, pairs % letters]
    uses = np.bincount(pair, copies[word])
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
