"""A splitting tree: continuations that many states share, and that between them tell all states apart.

It depends only on what the table does, so a second run finds its questions answered.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.model.ways import Letters, breadth_first, distances_to, letters_of, shortest_escape
from rmlearn.suggestions.table import ENDS, Table

_WAYS_TO_TRY = 8
"""For each block of states. More hardly save a question."""
_STEPS_PER_QUESTION = 50
"""What it is taken to cost the judge to start an episode."""


class Group(NamedTuple):
    """States that a continuation does not tell apart. Its first `steps` tell them from the rest of their block."""

    states: list[int]
    steps: int


class Split(NamedTuple):
    continuation: Letters
    groups: list[Group]


class Splitter:
    """`ways_in` has a shortest way to each state that is not final, nearest first."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.ways_in = {state: letters_of(way) for state, way in breadth_first(0, table.onward) if state not in ENDS}
        steps = ((state, target) for state in self.ways_in for _, target in table.onward(state))
        self._distance = distances_to({ACCEPT: 0}, steps)

    def splits(self) -> Iterator[Split]:
        """From the root of the tree down."""
        for block in (blocks := [list(self.ways_in)]):
            if len(block) > 1 and (split := self._best_split(block)):
                yield split
                blocks += [group.states for group in split.groups]

    def _best_split(self, block: list[int]) -> Split | None:
        """A way to the goal cuts a block at the state that it starts from. Several in a row cut it in many places."""
        hopeful = sorted((state for state in block if state in self._distance), key=self._distance.__getitem__)
        ways = [self._way_to_the_goal(state) for state in hopeful[:: math.ceil(len(block) / _WAYS_TO_TRY)]]
        separating = (self.separating(block[0], other) for other in (block[1], block[-1]))
        for continuations in ([*ways, tuple(chain(*ways))], separating):
            splits = (self.split(block, continuation) for continuation in continuations)
            if best := max((each for each in splits if len(each.groups) > 1), key=self._bits_per_step, default=None):
                return best
        return None

    def _way_to_the_goal(self, state: int) -> Letters:
        letters, distance = [], self._distance
        while state != ACCEPT:
            nearer = distance[state] - 1
            letter, state = next(move for move in self._table.onward(state) if distance.get(move[1]) == nearer)
            letters.append(letter)
        return tuple(letters)

    def separating(self, a: int, b: int) -> Letters:
        """A shortest continuation on whose last step the two states differ. It is empty if there is none."""
        rows = self._table.rows

        def onward(pair: tuple[int, int]) -> Iterator[tuple[int, tuple[int, int] | None]]:
            for letter in self._table.kinds:
                ours, theirs = (rows[state][letter] for state in pair)
                if self._shown(*ours) != self._shown(*theirs):
                    yield letter, None
                elif ours[0] != theirs[0]:
                    yield letter, (ours[0], theirs[0])

        return shortest_escape((a, b), onward) or ()

    def split(self, block: Sequence[int], continuation: Letters) -> Split:
        rows, is_fixed = self._table.rows, self._table.leniency.fixed_horizon
        now, steps, groups = {state: state for state in block}, dict.fromkeys(block, 0), [list(block)]
        settled: list[list[int]] = []
        for step, letter in enumerate(continuation, 1):
            unsettled: list[list[int]] = []
            for group in groups:
                parts: dict[object, list[int]] = {}
                # At a fixed horizon only the last step shows anything.
                is_hidden = is_fixed and step < len(continuation)
                for state in group:
                    now[state], reward = (now[state], 0) if now[state] in ENDS else rows[now[state]][letter]
                    parts.setdefault(is_hidden or self._shown(now[state], reward), []).append(state)
                if len(parts) > 1:
                    steps |= dict.fromkeys(group, step)
                for part in parts.values():
                    (settled if len(part) == 1 or (now[part[0]] in ENDS and not is_fixed) else unsettled).append(part)
            if not (groups := unsettled):
                break
        return Split(continuation[: max(steps.values())], [Group(each, steps[each[0]]) for each in settled + groups])

    def _shown(self, target: int, reward: float) -> tuple[int, float]:
        """What a recording of one step shows."""
        leniency = self._table.leniency
        is_unchecked = leniency.fixed_horizon or (leniency.shrinking_prize and target == ACCEPT)
        return min(target, 0), 0 if is_unchecked else reward

    def _bits_per_step(self, split: Split) -> float:
        count = sum(len(group.states) for group in split.groups)
        bits = math.fsum(len(group.states) * math.log2(count / len(group.states)) for group in split.groups)
        steps = (len(self.ways_in[state]) + group.steps for group in split.groups for state in group.states)
        return bits / (sum(steps) + count * _STEPS_PER_QUESTION)
