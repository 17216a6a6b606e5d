"""All labels, split by one proposition after another until some conditions are decided."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from rmlearn.model.branching import MAX_FORK_CASES, TooLarge
from rmlearn.model.guards import Guard, Term
from rmlearn.model.steps import Label

_DEEPEST = 200
"""Python's stack has room for no more."""


class Split(NamedTuple):
    """A decision tree. Names come in their order on every path, and whatever is no Split is a leaf."""

    name: str
    if_false: Any
    if_true: Any


def given(guards: Iterable[Guard], true: Label, false: Label) -> tuple[Guard, ...]:
    """What is left of those guards that these propositions do not decide."""
    left, known = [], Term(true, false)
    for guard in guards:
        terms = tuple(Term(term.present - true, term.absent - false) for term in guard.terms if term.meets(known))
        if terms and Term() not in terms:
            left.append(Guard(terms))
    return tuple(dict.fromkeys(left))


def split(conditions: Iterable[Guard]) -> Split | Term:
    """Each leaf is a conjunction, on whose labels every condition is the same. Raises TooLarge."""
    nodes, nothing = count(1), Label()

    def below(left: tuple[Guard, ...], path: Term) -> Split | Term:
        if next(nodes) > 2 * MAX_FORK_CASES or len(path.present) + len(path.absent) > _DEEPEST:
            raise TooLarge(f"one step can go more than {MAX_FORK_CASES:,} ways")
        if not left:
            return path
        one = frozenset([name := min(min(term.present | term.absent) for guard in left for term in guard.terms)])
        if_false = below(given(left, nothing, one), Term(path.present, path.absent | one))
        return Split(name, if_false, below(given(left, one, nothing), Term(path.present | one, path.absent)))

    return below(tuple(conditions), Term())


def leaves_of(tree: Any) -> Iterator[Any]:
    trees = [tree]
    while trees:
        if isinstance(tree := trees.pop(), Split):
            trees += tree.if_true, tree.if_false
        else:
            yield tree


def mapped(tree: Any, leaf_for: Callable[[Any], Hashable]) -> Any:
    """With other leaves, and without the splits that then make no difference. So equal functions give equal trees."""
    if not isinstance(tree, Split):
        return leaf_for(tree)
    if_false, if_true = mapped(tree.if_false, leaf_for), mapped(tree.if_true, leaf_for)
    return if_false if if_false == if_true else Split(tree.name, if_false, if_true)


def terms_by_leaf(tree: Any) -> dict[Any, list[Term]]:
    """The labels that lead to each. A conjunction that does so on both sides of a split does not mention it."""
    if not isinstance(tree, Split):
        return {tree: [Term()]}
    if_false, if_true, one = terms_by_leaf(tree.if_false), terms_by_leaf(tree.if_true), frozenset([tree.name])
    found = {}
    for leaf in if_false | if_true:
        off, on = if_false.get(leaf, []), if_true.get(leaf, [])
        both = set(off).intersection(on)
        found[leaf] = [term if term in both else Term(term.present, term.absent | one) for term in off]
        found[leaf] += [Term(term.present | one, term.absent) for term in on if term not in both]
    return found
