"""Propositions that never occurred together. Guards still keep them apart, which a reader can do without."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from rmlearn.model.steps import Label

Exclusive = tuple[tuple[str, ...], ...]
"""Groups of propositions. No label that was seen holds two of one group."""


def exclusive_groups(labels: Iterable[Label], tested: Collection[str]) -> Exclusive:
    """Groups that together hold every pair of `tested` propositions that both occurred, but never at once.

    >>> exclusive_groups(map(frozenset, ["a", "b", "cd", "x"]), "abcde")
    (('a', 'b', 'c'), ('a', 'b', 'd'))
    """
    together: dict[str, set[str]] = {}
    for label in set(map(frozenset(tested).intersection, set(labels))):
        for name in label:
            together.setdefault(name, set()).update(label)
    apart = {name: together.keys() - together[name] for name in sorted(together)}
    missing = {name: set(others) for name, others in apart.items()}
    groups = []
    for name, others in missing.items():
        while others:
            group, candidates = {name}, apart[name]
            while candidates:
                group.add(member := min(candidates & others or candidates))
                candidates = candidates & apart[member]
            for member in group:
                missing[member] -= group
            groups.append(tuple(sorted(group)))
    return tuple(groups)
