"""A recipe as an outline: one thing after another where its order allows, and parallel calls where it does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from rmlearn.learn.hypothesis.candidates import ACCEPT, members
from rmlearn.learn.invention.outlines import Body, Move, Outline, Row, calling
from rmlearn.learn.invention.recipes.recipe import Recipe, as_set
from rmlearn.model.guards import Guard, Term


def as_outline(recipe: Recipe, events: Sequence[Guard], dangers: tuple[Term, ...] = ()) -> Outline:
    parts: dict[str, Body] = {}
    names = Outline(()).free_names()

    def part(segments: Sequence[Row]) -> str:
        parts[name := next(names)] = _one_after_another(segments)
        return name

    def waiting_for(node: int) -> Row:
        return tuple(Move(term, None, ACCEPT) for term in events[recipe.nodes[node].event].terms)

    @cache
    def with_its_needs(node: int, within: int) -> str:
        needs = [with_its_needs(need, within) for need in members(recipe.nodes[node].needs & within)]
        return part([(calling(needs, ACCEPT),)] * bool(needs) + [waiting_for(node)])

    def segment(nodes: int) -> Row:
        if nodes.bit_count() == 1:
            return waiting_for(nodes.bit_length() - 1)
        if len(branches := _unrelated_groups(recipe, nodes)) > 1:
            return (calling([part(list(map(segment, _in_series(recipe, each)))) for each in branches], ACCEPT),)
        needed = as_set(need for node in members(nodes) for need in members(recipe.nodes[node].needs))
        return (calling([with_its_needs(node, nodes) for node in members(nodes & ~needed)], ACCEPT),)

    root = _one_after_another(list(map(segment, _in_series(recipe, recipe.ancestors[-1]))))
    return Outline(root, parts, dangers).tidied()


def _one_after_another(segments: Sequence[Row]) -> Body:
    targets = [*range(1, len(segments)), ACCEPT]
    return tuple(tuple(move._replace(target=to) for move in row) for row, to in zip(segments, targets, strict=True))


def _in_series(recipe: Recipe, nodes: int) -> Iterator[int]:
    """The smallest groups of which each needs all of the one before."""
    group = 0
    for node in members(nodes):
        group, nodes = group | 1 << node, nodes & ~(1 << node)
        if all(not group & ~recipe.ancestors[later] for later in members(nodes)):
            yield group
            group = 0


def _unrelated_groups(recipe: Recipe, nodes: int) -> list[int]:
    groups: list[int] = []
    for node in members(nodes):
        needs = recipe.nodes[node].needs
        groups = [*(group for group in groups if not group & needs), sum(g for g in groups if g & needs) | 1 << node]
    return groups
