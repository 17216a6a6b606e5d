"""Whether words are worth merging. This loads no compiled code."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rmlearn.learn import tuning
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.model.traces import Outcome


class Signs(NamedTuple):
    is_a_language: bool
    """The words are accepted or rejected as a whole, at an end marker."""
    is_a_protocol: bool
    """Most letters are dead ends in some places, and not in others."""
    is_dense: bool
    """The words share many of their steps in their prefixes. Episodes share few, and give merging little evidence."""


_SIGNS: WeakKeyDictionary[Sample, Signs] = WeakKeyDictionary()


def end_marker(words: Sequence[Word]) -> int | None:
    """The letter on which words are accepted or rejected as a whole, if any: all end on it, and none survives it."""
    ended = [word for word in words if word.outcome is not Outcome.INCOMPLETE]
    if len({word.outcome for word in ended}) < 2 or len(last := {word.letters[-1] for word in ended}) > 1:
        return None
    marker = last.pop()
    return marker if sum(word.letters.count(marker) for word in words) == len(ended) else None


def signs_of(sample: Sample) -> Signs:
    """A table knows only endings, and has a column for each letter."""
    if sample not in _SIGNS:
        is_narrow = len(sample.alphabet) <= tuning.MOST_LETTERS_FOR_MERGING
        is_ample = len(sample.words) >= tuning.LEAST_WORDS_FOR_MERGING and len(sample.outcomes) > 1
        words = sample.words if sample.demands_only_endings and is_ample and is_narrow else ()
        is_a_protocol = _letters_forbidden_at_times(words) > tuning.LEAST_LETTERS_FORBIDDEN
        is_dense = _shared_steps(words) > tuning.LEAST_SHARED_STEPS
        _SIGNS[sample] = Signs(end_marker(words) is not None, is_a_protocol, is_dense)
    return _SIGNS[sample]


def _letters_forbidden_at_times(words: Sequence[Word]) -> float:
    """The share of the letters that some word survives on which another is a dead end."""
    fatal = {word.letters[-1] for word in words if word.outcome is Outcome.DEAD_END}
    survived = set[int]().union(*(word.letters[:-1] for word in words)) if fatal else set()
    return len(fatal & survived) / max(1, len(survived))


def _shared_steps(words: Sequence[Word]) -> float:
    """The share of the steps that lie in a prefix which another word has too."""
    spelled = sorted(word.letters for word in words)
    shared = sum(sum(takewhile(bool, map(eq, a, b))) for a, b in pairwise(spelled))
    return int(shared) / max(1, sum(map(len, spelled)))
