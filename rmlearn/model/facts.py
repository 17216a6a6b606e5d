"""Names that are read as relations between objects, such as `on(a,b)`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection
from typing import NamedTuple

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.steps import Facts
from rmlearn.model.traces import Origin

MAX_FACTS = 1_000_000
FACT = re.compile(r"\s*([^\s(),][^(),]*)\(([^()]*)\)\s*")
"""A relation and its objects, which commas part. Space around each is dropped, and no object may be empty."""
_BRACKET_IN_AN_OBJECT = re.compile(r"([^()]+)\([^()]*\(")
"""As a formatted tuple gives. Taken for a plain proposition, each place would silently get a rule of its own."""


class Fact(NamedTuple):
    relation: str
    objects: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.relation}({','.join(self.objects)})"


def fact_of(name: str) -> Fact | None:
    """None for a plain proposition.

    >>> fact_of("on(a, b)"), fact_of("bell"), fact_of("bell()")
    (Fact(relation='on', objects=('a', 'b')), None, None)
    """
    if (match := FACT.fullmatch(name)) is None:
        return None
    objects = tuple(map(str.strip, match[2].split(",")))
    return Fact(match[1].rstrip(), objects) if all(objects) else None


class FactTable(dict[str, str]):
    """The one shared spelling of each fact, and "" for any other name. So a step costs a pointer for each fact.

    Keep `where` at the place that is being read. It is named in errors.
    """

    def __init__(self, ignores: Callable[[str], bool]) -> None:
        self.where: Origin | None = None
        self._ignores = ignores
        self._plain: set[str] = set()
        self._first_use: dict[str, tuple[Fact, Origin | None]] = {}
        self._last: Facts = ()

    def split(self, names: Collection[str]) -> tuple[tuple[str, ...], Facts]:
        """A step's plain propositions, and its facts."""
        if (facts := tuple(filter(None, map(self.__getitem__, names)))) != self._last:
            self._last = facts
        return () if len(facts) == len(names) else tuple(sorted(self._plain.intersection(names))), self._last

    def __missing__(self, name: str) -> str:
        if len(self) >= MAX_FACTS:
            raise InputError(
                f"there are more than {MAX_FACTS:,} different facts, which is the limit. --ignore leaves relations out"
            )
        if (fact := fact_of(name)) is None:
            if (nested := _BRACKET_IN_AN_OBJECT.match(name)) is None:
                self._plain.add(name)
            elif not (self._ignores(name) or self._ignores(nested[1].strip())):
                raise InputError(
                    f"{quoted(name)} has a bracket within an object's name. Write a place as in at(1-2), or as two "
                    "objects, as in at(1,2)"
                )
        if fact is None or self._ignores(name) or self._ignores(fact.relation):
            return self.setdefault(name, "")
        first, where = self._first_use.setdefault(fact.relation, (fact, self.where))
        if len(first.objects) != len(fact.objects):
            raise InputError(
                f"the relation {quoted(fact.relation)} has two arities: {quoted(name)} here, but {quoted(str(first))}"
                f"{f' at {where}' if where else ''}. A relation always takes the same number of objects: rename one"
            )
        return self.setdefault(name, sys.intern(str(fact)))
