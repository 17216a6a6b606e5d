"""Rivals made by small edits: the faults that conformance testing looks for, and that too little data hides."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import REJECT
from rmlearn.model.notation import label_text, name_text
from rmlearn.model.ways import breadth_first
from rmlearn.suggestions.evidence import Evidence
from rmlearn.suggestions.rivals import Edit, Rival, copy_of
from rmlearn.suggestions.table import ENDS, Effect, Table


class Advance(NamedTuple):
    """A letter that takes a state elsewhere, with the larger labels that hold its propositions and do the same."""

    source: int
    letters: tuple[int, ...]
    effect: Effect


def redirected(table: Table, evidence: Evidence, rng: random.Random) -> Iterator[Rival]:
    """One label in one state leads elsewhere, or pays otherwise. Untried and plain labels come first."""

    def describe(state: int, letter: int, target: int, reward: float) -> str:
        if reward != table.rows[state][letter][1]:
            deed = "pays another reward"
        else:
            deed = "stays" if target == state else f"goes to {table.name(target)}"
        return f"it {deed} on {label_text(table.alphabet[letter])} in {table.name(state)}"

    cells = [(state, letter) for state in range(len(table.rows)) for letter in range(len(table.alphabet))]
    rng.shuffle(cells)
    cells.sort(key=lambda cell: (cell in evidence.tried, len(table.alphabet[cell[1]])))
    for state, letter in cells:
        usual, reward = table.rows[state][letter]
        effects = [(target, reward) for target in _likely_targets(table, state, letter) if target != usual]
        if table.has_rewards:
            effects.append((usual, reward + 1 + abs(reward) + 2 * table.leniency.reward_tolerance))
        for effect in effects:
            yield Rival(({(state, letter): effect},), partial(describe, state, letter, *effect))


def with_memory(table: Table) -> Iterator[Rival]:
    """Whether the machine moves on depends on something that it has forgotten. The most specific come first."""
    advances = list(_advances(table))
    yield from _needing_a_proposition(table, advances)
    yield from _barred_by_the_past(table, advances)
    yield from _needing_any_step(table, advances)
    yield from _losing_a_step(table, advances)


def with_an_early_step(table: Table) -> Iterator[Rival]:
    """A label that seems to do nothing where it comes is remembered, and counts once the machine waits for it."""

    def describe(state: int, letter: int) -> str:
        return f"in it, {label_text(table.alphabet[letter])} in {table.name(state)} counts later on"

    rows = table.rows
    for letter in table.kinds:
        awaited = {state: row[letter][0] for state, row in enumerate(rows) if row[letter][0] not in (state, REJECT)}
        counting = {
            (copy_of(table, state), other): (awaited[target], reward)
            for state, row in enumerate(rows)
            for other, (target, reward) in enumerate(row)
            if target in awaited and state not in awaited
        }
        for state, row in enumerate(rows if counting else ()):
            if row[letter][0] == state:
                noting = {(state, letter): (copy_of(table, state), row[letter][1])}
                yield Rival((noting, counting), partial(describe, state, letter))


def with_a_hidden_step(table: Table) -> Iterator[Rival]:
    """Two steps that each seem to do nothing are another way on, or end the episode."""

    def describe(state: int, first: str, second: str, target: int) -> str:
        steps = f"{name_text(first)} and then {name_text(second)}"
        return f"in it, {steps} lead from {table.name(state)} to {table.name(target)}"

    for state, row in enumerate(table.rows):
        idle: dict[str, list[int]] = {}
        for letter, label in enumerate(table.alphabet):
            for name in sorted(label) if row[letter][0] == state else ():
                idle.setdefault(name, []).append(letter)
        copy = copy_of(table, state)
        noting = {name: {(state, n): (copy, row[n][1]) for n in letters} for name, letters in idle.items()}
        for target in sorted({*ENDS, *(target for target, _ in row)} - {state}):
            for second, letters in idle.items():
                leading = {(copy, n): (target, row[n][1]) for n in letters}
                for first, edit in noting.items():
                    yield Rival((edit, leading), partial(describe, state, first, second, target))


def _likely_targets(table: Table, state: int, letter: int) -> list[int]:
    """One proposition may do anything. Several at once end the episode, or do what some of them do in turn."""
    label = table.alphabet[letter]
    if len(label) <= 1:
        return [*ENDS, *range(len(table.rows))]
    parts = [part for part in table.kinds if table.alphabet[part] <= label]
    nearby = {state, *(target for _, target in table.onward(state))}
    further = {table.rows[first][part][0] for first in nearby - ENDS.keys() for part in parts}
    return sorted({*ENDS, *nearby, *further})


def _advances(table: Table) -> Iterator[Advance]:
    for state, row in enumerate(table.rows):
        alike: dict[Effect, list[int]] = {}
        for letter, effect in enumerate(row):
            if effect[0] != state:
                alike.setdefault(effect, []).append(letter)
        for effect, letters in alike.items():
            while letters:
                plainest = table.alphabet[letters[0]]
                yield Advance(state, tuple(n for n in letters if plainest <= table.alphabet[n]), effect)
                letters = [n for n in letters if not plainest <= table.alphabet[n]]


def _text(table: Table, advance: Advance) -> str:
    return f"{label_text(table.alphabet[advance.letters[0]])} in {table.name(advance.source)}"


def _leading(advance: Advance, source: int, target: int) -> Edit:
    return {(source, letter): (target, advance.effect[1]) for letter in advance.letters}


def _noting_idle(table: Table, letters: list[int]) -> Edit:
    """Remember that one of these letters was read where it did nothing."""
    cells = ((state, letter, *row[letter]) for state, row in enumerate(table.rows) for letter in letters)
    return {(state, n): (copy_of(table, state), reward) for state, n, target, reward in cells if target == state}


def _needing_a_proposition(table: Table, advances: list[Advance]) -> Iterator[Rival]:
    """A step is missing, because every episode happened to take it."""

    def describe(advance: Advance, name: str) -> str:
        return f"in it, {_text(table, advance)} counts only after a further step with {name_text(name)}"

    ignoring = [_leading(advance, advance.source, advance.source) for advance in advances]
    for name in sorted(frozenset().union(*table.alphabet)):
        if noting := _noting_idle(table, [letter for letter, label in enumerate(table.alphabet) if name in label]):
            for advance, edit in zip(advances, ignoring, strict=True):
                yield Rival((noting, edit), partial(describe, advance, name))


def _barred_by_the_past(table: Table, advances: list[Advance]) -> Iterator[Rival]:
    """Two ways into a state are not alike, as when "either, twice" should be "both, in any order"."""

    def describe(first: Advance, second: Advance) -> str:
        return f"it ignores {_text(table, second)} after {_text(table, first)}"

    leaving: dict[int, list[tuple[Advance, Edit]]] = {}
    for advance in advances:
        copy = copy_of(table, advance.source)
        leaving.setdefault(advance.source, []).append((advance, _leading(advance, copy, copy)))

    def onward(state: int) -> Iterator[tuple[int, int]]:
        return ((advance.letters[0], advance.effect[0]) for advance, _ in leaving.get(state, ()))

    for first in advances:
        noting = _leading(first, first.source, copy_of(table, first.effect[0]))
        for state, _ in breadth_first(first.effect[0], onward):
            for second, ignoring in leaving.get(state, ()):
                yield Rival((noting, ignoring), partial(describe, first, second))


def _needing_any_step(table: Table, advances: list[Advance]) -> Iterator[Rival]:
    """Only an episode with no step to spare refutes these, and with them any choice or repeat that is missing."""

    def describe(advance: Advance) -> str:
        return f"in it, {_text(table, advance)} counts only after some further step"

    noting = _noting_idle(table, list(range(len(table.alphabet))))
    for advance in advances:
        waiting = _leading(advance, advance.source, copy_of(table, advance.source))
        yield Rival((noting, waiting), partial(describe, advance))


def _losing_a_step(table: Table, advances: list[Advance]) -> Iterator[Rival]:
    """One way into a state is longer than it seems."""

    def describe(advance: Advance) -> str:
        return f"it ignores the step after {_text(table, advance)}"

    for advance in advances:
        if (target := advance.effect[0]) not in ENDS:
            copy = copy_of(table, target)
            waiting = {(copy, letter): (target, reward) for letter, (_, reward) in enumerate(table.rows[target])}
            yield Rival((_leading(advance, advance.source, copy), waiting), partial(describe, advance))
