"""Which labels can occur. Defined propositions are not independent: no step has `x > 2` without `x > 1`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, islice, product

from rmlearn.analysis.witnesses import is_satisfiable, witness
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.definitions.relations import Argument, Atom, Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.facts import fact_of
from rmlearn.model.guards import Term
from rmlearn.model.library import Library
from rmlearn.model.steps import Label

_MOST_BINDINGS = 10_000
"""A false definition is checked on so many bindings of its variables. Beyond that, a label is taken to be possible."""


class Possibility:
    """About the propositions that these tasks test, each with its library. Any other may be true or false at will.

    A label must also satisfy one of the terms `within`, if there are any.
    """

    def __init__(self, *tasks: tuple[Library, Sequence[str]], within: Sequence[Term] = ()) -> None:
        self._within = within
        self._thresholds: dict[tuple[str, ...], dict[str, Threshold]] = {}
        self._relational: dict[str, Sequence[Atom]] = {}
        values: dict[str, set[str]] = {}
        for library, names in tasks:
            for name, (counter, at_least) in library.counters_of(names).comparisons.items():
                self._thresholds.setdefault(("counter", counter), {})[name] = Threshold(counter, True, at_least - 1)
            for name in sorted(library.read_by(names)) if library.definitions else ():
                if isinstance(definition := library.definitions.get(name), Threshold):
                    self._thresholds.setdefault(("reading", definition.reading), {})[name] = definition
                elif isinstance(definition, ParameterValue):
                    values.setdefault(definition.param, set()).add(name)
                elif isinstance(definition, Conjunction):
                    self._relational[name] = definition.atoms
                elif library.reading.relational and (fact := fact_of(name)):
                    objects = tuple(Argument("constant", each) for each in fact.objects)
                    self._relational[name] = [Atom(fact.relation, objects)]
        self._names = frozenset(self._relational).union(*self._thresholds.values(), *values.values())
        self._impossible = [Term(frozenset(pair)) for own in values.values() for pair in combinations(sorted(own), 2)]
        self._conflict = cache(self._find_conflict)

    def __bool__(self) -> bool:
        """Whether any label might be ruled out."""
        return bool(self._names)

    def witness(self, terms: Sequence[Term], avoiding: Sequence[Term] = ()) -> Label | None:
        """As `witnesses.witness`, among the labels that can occur. Those that cannot are learned as they turn up."""
        if self._within:
            terms = [term.both(other) for term in terms for other in self._within if term.meets(other)]
        while (label := witness(terms, [*avoiding, *self._impossible] if self._impossible else avoiding)) is not None:
            if not self._names or (conflict := self._conflict(label & self._names)) is None:
                break
            self._impossible.append(conflict)
        return label

    def nearest(self, label: Label) -> Label:
        """With what it implies, and without what cannot go with the rest."""
        while self._names and (found := self.witness([Term(label)])) != label:
            label = label - {max(label & self._names)} if found is None else found
        return label

    def _find_conflict(self, label: Label) -> Term | None:
        """Some of the label's literals that no step satisfies together."""
        clashes = (_empty_interval(thresholds, label) for thresholds in self._thresholds.values())
        return next(filter(None, clashes), None) or (_no_world(self._relational, label) if self._relational else None)


def _empty_interval(thresholds: Mapping[str, Threshold], label: Label) -> Term | None:
    """Each literal bounds the reading from one side, strictly if it is true."""
    lower = [(each.cut, name in label, name) for name, each in thresholds.items() if each.above == (name in label)]
    upper = [(-each.cut, name in label, name) for name, each in thresholds.items() if each.above != (name in label)]
    if not lower or not upper:
        return None
    (low, low_is_strict, below), (high, high_is_strict, above) = max(lower), max(upper)
    if low < -high or (low == -high and not low_is_strict and not high_is_strict):
        return None
    return Term.of({below: low_is_strict, above: high_is_strict})


def _no_world(definitions: Mapping[str, Sequence[Atom]], label: Label) -> Term | None:
    """Look for facts under which just these definitions hold.

    Definitions cannot say that two objects are the same. So it loses nothing to give each constant, each parameter and
    each variable of a true definition an object of its own, and to have no others.
    """
    from pysat.formula import IDPool
    from pysat.solvers import Glucose4

    def object_for(name: str, argument: Argument) -> object:
        return (name, argument) if argument.role == "variable" else argument

    uses = ((name, each) for name, atoms in definitions.items() for atom in atoms for each in atom.arguments)
    objects = list(
        dict.fromkeys(object_for(name, each) for name, each in uses if name in label or each.role != "variable")
    )
    pool = IDPool()

    def literals(atoms: Sequence[Atom], binding: Mapping[Argument, object]) -> Iterator[int]:
        for relation, arguments, negated in atoms:
            yield pool.id((relation, *(binding.get(each, each) for each in arguments))) * (-1 if negated else 1)

    with Glucose4() as solver:
        for name, atoms in definitions.items():
            variables = list(dict.fromkeys(each for atom in atoms for each in atom.variables))
            if name in label:
                own = {each: object_for(name, each) for each in variables}
                solver.append_formula([-pool.id(name), literal] for literal in literals(atoms, own))
                continue
            for chosen in islice(product(objects, repeat=len(variables)), _MOST_BINDINGS):
                binding = dict(zip(variables, chosen, strict=True))
                solver.add_clause([-pool.id(name), *(-literal for literal in literals(atoms, binding))])
        if is_satisfiable(solver, [pool.id(name) for name in definitions]):
            return None
        return Term.of({name: name in label for name in map(pool.obj, solver.get_core())})
