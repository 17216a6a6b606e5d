"""Machines over one sample's letters, unfolded on demand so that running a word is a chain of look-ups."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import getitem
from typing import Generic, TypeVar

from rmlearn.learn.data.words import Word
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


class Node(dict[int, "Node"]):
    """A state, as a map from each letter to the next state. `successor` is asked once per letter."""

    __slots__ = ("successor",)
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    def __init__(self, successor: Callable[[int], Node]) -> None:
        self.successor = successor

    def __missing__(self, letter: int) -> Node:
        node = self[letter] = self.successor(letter)
        return node

    def after(self, letters: Sequence[int]) -> Node:
        return reduce(getitem, letters, self)


_PAST_GOAL: Node = Node(lambda _: _PAST_GOAL)
_PAST_DEAD_END: Node = Node(lambda _: _PAST_DEAD_END)
GOAL = Node(lambda _: _PAST_GOAL)
DEAD_END = Node(lambda _: _PAST_DEAD_END)
OUTCOME_AT = {GOAL: Outcome.GOAL, DEAD_END: Outcome.DEAD_END, _PAST_GOAL: None, _PAST_DEAD_END: None}
"""None if the machine ended before the word's last letter."""
_OUTCOME_BY = OUTCOME_AT | {_PAST_GOAL: Outcome.GOAL, _PAST_DEAD_END: Outcome.DEAD_END}


def outcome_of(initial: Node, letters: Sequence[int], word: Word) -> Outcome | None:
    """What a machine says of the word's first letters, or None if it ends sooner than the word allows."""
    if not word.may_end_early:
        return OUTCOME_AT.get(initial.after(letters), Outcome.INCOMPLETE)
    outcome = _OUTCOME_BY.get(initial.after(letters), Outcome.INCOMPLETE)
    return word.outcome if outcome is word.ending else outcome


def first_move_on_a_removed_step(node: Node, word: Word, steps: int = 0) -> int | None:
    """After how many of the word's steps such a step would move a machine that is at `node` after the first few."""
    while node not in OUTCOME_AT:
        if any(node[letter] is not node for letter in word.removed_after(steps)):
            return steps
        if steps == len(word.letters):
            break
        node, steps = node[word.letters[steps]], steps + 1
    return None


Key = TypeVar("Key", bound=Hashable)


class Unfolding(dict[Key, Node], Generic[Key]):
    """One node per key, for whatever identifies the states of a machine."""

    def __init__(self, successor: Callable[[Key, int], Node]) -> None:
        self.successor = successor

    def __missing__(self, key: Key) -> Node:
        node = self[key] = Node(partial(self.successor, key))
        return node


_Place = tuple[str, str, tuple[Node, ...]]
"""A machine, its state, and the callees that have to accept before it goes on from there."""


class _Hierarchy:
    """The learner's own reading of calls. It must not use the verifier's, or one mistake could pass both."""

    def __init__(self, machines: Mapping[str, Machine], alphabet: Sequence[Label]) -> None:
        """Callees come before their callers."""
        self._machines, self._alphabet = machines, alphabet
        self._nodes = Unfolding(self._successor)
        self.starts_on: dict[str, list[bool]] = {}
        for name, machine in machines.items():
            first_edges = (self._edge_taken(name, machine.initial, letter) for letter in range(len(alphabet)))
            self.starts_on[name] = [edge is not None for edge in first_edges]

    def initial(self, name: str) -> Node:
        return self._nodes[name, self._machines[name].initial, ()]

    def _edge_taken(self, name: str, state: str, letter: int) -> Edge | None:
        """A call needs its guard, and a callee that starts on the same letter."""
        for edge in self._machines[name].outgoing[state]:
            if edge.guard.holds(self._alphabet[letter]) and (
                edge.call is None or any(self.starts_on[callee][letter] for callee in edge.callees)
            ):
                return edge
        return None

    def _successor(self, place: _Place, letter: int) -> Node:
        name, state, callees = place
        if not callees and (edge := self._edge_taken(name, state, letter)):
            state, callees = edge.target, tuple(map(self.initial, sorted(edge.callees)))
        callees = tuple(after for callee in callees if (after := callee[letter]) is not GOAL)
        machine = self._machines[name]
        if DEAD_END in callees or (not callees and state == machine.rejecting):
            return DEAD_END
        return GOAL if not callees and state == machine.accepting else self._nodes[name, state, callees]


class Callee:
    """A finished machine that the task at hand may call."""

    def __init__(self, library: Library, name: str, alphabet: Sequence[Label]) -> None:
        self.name, self._library, self._alphabet = name, library, alphabet
        machines = {below: library.machines[below] for below in library.below([name])}
        hierarchy = _Hierarchy(machines, alphabet)
        self.initial, self.starts_on = hierarchy.initial(name), hierarchy.starts_on[name]
        self.start = library.starts[name]
        edges = [edge for machine in machines.values() for edge in machine.edges]
        self.ignores_empty_steps = not any(library.trigger(edge).holds(frozenset()) for edge in edges)
        self.propositions = library.tested_by([name])

    def __reduce__(self) -> tuple[type[Callee], tuple[Library, str, Sequence[Label]]]:
        return Callee, (self._library.select(self.name), self.name, self._alphabet)

    def over(self, alphabet: Sequence[Label]) -> Callee:
        return Callee(self._library, self.name, alphabet)

    def runs(self, letters: Sequence[int]) -> Iterator[tuple[list[int], int, Node]]:
        """The calls that end within a word: the indices at which they start, the index after their end, and how."""
        running_since: dict[Node, list[int]] = {}
        for index, letter in enumerate(letters):
            moved = {self.initial[letter]: [index]} if self.starts_on[letter] else {}
            for node, starts in running_since.items():
                if (others := moved.setdefault(node[letter], starts)) is not starts:
                    starts += others
                    moved[node[letter]] = starts
            for end in (GOAL, DEAD_END):
                if end in moved:
                    yield moved.pop(end), index + 1, end
            running_since = moved
