"""The guards that a recipe's nodes may wait for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.description.steps import Array
from rmlearn.model.guards import Guard
from rmlearn.model.traces import Label

_GOALS = 200
"""The shortest of them, which rule out nearly every event that a task does not need."""
_MOST_EVENTS = 120
"""Each takes a table as long as the words."""
_MOST_TO_PAIR = 40


def table_of(events: Sequence[Guard], alphabet: Sequence[Label]) -> Array:
    """By event and letter, whether it holds."""
    return np.array([[event.holds(label) for label in alphabet] for event in events], bool).reshape(-1, len(alphabet))


def event_sets(sample: Sample) -> Iterator[list[Guard]]:
    """First the propositions that the goals all show. Then also the pairs that they do: either, both, or only one."""
    goals = sample.goals[:: len(sample.goals) // _GOALS + 1 if sample.max_wrong_traces else 1][:_GOALS]
    counts = np.array([np.bincount(list(goal), minlength=len(sample.alphabet)) for goal in goals], np.float32)
    least = len(goals) * (1 - sample.doubtful_goals / len(sample.goals))

    def rarest(options: dict[Guard, Array], most: int) -> list[Guard]:
        """Of those that the goals show."""
        shown = {event: counts @ letters for event, letters in options.items()}
        return sorted((e for e in shown if np.count_nonzero(shown[e]) >= least), key=lambda e: shown[e].sum())[:most]

    holds = {name: np.array([name in label for label in sample.alphabet]) for name in sample.propositions}
    yield (singles := rarest({Guard.of({name: True}): letters for name, letters in holds.items()}, _MOST_EVENTS))
    needed = [name for event in singles[:_MOST_TO_PAIR] for name in event.propositions]
    others = sorted(holds.keys() - {name for e in singles for name in e.propositions})
    others = sorted(others, key=lambda name: -np.count_nonzero(counts @ holds[name]))[:_MOST_TO_PAIR]
    pairs = {Guard.of({a: True}, {b: True}): holds[a] | holds[b] for a, b in combinations(others, 2)}
    for a, b in permutations([*needed, *others], 2):
        if a in needed and (holds[a] & holds[b]).any() and (holds[a] & ~holds[b]).any():
            pairs |= {Guard.of({a: True, b: value}): holds[a] & (holds[b] == value) for value in (True, False)}
    if more := rarest(pairs, _MOST_EVENTS - len(singles)):
        yield singles + more
