"""Rules as rows of numbers, which is how compiled code holds a draft.

No row accepts or rejects. Whether a rule ends the episode is read off the words, in `endings`.
"""

from __future__ import annotations

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import Array

SOURCE, TARGET, CALL, GUARD = range(4)
"""The columns. Callees count from 1. The columns from GUARD on hold literals in falling order, and then zeros."""
DELETED = -2
"""As a source."""
DRAWN = -1
"""The last row holds no rule, but the guard and the call that were drawn for a move."""


@inner
def width_of(rules: Array, rule: int) -> int:
    width = 0
    while GUARD + width < rules.shape[1] and rules[rule, GUARD + width]:
        width += 1
    return width


@inner
def same_guard(rules: Array, a: int, b: int) -> bool:
    column = CALL
    while column < rules.shape[1] and rules[a, column] == rules[b, column]:
        column += 1
    return column == rules.shape[1]


@inner
def set_literal(rules: Array, rule: int, place: int, literal: int) -> None:
    """The guard is then sorted and rid of repeats, so that equal guards look alike."""
    rules[rule, min(GUARD + place, rules.shape[1] - 1)] = literal
    for a in range(GUARD, rules.shape[1]):
        for b in range(a + 1, rules.shape[1]):
            high, low = max(rules[rule, a], rules[rule, b]), min(rules[rule, a], rules[rule, b])
            rules[rule, a] = high
            rules[rule, b] = low if low < high else 0


@inner
def append(rules: Array, count: int, like: int, source: int, target: int) -> int:
    """Add a rule with the guard and the call of rule `like`, if there is room. Returns the new count."""
    for column in range(CALL, rules.shape[1]):
        rules[count, column] = rules[like, column]
    rules[count, SOURCE], rules[count, TARGET] = source, target
    return min(count + 1, len(rules) - 2)


@inner
def to_front(rules: Array, rule: int) -> None:
    for later in range(rule, 0, -1):
        for column in range(rules.shape[1]):
            rules[later, column], rules[later - 1, column] = rules[later - 1, column], rules[later, column]
