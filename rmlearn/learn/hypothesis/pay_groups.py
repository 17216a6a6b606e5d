"""Which entries of a transition table can be paid alike, and so may share a rule."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from rmlearn.learn.data.reward_levels import Span
from rmlearn.learn.data.words import EMPTY, Word
from rmlearn.learn.hypothesis.problem import Problem


def pay_groups(
    problem: Problem, targets: Sequence[Mapping[int, int]], words: Iterable[Word]
) -> dict[tuple[int, int], int]:
    """By state and letter, for the entries that the words give a reward. Group 0 is the idle reward's."""
    asked: dict[tuple[int, int], Counter[Span]] = defaultdict(Counter)
    for word in words:
        state = 0
        for letter, level in zip(word.letters, word.rewards, strict=False):
            asked[0 if problem.ignores(letter) else state, letter][level, level] += 1
            if (state := targets[state].get(letter, state)) < 0:
                break
    spans = {}
    for entry, votes in asked.items():
        low, high = problem.sample.levels.commonest(votes)
        levels = [level for level, _ in votes if low <= level <= high]
        spans[entry] = min(levels), max(levels)
    group = problem.sample.levels.grouped(spans.values())
    staying = Counter(group[span] for (state, letter), span in spans.items() if targets[state].get(letter) == state)
    idle = max(staying, key=staying.__getitem__, default=-1)
    if problem.ignores(EMPTY) and (0, EMPTY) in spans:
        idle = group[spans[0, EMPTY]]
    return {entry: 0 if group[span] == idle else 1 + group[span] for entry, span in spans.items()}
