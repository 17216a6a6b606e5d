"""Finding labels that show a behaviour, without going through all the sets of propositions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from rmlearn.model.errors import InputError
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label, Step, as_label

_CONFLICTS_PER_SLICE = 10_000
"""Python sees Ctrl-C only between slices, so each must be short."""


def plainness(label: Label) -> tuple[int, list[str]]:
    """A sort key that puts labels with few propositions first."""
    return len(label), sorted(label)


def distinct_labels(steps: Iterable[Step]) -> list[Label]:
    """Each label once, the plainest first."""
    if isinstance(steps, str):
        raise InputError(f"labels are a list of steps, not the text {steps!r}")
    labels = {as_label(step) for step in steps}
    if not labels:
        raise InputError("there are no labels to use: not one step was given")
    return sorted(labels, key=plainness)


def witness(terms: Iterable[Term], avoiding: Sequence[Term] = ()) -> Label | None:
    """A plain label on which one of the terms holds and none of those to avoid does, if there is any.

    >>> sorted(witness([Term.of({"key": True})], avoiding=[Term.of({"key": True, "lava": False})]))
    ['key', 'lava']
    """
    found = (_escape(term, [other for other in avoiding if term.meets(other)]) for term in terms)
    labels = [label for label in found if label is not None]
    return labels[0] if len(labels) == 1 else min(labels, key=plainness, default=None)


def _escape(term: Term, avoiding: Sequence[Term]) -> Label | None:
    if not avoiding:
        return term.present

    def escapes(label: Label) -> bool:
        return not any(other.holds(label) for other in avoiding)

    if escapes(term.present):
        return term.present
    if any(term.implies(other) for other in avoiding) or (label := _solve(term, avoiding)) is None:
        return None
    for name in sorted(label - term.present):
        if escapes(label - {name}):
            label -= {name}
    return label


def _solve(term: Term, avoiding: Sequence[Term]) -> Label | None:
    """The complement of a DNF formula is a CNF formula, and writing it out as DNF can take exponential room."""
    from pysat.solvers import Glucose4

    names = sorted({name for other in (term, *avoiding) for name in other.present | other.absent})
    variables = {name: number for number, name in enumerate(names, 1)}

    def literals(conjunction: Term) -> list[int]:
        return [variables[name] if value else -variables[name] for name, value in conjunction.literals.items()]

    with Glucose4(bootstrap_with=([-literal for literal in literals(other)] for other in avoiding)) as solver:
        solver.append_formula([literal] for literal in literals(term))
        if not is_satisfiable(solver):
            return None
        return frozenset(names[literal - 1] for literal in solver.get_model() if literal > 0)


def is_satisfiable(solver: Any, assumptions: Sequence[int] = ()) -> bool:
    """In slices, and with PySAT's own signal handler off, so that Ctrl-C works as everywhere else."""
    while True:
        solver.conf_budget(_CONFLICTS_PER_SLICE)
        if (answer := solver.solve_limited(assumptions, expect_interrupt=True)) is not None:
            return bool(answer)
