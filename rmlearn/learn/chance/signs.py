"""The sign in traces that contradict each other that their endings are left to chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rmlearn.learn.budget import Clock
from rmlearn.learn.data.reward_levels import RewardLevels
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.data.words import EMPTY, Word, clashes, in_order
from rmlearn.model.errors import quoted
from rmlearn.model.leniency import STRICT
from rmlearn.model.traces import Outcome, Trace

_FEWEST_CLASHES = 4
"""Fewer gather by chance, and are likelier to be slips in the log."""
_MOST_NAMES, _SHARE_OF_THE_CLASHES, _MOST_OF_ALL_EVENTS = 4, 0.9, 0.6
"""So few propositions must be on nearly all the steps at issue, and yet not on nearly every step."""


def clashing_events(sample: Sample) -> set[Word]:
    """Without their empty steps, the words that end where another has the same events and does not end so."""
    words = (word for word in sample.words if word.outcome is Outcome.INCOMPLETE or word.letters[-1] != EMPTY)
    events = in_order(word._replace(rewards=()).without_empty_steps() for word in words)
    return {first for first, _ in clashes(events, RewardLevels())}


def signs_of_chance(traces: Sequence[Trace]) -> Iterator[str]:
    """
    >>> doors = [Trace(["key"] * keys + ["door"], end) for keys in range(1, 5) for end in ("goal", "incomplete")]
    >>> print(*signs_of_chance(doors))
    The traces differ in whether and how they end on 'door'. If that is a matter of chance, use --chance.
    """
    sample = TaskData([Trace(trace.labels, trace.outcome) for trace in traces], STRICT, Clock()).sample
    left = [sample.alphabet[word.letters[-1]] for word in clashing_events(sample) for _ in range(word.copies)]
    count, names = len(left), list[str]()
    while len(left) > (1 - _SHARE_OF_THE_CLASHES) * count:
        counts = Counter(name for label in left for name in label)
        names.append(max(sorted(counts), key=counts.__getitem__))
        left = [label for label in left if names[-1] not in label]
    shares = list(zip(sample.alphabet, sample.frequencies, strict=True))
    named, events = (
        sum(share for label, share in shares if label & set(each)) for each in (names, sample.propositions)
    )
    if count >= _FEWEST_CLASHES and len(names) <= _MOST_NAMES and named <= _MOST_OF_ALL_EVENTS * events:
        where = " or ".join(map(quoted, sorted(names)))
        yield f"The traces differ in whether and how they end on {where}. If that is a matter of chance, use --chance."
