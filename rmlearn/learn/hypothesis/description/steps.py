"""Words laid end to end in arrays. Steps that are alike in all that the code asks about share a symbol."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import ENDING, GOAL, GOES_ON, OUTCOMES, Array
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.description.labels import NO_EVENT, Labels

_KINDS_OF_WORD = 3
"""Those that win a prize, those that fail, and those that fail erratically. Each has an agent of its own."""
_SHARE_SAVED_BY_A_ROUTINE = 0.15
"""Where the latest events say less about the next than this, they cannot tell an erratic word from the rest."""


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
    is_prize: Array
    """By mark, whether it is what the agent is after: the goal, or in a task without one, more than the usual pay."""
    context: Array
    """By symbol, in rising order: NO_EVENT, or a number for what was there already and for the kind of word."""
    context_bounds: Array
    """Context c is symbols context_bounds[c] to context_bounds[c + 1]."""
    attempts_per_event: Array
    """By context. An attempt lasts from the start of a word, or from a prize, to the next prize or the end."""
    bits_if_blind: Array
    """By context, to state each event given only the latest few. It is infinite for words that win a prize."""
    holds: Array
    """By literal and symbol. Literal 0 is true, 2p + 1 says that p is present and 2p + 2 that it is absent."""
    has_conjunctions: bool
    """Some label has several propositions."""
    may_end_early: bool
    """The outcome that marks a word's last step may have come before."""


def pack(words: Sequence[Word], sample: Sample, labels: Labels) -> Steps:
    """There must be a word, and each must have a letter."""
    bounds, copies, letter, present = labels.bounds, labels.copies, labels.letter, labels.present
    mark, masks = OUTCOMES * _reward_classes(words, sample), sample.masks
    mark[bounds[1:] - 1] += [ENDING[word.outcome] for word in words]
    context, is_prize = labels.contexts(), _prizes(mark)
    choices = np.flatnonzero(context != NO_EVENT)
    fails = ~np.logical_or.reduceat(is_prize[mark], bounds[:-1])[labels.word[choices]]
    word, recalled = labels.word[choices], labels.bits_by_recall(choices)
    kind = fails * (1 + _is_erratic(letter[choices], word, copies, recalled, fails))
    context[choices] = np.unique(_KINDS_OF_WORD * context[choices] + kind, return_inverse=True)[1]
    attempt = word + np.append(0, np.cumsum(is_prize[mark]))[choices]
    weight = copies[word]
    attempts = np.bincount(context[choices], weight / np.bincount(attempt)[attempt])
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
        marks=len(is_prize),
        is_prize=is_prize,
        context=context[first],
        context_bounds=np.searchsorted(context[first], np.arange(context.max() + 2)),
        attempts_per_event=attempts / np.bincount(context[choices], weight),
        bits_if_blind=np.bincount(context[choices], np.where(fails, recalled, np.inf)),
        holds=holds,
        has_conjunctions=any(mask.bit_count() > 1 for mask in masks),
        may_end_early=sample.may_end_early,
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


def _prizes(mark: Array) -> Array:
    """Higher reward classes pay more."""
    paid, outcome = np.divmod(np.arange((mark.max() // OUTCOMES + 1) * OUTCOMES), OUTCOMES)
    if (mark % OUTCOMES == GOAL).any():
        return np.asarray(outcome == GOAL)
    return np.asarray((paid > np.bincount(mark // OUTCOMES).argmax()) & (outcome == GOES_ON))


def _is_erratic(letter: Array, word: Array, copies: Array, recalled: Array, fails: Array) -> Array:
    """By event: whether its word keeps to none of the routines that the successes show, as in a pool of logs."""
    weight = copies[word]
    saved = -weight * np.log2(np.bincount(letter, weight)[letter] / max(1, weight.sum())) - recalled
    has_routines = saved[~fails].sum() > _SHARE_SAVED_BY_A_ROUTINE * (saved + recalled)[~fails].sum()
    return np.asarray(has_routines & (np.bincount(word, saved)[word] < 0))
