"""The atoms that definitions are made of: each way to generalise a fact that the traces show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from rmlearn.learn.search.literals.relations.prices import price_of_atom
from rmlearn.learn.search.literals.relations.timelines import EQUALS, Table, Timelines, X, Y
from rmlearn.learn.search.working_set import in_turns
from rmlearn.model.definitions.relations import MAX_ARITY, Argument, Atom
from rmlearn.model.traces import Outcome

_MOST_GROUND_ATOMS, _MOST_OPEN_ATOMS = 3000, 1200
"""Of those with constants, without variables and with them. Each pattern's commonest constants come first."""
_MOST_CELLS = 3_000_000
"""Joining a definition with every atom at once takes words for each atom in each block."""
_MOST_PATTERNS = 400
"""Of one relation. Only one between four or more objects, or with dozens of parameters, has more."""
_WEIGHT_WITHOUT_AN_EVENT = 0.1
"""A constant that matters shows in the episodes that end or are paid, so the others count for less."""
_MOST_VALUES, _EPISODES_OF_A_VALUE = 16, 3
"""Of one parameter. A comparison with a rarer value would only single out episodes."""
_ANY_CONSTANT = Argument("constant", "")

_Pattern = tuple[Argument, ...]


def atoms_in(timelines: Timelines) -> list[Atom]:
    """The cheapest first. X comes before Y in each, and Y only comes with X."""
    has_event = [
        word.outcome is not Outcome.INCOMPLETE or len(set(word.rewards)) > 1 for word, *_ in timelines.episodes
    ]
    weights = np.where(has_event, 1, _WEIGHT_WITHOUT_AN_EVENT)[timelines.episode_of]
    atoms: list[Atom] = []
    with_constants: dict[bool, list[tuple[Atom, Atom]]] = {False: [], True: []}
    for (relation, arity), table in timelines.tables.items():
        for pattern, rows in islice(_patterns(timelines, table, ()), _MOST_PATTERNS * (arity <= MAX_ARITY)):
            atom, places = Atom(relation, pattern), [n for n, each in enumerate(pattern) if each == _ANY_CONSTANT]
            if not places:
                atoms.append(atom)
                continue
            timelines.budget.charge(2 * len(rows.block))
            codes = rows.objects[:, places] @ len(timelines.objects) ** np.arange(len(places))
            _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
            commonest = np.argsort(-np.bincount(kinds, weights[rows.block]), kind="stable")[:_MOST_GROUND_ATOMS]
            for objects in rows.objects[firsts[commonest]].tolist():
                constants = (Argument("constant", timelines.objects[each]) for each in objects)
                filled = (new if old == _ANY_CONSTANT else old for old, new in zip(pattern, constants, strict=True))
                with_constants[X in pattern].append((atom, Atom(relation, tuple(filled))))
    atoms += in_turns(with_constants[False])[:_MOST_GROUND_ATOMS]
    atoms += in_turns(with_constants[True])[: min(_MOST_OPEN_ATOMS, _MOST_CELLS // timelines.blocks)]
    return sorted([*atoms, *_comparisons(timelines)], key=price_of_atom)


def _comparisons(timelines: Timelines) -> Iterator[Atom]:
    for name in timelines.params:
        counts = Counter(episode.params[name] for episode in timelines.episodes)
        for value in sorted(counts, key=lambda value: (-counts[value], value))[:_MOST_VALUES]:
            if _EPISODES_OF_A_VALUE <= counts[value] < len(timelines.episodes):
                yield Atom(EQUALS, (Argument("parameter", name), Argument("constant", value)))


def _patterns(timelines: Timelines, table: Table, begun: _Pattern) -> Iterator[tuple[_Pattern, Table]]:
    """The ways to fill the remaining places, each with the facts that it covers."""
    place, arity = len(begun), table.objects.shape[1]
    if not len(table.block):
        return
    if place == arity:
        if (Y in begun and X in begun) or all(each.role != "variable" or each == X for each in begun):
            yield begun, table
        return
    fresh = [each for each in (X, Y) if each not in begun][:1]
    if arity > 2:  # Two variables would otherwise not cover such a relation.
        fresh.append(Argument("variable", f"_{place}"))
    for variable in fresh:
        yield from _patterns(timelines, table, (*begun, variable))
    if X in begun and Y not in begun:
        rows = table.objects[:, begun.index(X)] == table.objects[:, place]
        yield from _patterns(timelines, Table(*(column[rows] for column in table)), (*begun, X))
    for name in timelines.params:
        parameter = Argument("parameter", name)
        yield from _patterns(timelines, timelines.where(table, place, parameter), (*begun, parameter))
    if begun.count(_ANY_CONSTANT) < 3:
        yield from _patterns(timelines, table, (*begun, _ANY_CONSTANT))
