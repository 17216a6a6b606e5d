"""Giving propositions and counters other names, as when libraries are merged."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from itertools import count

from rmlearn.model.counters import Counters, Effect
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine


def renamed_term(term: Term, names: Mapping[str, str]) -> Term:
    return Term.of({names.get(name, name): value for name, value in term.literals.items()})


def renamed_machine(machine: Machine, names: Mapping[str, str]) -> Machine:
    """With these propositions in place of the old ones."""
    guards = (Guard(tuple(renamed_term(term, names) for term in edge.guard.terms)) for edge in machine.edges)
    edges = tuple(replace(edge, guard=guard) for edge, guard in zip(machine.edges, guards, strict=True))
    if fit := machine.fit:
        fit = replace(fit, rules=tuple(replace(rule, when=renamed_term(rule.when, names)) for rule in fit.rules))
    return replace(machine, edges=edges, fit=fit)


def renamed_effects(counters: Counters, names: Mapping[str, str]) -> Counters:
    """With these propositions in place of the old ones."""
    return replace(counters, effects=tuple(it._replace(when=renamed_term(it.when, names)) for it in counters.effects))


def with_counters_renamed(library: Library, names: Mapping[str, str]) -> Library:
    """The guards follow."""
    if not names:
        return library
    old = library.counters
    spelt = {name: it._replace(counter=names.get(it.counter, it.counter)).name for name, it in old.comparisons.items()}
    effects = tuple(
        Effect.of(renamed_term(when, spelt).literals, {names.get(name, name): amount for name, amount in changes})
        for when, changes in old.effects
    )
    counters = Counters({names.get(name, name): maximum for name, maximum in old.maxima.items()}, effects)
    machines = {name: renamed_machine(machine, spelt) for name, machine in library.machines.items()}
    return replace(library, machines=machines, counters=counters)


def beside(library: Library, taken: Counters) -> tuple[Library, Counters]:
    """A library whose machines can join those that run on `taken`, and the counters of them all.

    A counter is shared if both have it, with all that is tied to it, under the same name. Any other clash is renamed.
    """
    known = set(_groups(taken))
    names: dict[str, str] = {}
    for name in (name for group in _groups(library.counters) if group not in known for name in group.maxima):
        if name in taken.maxima:
            names[name] = free_name(name, {*taken.maxima, *library.counters.maxima, *names.values()})
    library = with_counters_renamed(library, names)
    return library, taken.joined(library.counters)


def merged(library: Library, others: Library) -> Library:
    """With those of the other machines whose names it lacks, and their counters."""
    others, counters = beside(others, library.counters)
    return replace(library, machines={**others.machines, **library.machines}, counters=counters)


def free_name(name: str, taken: Container[str]) -> str:
    """
    >>> free_name("wood", []), free_name("wood", ["wood", "wood-2"])
    ('wood', 'wood-3')
    """
    return name if name not in taken else next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)


def _groups(counters: Counters) -> Iterator[Counters]:
    """Counters that no effect ties to any outside their group."""
    group = {name: frozenset([name]) for name in counters.maxima}
    for effect in counters.effects:
        tied = frozenset().union(*(group[name] for name in counters.needs(effect).union(dict(effect.changes))))
        group.update(dict.fromkeys(tied, tied))
    return map(counters.only, dict.fromkeys(group.values()))
