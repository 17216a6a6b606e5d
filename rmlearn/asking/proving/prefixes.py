"""Prefixes that have happened, for a world in which the shortest ways cannot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from rmlearn.model.ways import Letters, shared_start
from rmlearn.suggestions.table import ENDS, Table


def busiest_ways_in(table: Table, words: Sequence[Letters]) -> dict[int, Letters]:
    """For each state that a word has reached, the prefix that most words share, since most is known of that."""
    uses: Counter[tuple[int, Letters]] = Counter()
    for word in words:
        first_visits = {state: step for step, state in reversed(list(enumerate(table.states_on(word))))}
        uses.update((state, word[:step]) for state, step in first_visits.items() if state not in ENDS)
    return dict(sorted(uses, key=lambda each: (uses[each], -len(each[1]))))


def opening_of(table: Table, words: Sequence[Letters]) -> Letters:
    """The idle steps with which every word starts, such as a reset. At a fixed horizon they may have ended it."""
    if not words or table.leniency.fixed_horizon:
        return ()
    shared = min(words)[: shared_start(min(words), max(words))]
    return shared[: sum(1 for _ in takewhile(lambda effect: effect[0] == 0, table.run(shared)))]
