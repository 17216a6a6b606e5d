"""What the parts of a machine and of its definitions cost. The search wants the cheapest machine that fits."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.labelling.relations.drafts import DraftRule
from rmlearn.model.definitions.relations import Atom

RULE = LITERAL = ATOM = 4
"""Each counts for one unit of a machine's size."""
CONSTANT = 6
"""More than an atom, as there are more objects to choose from than relations."""
GROUND = 10
"""On top, for a fact about nothing but constants. An object is then cheaper to describe than to name."""
PARAMETER = NEGATION = FURTHER_VARIABLE = STATE = 1
"""These only break ties."""
NATS = 0.75
"""What one unit must explain. An atom is then a choice among twenty."""


def price_of_rule(rule: DraftRule) -> int:
    """One that moves from every state would skip any stage that is added later, so it loses ties."""
    return RULE + LITERAL * len(rule.literals) + STATE * (rule.source == EVERYWHERE and rule.target != STAY)


def price_of_atom(atom: Atom) -> int:
    """A plain proposition costs nothing, as without `--relational`."""
    roles = [role for role, _ in atom.arguments]
    fixed = CONSTANT * roles.count("constant") + PARAMETER * roles.count("parameter")
    return ATOM * bool(roles) + fixed + GROUND * (set(roles) == {"constant"}) + NEGATION * atom.negated


def price_of(atoms: Sequence[Atom]) -> int:
    """It is paid once, however many guards use the definition.

    >>> from rmlearn.model.definitions.relations import Conjunction
    >>> [price_of(Conjunction.parse(text).atoms) for text in ("open($first)", "some X: at(X) & dest(X)", "at(R)")]
    [5, 8, 20]
    """
    variables = {each for atom in atoms for each in atom.variables}
    return sum(map(price_of_atom, atoms)) + FURTHER_VARIABLE * max(0, len(variables) - 1)
