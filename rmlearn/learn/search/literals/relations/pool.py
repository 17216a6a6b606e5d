"""Candidate definitions, from general to specific, each with the steps on which it holds.

A definition grows by one atom at a time, and only by one that changes where it holds. Definitions that hold on the
same steps are one candidate, named by the cheapest.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, compress, count, starmap
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.literals.relations import prices
from rmlearn.learn.search.literals.relations.atoms import atoms_in
from rmlearn.learn.search.literals.relations.kernel import join
from rmlearn.learn.search.literals.relations.prices import price_of, price_of_atom
from rmlearn.learn.search.literals.relations.timelines import (
    EQUALS,
    Atoms,
    Bindings,
    Timelines,
    X,
    Y,
    shared_variables,
)
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.definitions.relations import Argument, Atom, Conjunction

MOST_ATOMS = 3
_MOST_BYTES, _MOST_CANDIDATES = 300 * 2**20, 100_000
"""With the traces themselves, a run then stays within 1 GiB."""
_SHARE_FOR_LISTING = 0.7
"""Of the room. The rest is kept for refinements of the candidates that turn out to be promising."""
_MOST_SPELLINGS = 6
"""Of one candidate. `at(X) & colour(X,Y)` may hold just where `at(X)` does, and still be the one to refine."""
_EPISODES_PER_SIGHTING = 100
"""An atom is listed only if it keeps something in one of so many episodes, and removes something in as many."""
_MOST_ATOMS_TO_PAIR, _MOST_PAIRS = 60, 1_000_000
"""For definitions such as `p(X) & q(Y) & !r(X,Y)`, which have to try each X with each Y."""
_WORK_PER_CANDIDATE, _WORK_PER_INDEX = 130, 2000
_CELLS_PER_UNIT_OF_WORK = 100


class _Index(NamedTuple):
    """Atoms with the same variables, and their rows in the order of the keys. One look-up serves them all."""

    variables: frozenset[Argument]
    atoms: Sequence[Atom]
    prices: Sequence[int]
    ranks: Array
    may_add: Array
    """Each atom as it is, and negated."""
    key: Array
    """Each once, and last one that is greater than any."""
    first: Array
    """The first of each key's entries."""
    atom: Array
    steps: Array


class Pool:
    """Candidate 0 holds on every step."""

    def __init__(self, timelines: Timelines) -> None:
        self._timelines, self._budget = timelines, timelines.budget
        room = min(_MOST_CANDIDATES, _MOST_BYTES // (8 * timelines.blocks))
        self.holds, self.prices = np.zeros((room, timelines.blocks), np.uint64), np.zeros(room, np.int64)
        self.spellings: list[list[Atoms]] = []
        """Of each candidate, the cheapest first."""
        self._numbers: dict[int, int] = {}
        self._add((), timelines.every_step, 0)
        self._queue: list[tuple[int, int, Atoms, bool]] = []
        """The least price of a refinement, a tie-breaker, what to refine, and whether with constants."""
        self._ties = count()
        self._refined: dict[Atoms, list[int]] = {}
        self._indexes: dict[bool, list[_Index]] = {}
        atoms = atoms_in(timelines)
        self._open = [atom for atom in atoms if atom.variables]
        self._rank = {atom: rank for rank, atom in enumerate(_in_every_place(self._open))}
        for atom in atoms[: room // 3]:
            self.number_of((atom,))
            self._enqueue((atom,))
        unary = [atom for atom in self._open if atom.variables == (X,) and not _has_constant(atom)]
        for one, other in combinations_with_replacement(unary[:_MOST_ATOMS_TO_PAIR], 2):
            self._enqueue((one, _renamed(other, {X: Y})))

    def __len__(self) -> int:
        return len(self.spellings)

    @property
    def is_complete(self) -> bool:
        """Whether no more will be listed."""
        return not self._queue or len(self) >= _SHARE_FOR_LISTING * len(self.holds)

    def number_of(self, atoms: Atoms) -> int:
        return self._add(atoms, self._timelines.of(atoms), price_of(atoms)) if atoms else 0

    def list_more(self, candidates: int, work: float) -> None:
        """The cheapest that are still missing, until there are so many more or the work is done."""
        size, spent = len(self) + candidates, self._budget.spent + work
        least = 1 + len(self._timelines.episodes) // _EPISODES_PER_SIGHTING
        while not self.is_complete and len(self) < size and self._budget.spent < spent:
            *_, atoms, with_constants = heapq.heappop(self._queue)
            for longer, _ in self._with_one_more(atoms, with_constants, least, in_order=True):
                self._enqueue(longer)

    def definition(self, atoms: Atoms) -> Definition:
        """As people would say it: first what happens, then what is so of it, and last what is not."""
        if atoms[0].relation == EQUALS:
            return ParameterValue(*(each.name for each in atoms[0].arguments))
        fleetingness = self._timelines.fleetingness

        def place(atom: Atom) -> tuple[bool, float, int]:
            return atom.negated, -round(fleetingness.get(atom.relation, 0), 1), -len(atom.variables)

        def with_own_variables(number: int, atom: Atom) -> Atom:
            """Two atoms must not seem to share a variable that each leaves free."""
            return _renamed(atom, {v: v._replace(name=f"{v.name}_{number}") for v in set(atom.variables) - {X, Y}})

        return Conjunction.of(list(starmap(with_own_variables, enumerate(sorted(atoms, key=place)))))

    def relatives(self, candidate: int) -> list[int]:
        """All that has one atom more than it, or one fewer, or one other."""
        found = []
        for atoms in list(self.spellings[candidate]):
            found += self.refinements(atoms)
            for shorter in _with_one_fewer(atoms):
                found += [self.number_of(shorter), *self.refinements(shorter)]
        return found

    def refinements(self, atoms: Atoms) -> list[int]:
        if atoms not in self._refined:
            kinds = (False, True) if _can_grow(atoms) and len(self) < len(self.holds) else ()
            self._refined[atoms] = [n for kind in kinds for _, n in self._with_one_more(atoms, kind, 1, in_order=False)]
        return self._refined[atoms]

    def with_each_atom(self, atoms: Atoms, rows: Bindings) -> Iterator[tuple[list[Atom], Array]]:
        """Atoms that could be added, in groups, and for each the steps on which it holds along with these bindings."""
        for index in (*self._indexes_of(False), *self._indexes_of(True)) if _can_grow(atoms) else ():
            if index.variables <= _bound_by(atoms):
                for negated, holds in enumerate(self._joined(rows, index)):
                    added = [
                        atom._replace(negated=bool(negated)) for atom in compress(index.atoms, index.may_add[negated])
                    ]
                    yield added, np.ascontiguousarray(holds.T[index.may_add[negated]])

    def _enqueue(self, atoms: Atoms) -> None:
        if _can_grow(atoms):
            price = price_of(atoms) + prices.ATOM + prices.NEGATION * _are_unrelated(atoms)
            if not any(map(_has_constant, atoms[1:])):
                heapq.heappush(self._queue, (price, next(self._ties), atoms, False))
            heapq.heappush(self._queue, (price + prices.CONSTANT, next(self._ties), atoms, True))

    def _with_one_more(
        self, atoms: Atoms, with_constants: bool, least: int, in_order: bool
    ) -> Iterator[tuple[Atoms, int]]:
        """`in_order` leaves out those that are also reached by adding their atoms in another order."""
        timelines, is_pair = self._timelines, _are_unrelated(atoms)
        if is_pair and np.prod([len(timelines.match(a).key) for a in atoms]) > _MOST_PAIRS * timelines.blocks:
            return
        rows, price = timelines.bindings(atoms), price_of(atoms)
        bound, whole = _bound_by(atoms), timelines.timeline_of(rows)
        for index in self._indexes_of(with_constants):
            if not (index.variables == bound if is_pair else index.variables <= bound):
                continue
            is_new = self._is_new(index, atoms, bound) if in_order and not is_pair else index.may_add
            if not is_new.any():
                continue
            for negated, holds in enumerate(self._joined(rows, index)):
                is_useful = is_new[negated] & (np.count_nonzero(holds, axis=0) >= least)
                # A last atom must change the steps. An earlier one may only narrow the objects down.
                if len(atoms) + 1 == MOST_ATOMS or (negated and with_constants):
                    is_useful &= np.count_nonzero(holds != whole[:, None], axis=0) >= least
                chosen = np.flatnonzero(is_useful)
                self._budget.charge(_WORK_PER_CANDIDATE * len(chosen))
                for each, timeline in zip(chosen.tolist(), np.ascontiguousarray(holds.T[chosen]), strict=True):
                    if (atom := index.atoms[each]) not in atoms:
                        longer = (*atoms, Atom(atom.relation, atom.arguments, bool(negated)))
                        yield longer, self._add(longer, timeline, price + index.prices[each] + negated)

    def _is_new(self, index: _Index, atoms: Atoms, bound: frozenset[Argument]) -> Array:
        """Atoms are added in the order of their ranks, and the first is the lowest of those that could be first."""
        is_new = index.may_add.copy()
        if len(atoms) > 1:
            is_new &= index.ranks > self._rank[atoms[-1]._replace(negated=False)]
        if index.variables == bound:
            is_new[0] &= index.ranks > self._rank[atoms[0]]
        return is_new

    def _joined(self, rows: Bindings, index: _Index) -> Array:
        """Where the bindings hold along with each atom, and where with its negation."""
        timelines = self._timelines
        keys = timelines.projected(rows.key, index.variables)
        places = np.searchsorted(index.key, keys)
        first, last = index.first[places], index.first[places + (index.key[places] == keys)]
        both = np.zeros((2, timelines.blocks, len(index.atoms)), np.uint64)
        scratch = np.zeros(len(index.atoms), np.uint64)
        join(timelines.block_of(rows.key), rows.steps, first, last, index.atom, index.steps, both, scratch)
        cells = (len(keys) + 12 * timelines.blocks) * len(index.atoms)
        self._budget.charge(_WORK_PER_INDEX + len(keys) + cells // _CELLS_PER_UNIT_OF_WORK)
        return both

    def _indexes_of(self, with_constants: bool) -> list[_Index]:
        if with_constants not in self._indexes:
            groups: dict[frozenset[Argument], list[Atom]] = {}
            for atom in self._rank:
                if _has_constant(atom) == with_constants:
                    groups.setdefault(shared_variables(atom), []).append(atom)
            self._indexes[with_constants] = [self._index(*group) for group in groups.items()]
        return self._indexes[with_constants]

    def _index(self, variables: frozenset[Argument], atoms: Sequence[Atom]) -> _Index:
        keys, steps = zip(*map(self._timelines.match, atoms), strict=True)
        order = np.argsort(key := np.concatenate(keys), kind="stable")
        self._budget.charge(len(key))
        numbers = np.repeat(np.arange(len(atoms)), list(map(len, keys)))
        own_prices = [price_of_atom(a) + prices.FURTHER_VARIABLE * (len(a.variables) - len(variables)) for a in atoms]
        ranks = np.array([self._rank[atom] for atom in atoms])
        may_add = np.array([[True] * len(atoms), [len(atom.variables) == len(variables) for atom in atoms]])
        key, first = np.unique(np.append(key[order], np.iinfo(np.int64).max), return_index=True)
        entries = numbers[order], np.concatenate(steps)[order]
        return _Index(variables, atoms, own_prices, ranks, may_add, key, first, *entries)

    def _add(self, atoms: Atoms, timeline: Array, price: int) -> int:
        """Gives 0 if there is no room."""
        if (number := self._numbers.get(key := hash(timeline.tobytes()))) is None:
            if (number := len(self)) == len(self.holds):
                return 0
            self._numbers[key], self.holds[number], self.prices[number] = number, timeline, price
            self.spellings.append([atoms])
        elif price <= self.prices[number] and self._reads_better(atoms, price, number):
            self.prices[number] = price
            self.spellings[number].insert(0, atoms)
        elif _can_grow(atoms) and len(known := self.spellings[number]) < _MOST_SPELLINGS and atoms not in known:
            known.append(atoms)
        return number

    def _reads_better(self, atoms: Atoms, price: int, candidate: int) -> bool:
        """At one price, "every wanted pair is stacked" beats the converse: what is asked for stays, and is reached."""

        def reached(spelling: Atoms) -> float:
            return sum(self._timelines.fleetingness.get(atom.relation, 0) for atom in spelling if atom.negated)

        return price < self.prices[candidate] or reached(atoms) > reached(self.spellings[candidate][0])


def _has_constant(atom: Atom) -> bool:
    return any(role == "constant" for role, _ in atom.arguments)


def _bound_by(atoms: Atoms) -> frozenset[Argument]:
    return frozenset[Argument]().union(*map(shared_variables, atoms))


def _can_grow(atoms: Atoms) -> bool:
    """An atom that shares no variable with the others can be a literal of the guard instead."""
    return 0 < len(atoms) < MOST_ATOMS and not {X, Y}.isdisjoint(atoms[0].arguments)


def _are_unrelated(atoms: Atoms) -> bool:
    return len(atoms) > 1 and Y in atoms[1].arguments and Y not in atoms[0].arguments


def _with_one_fewer(atoms: Atoms) -> Iterator[Atoms]:
    for place in range(len(atoms) if len(atoms) > 1 else 0):
        rest = sorted(atoms[:place] + atoms[place + 1 :], key=lambda a: (a.negated, -len(shared_variables(a))))
        bound = shared_variables(rest[0])
        if not rest[0].negated and all(shared_variables(atom) <= bound for atom in rest):
            yield tuple(atom if X in bound else _renamed(atom, {Y: X}) for atom in rest)


def _renamed(atom: Atom, new: dict[Argument, Argument]) -> Atom:
    return atom._replace(arguments=tuple(new.get(each, each) for each in atom.arguments))


def _in_every_place(atoms: Sequence[Atom]) -> Iterator[Atom]:
    for atom in atoms:
        yield atom
        yield _renamed(atom, {X: Y, Y: X})
