"""When facts and their conjunctions hold, with a bit for each step.

Each episode takes whole blocks of 64 steps. A fact is one row for each block in which it holds at all, however many
steps that is. So a join, which is an AND of rows with the same key, settles 64 steps at once, and a fact that does
not change is matched once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, groupby
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.lanes import Episode
from rmlearn.model.definitions.relations import Argument, Atom
from rmlearn.model.facts import Fact, fact_of
from rmlearn.model.steps import Facts

BLOCK = 64
Atoms = tuple[Atom, ...]
"""A conjunction. Its first atom is positive, and binds every variable, or X if the second binds Y."""

X, Y = Argument("variable", "X"), Argument("variable", "Y")
"""The variables that atoms can share. Any other occurs only once."""
EQUALS = ""
"""The relation, which no fact can have, of an atom that compares a parameter with a constant."""

_WORK_PER_RUN, _WORK_PER_FACT, _WORK_PER_JOIN = 30, 3, 400
_ROWS_PER_UNIT_OF_WORK = 2


class Table(NamedTuple):
    """The facts of one relation."""

    block: Array
    objects: Array
    steps: Array


class Bindings(NamedTuple):
    """Rows in the order of their keys, each of which spells a block and the objects for X and Y."""

    key: Array
    steps: Array


class Timelines:
    def __init__(self, episodes: Sequence[Episode], budget: Budget) -> None:
        self.episodes, self.budget = episodes, budget
        self.params = sorted(set(episodes[0].params).intersection(*(each.params for each in episodes)))
        lengths = [-(-len(episode.facts) // BLOCK) for episode in episodes]
        self.bounds = np.cumsum([0, *lengths])
        """Each episode's first block, and one more."""
        self.blocks = int(self.bounds[-1])
        self.episode_of = np.repeat(np.arange(len(episodes)), lengths)
        block_list, step_list, facts = zip(*self._pieces(), strict=True)
        blocks, steps = np.array(block_list), np.array(step_list, np.uint64)
        self.every_step = _united(blocks, steps)[1]
        self._number: dict[str, int] = defaultdict(count().__next__)
        self.tables = dict(self._tables(facts, blocks, steps))
        self._params = {
            name: np.array([self._number[each.params[name]] for each in episodes])[self.episode_of]
            for name in self.params
        }
        self.objects = list(self._number)
        self._radix: int = len(self.objects) + 1
        self._matches: dict[Atom, Bindings] = {}

    def of(self, atoms: Atoms) -> Array:
        """The steps on which the conjunction holds, as a word for each block."""
        return self.timeline_of(self.bindings(atoms))

    def timeline_of(self, rows: Bindings) -> Array:
        timeline = np.zeros(self.blocks, np.uint64)
        blocks, steps = _united(self.block_of(rows.key), rows.steps)
        timeline[blocks] = steps
        return timeline

    def match(self, atom: Atom) -> Bindings:
        if atom not in self._matches:
            self._matches[atom] = self._match(atom)
        return self._matches[atom]

    def bindings(self, atoms: Atoms) -> Bindings:
        rows, bound = self.match(atoms[0]), shared_variables(atoms[0])
        for atom in atoms[1:]:
            other, variables = self.match(atom._replace(negated=False)), shared_variables(atom)
            self.budget.charge(_WORK_PER_JOIN + len(rows.key) // _ROWS_PER_UNIT_OF_WORK)
            if variables <= bound:
                rows = self._filtered(rows, other, variables, atom.negated)
            else:
                rows, bound = self._paired(rows, other), bound | variables
            rows = Bindings(rows.key[kept := rows.steps != 0], rows.steps[kept])
        return rows

    @cached_property
    def fleetingness(self) -> dict[str, float]:
        """For each relation, the share of its facts that are new on their step: 1 for events, and near 0 for kinds."""
        return {
            relation: bit_counts(table.steps & ~(table.steps << np.uint64(1))).sum() / bit_counts(table.steps).sum()
            for (relation, _), table in self.tables.items()
        }

    def block_of(self, keys: Array) -> Array:
        return np.asarray(keys // self._radix**2)

    def in_other_episodes(self, rows: Bindings) -> Bindings:
        """The same objects, each on one step of the next episode."""
        following = self.bounds[(self.episode_of[self.block_of(rows.key)] + 1) % len(self.episodes)]
        keys = following * self._radix**2 + rows.key % self._radix**2
        # A bit apiece keeps the rows of one episode from hiding each other.
        keys, places = np.sort(keys), np.arange(len(keys), dtype=np.uint64)
        lengths = bit_counts(self.every_step)[self.block_of(keys)].astype(np.uint64)
        return Bindings(keys, np.uint64(1) << places % lengths)

    def projected(self, keys: Array, variables: Collection[Argument]) -> Array:
        """The keys under which an atom with these variables has its rows."""
        if X not in variables:
            return np.asarray(self.block_of(keys) * self._radix**2 + keys % self._radix)
        return keys if Y in variables else keys - keys % self._radix

    def where(self, table: Table, place: int, argument: Argument) -> Table:
        """The facts that have this constant or parameter in that place."""
        role, name = argument
        wanted = self._params[name][table.block] if role == "parameter" else self._number.get(name, -1)
        self.budget.charge(len(table.block) // 20)
        rows = np.flatnonzero(table.objects[:, place] == wanted)
        return Table(*(column[rows] for column in table))

    def _match(self, atom: Atom) -> Bindings:
        if atom.relation == EQUALS:
            parameter, value = atom.arguments
            blocks = np.flatnonzero(self._params[parameter.name] == self._number.get(value.name, -1))
            return Bindings(blocks * self._radix**2, self.every_step[blocks])
        if (table := self.tables.get((atom.relation, len(atom.arguments)))) is None:
            return Bindings(np.zeros(0, np.int64), np.zeros(0, np.uint64))
        for place, argument in enumerate(atom.arguments):
            if argument.role != "variable":
                table = self.where(table, place, argument)
            elif (first := atom.arguments.index(argument)) < place:
                rows = table.objects[:, first] == table.objects[:, place]
                table = Table(*(column[rows] for column in table))
        x, y = (table.objects[:, atom.arguments.index(each)] if each in atom.arguments else 0 for each in (X, Y))
        self.budget.charge(_WORK_PER_JOIN + len(table.block))
        return Bindings(*_united((table.block * self._radix + x) * self._radix + y, table.steps))

    def _filtered(self, rows: Bindings, other: Bindings, variables: Collection[Argument], negated: bool) -> Bindings:
        steps = np.zeros_like(rows.steps)
        if len(other.key):
            keys = self.projected(rows.key, variables)
            places = np.minimum(np.searchsorted(other.key, keys), len(other.key) - 1)
            steps = other.steps[places] * (other.key[places] == keys)
        return Bindings(rows.key, rows.steps & (~steps if negated else steps))

    def _paired(self, rows: Bindings, other: Bindings) -> Bindings:
        """Each X of the one with each Y of the other."""
        blocks, other_blocks = self.block_of(rows.key), self.block_of(other.key)
        first = np.searchsorted(other_blocks, blocks)
        partners = np.searchsorted(other_blocks, blocks, "right") - first
        left = np.repeat(np.arange(len(blocks)), partners)
        right = np.arange(len(left)) - np.repeat(np.cumsum(partners) - partners - first, partners)
        self.budget.charge(len(left) // _ROWS_PER_UNIT_OF_WORK)
        return Bindings(rows.key[left] + other.key[right] % self._radix, rows.steps[left] & other.steps[right])

    def _pieces(self) -> Iterator[tuple[int, int, Facts]]:
        """Each run of equal steps within a block: the block, the steps, and their facts."""
        for episode, first_block in zip(self.episodes, self.bounds.tolist(), strict=False):
            self.budget.charge(_WORK_PER_RUN * len(episode.facts))
            for block, start in enumerate(range(0, len(episode.facts), BLOCK), first_block):
                offset = 0
                for facts, run in groupby(episode.facts[start : start + BLOCK]):
                    steps = len(list(run))
                    yield block, (1 << steps) - 1 << offset, facts
                    offset += steps

    def _tables(
        self, names: Sequence[Collection[str]], blocks: Array, steps: Array
    ) -> Iterator[tuple[tuple[str, int], Table]]:
        counts = np.fromiter(map(len, names), np.int64)
        self.budget.charge(_WORK_PER_FACT * int(counts.sum()))
        facts = {name: fact_of(name) or Fact(name, ()) for name in sorted(set().union(*names))}
        by_relation: dict[tuple[str, int], list[str]] = defaultdict(list)
        for name, (relation, objects) in facts.items():
            by_relation[relation, len(objects)].append(name)
        number = {name: index for index, name in enumerate(chain.from_iterable(by_relation.values()))}
        numbers = np.fromiter(map(number.__getitem__, chain.from_iterable(names)), np.int64)
        keys, steps = _united(numbers * self.blocks + np.repeat(blocks, counts), np.repeat(steps, counts))
        numbers, blocks = np.divmod(keys, self.blocks)
        for key, own in by_relation.items():
            self.budget.charge(_WORK_PER_RUN * len(own))
            arguments = np.array([[self._number[each] for each in facts[name].objects] for name in own], np.int64)
            rows = slice(*np.searchsorted(numbers, [number[own[0]], number[own[-1]] + 1]))
            yield key, Table(blocks[rows], arguments[numbers[rows] - number[own[0]]], steps[rows])


def shared_variables(atom: Atom) -> frozenset[Argument]:
    return frozenset((X, Y)).intersection(atom.arguments)


def bit_counts(words: Array) -> Array:
    """
    >>> bit_counts(np.array([[0, 5, 2**64 - 1]], np.uint64)).tolist()
    [[0, 2, 64]]
    """
    if hasattr(np, "bitwise_count"):
        return np.asarray(np.bitwise_count(words), np.int64)
    return np.asarray(np.unpackbits(words[..., None].view(np.uint8), axis=-1).sum(axis=-1), np.int64)  # NumPy 1.


def _united(keys: Array, steps: Array) -> tuple[Array, Array]:
    """Sorted, with the steps of equal keys in one row."""
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(keys != np.concatenate(([-1], keys[:-1])))
    return keys[firsts], np.bitwise_or.reduceat(steps[order], firsts)
