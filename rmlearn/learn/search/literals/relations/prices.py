"""What the parts of a definition cost. The search wants the cheapest machine that fits."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.model.definitions.relations import Atom

ATOM = 4
"""As much as a rule, or a literal of its guard."""
CONSTANT = 6
"""More than an atom, as there are more objects to choose from than relations."""
GROUND = 10
"""On top, for a fact about nothing but constants. An object is then cheaper to describe than to name."""
PARAMETER = NEGATION = FURTHER_VARIABLE = 1
"""These only break ties."""
NATS = 0.5
"""Of one unit."""


def price_of_atom(atom: Atom) -> int:
    roles = [role for role, _ in atom.arguments]
    fixed = CONSTANT * roles.count("constant") + PARAMETER * roles.count("parameter")
    return ATOM + fixed + GROUND * (set(roles) == {"constant"}) + NEGATION * atom.negated


def price_of(atoms: Sequence[Atom]) -> int:
    """It is paid once, however many guards use the definition.

    >>> from rmlearn.model.definitions.relations import Conjunction
    >>> [price_of(Conjunction.parse(text).atoms) for text in ("open($first)", "some X: at(X) & dest(X)", "at(R)")]
    [5, 8, 20]
    """
    # The pool names a variable after its place if it occurs only once, so those of two atoms differ.
    variables = {(each, n * each.name.startswith("_")) for n, atom in enumerate(atoms) for each in atom.variables}
    return sum(map(price_of_atom, atoms)) + FURTHER_VARIABLE * max(0, len(variables) - 1)
