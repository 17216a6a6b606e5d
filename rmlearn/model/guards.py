"""Propositional guards in disjunctive normal form, and the little algebra that machines need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rmlearn.model.errors import InputError
from rmlearn.model.steps import Label
from rmlearn.model.work import GUARD_BUDGET

MAX_TERMS = 1024
"""Excluding other guards can take exponentially many terms, and the algebra here is quadratic in them."""
_MOST_TERMS_TO_SIMPLIFY = 48
"""Simplifying only helps a reader, and tests every literal against the whole guard, so long guards are left alone."""
_FEWEST_TERMS_TO_MERGE = 256
"""A parallel call made flat has a term for each subset of its events, and their union would otherwise be too long."""


class GuardTooLarge(InputError):
    def __init__(self, message: str = f"a guard would need more than {MAX_TERMS} conjunctions") -> None:
        super().__init__(message)


class Term(NamedTuple):
    """A conjunction of literals. With none it is true."""

    present: frozenset[str] = frozenset()
    absent: frozenset[str] = frozenset()

    @classmethod
    def of(cls, literals: Mapping[str, bool]) -> Term:
        present = frozenset(name for name, value in literals.items() if value)
        return cls(present, frozenset(literals) - present)

    @property
    def literals(self) -> dict[str, bool]:
        """In the order in which they are written: positive ones first, then by name."""
        return dict.fromkeys(sorted(self.present), True) | dict.fromkeys(sorted(self.absent), False)

    def holds(self, label: Label) -> bool:
        return self.present <= label and self.absent.isdisjoint(label)

    def meets(self, other: Term) -> bool:
        """Whether some label satisfies both."""
        return self.present.isdisjoint(other.absent) and self.absent.isdisjoint(other.present)

    def implies(self, other: Term) -> bool:
        return other.present <= self.present and other.absent <= self.absent

    def both(self, other: Term) -> Term:
        return Term(self.present | other.present, self.absent | other.absent)

    def without(self, other: Term) -> Iterator[Term]:
        """Terms that together hold where this one does and the other does not."""
        if not self.meets(other):
            yield self
            return
        for name in sorted(other.present - self.present):
            yield Term(self.present, self.absent | {name})
        for name in sorted(other.absent - self.absent):
            yield Term(self.present | {name}, self.absent)


@dataclass(frozen=True)
class Guard:
    """A disjunction of terms. With none it is false.

    >>> door, lava = Guard.of({"door": True}), Guard.of({"lava": True})
    >>> [term.literals for term in (door - lava).terms]
    [{'door': True, 'lava': False}]
    >>> ((door - lava) | (door & lava)).simplified() == door
    True
    """

    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, *conjunctions: Mapping[str, bool]) -> Guard:
        return cls(tuple(map(Term.of, conjunctions)))

    @property
    def propositions(self) -> frozenset[str]:
        return frozenset(name for term in self.terms for name in term.present | term.absent)

    def holds(self, label: Label) -> bool:
        return any(term.holds(label) for term in self.terms)

    def meets(self, other: Guard) -> bool:
        """Whether some label satisfies both."""
        _charge_comparing(self.terms, len(other.terms))
        return any(a.meets(b) for a in self.terms for b in other.terms)

    def implies(self, other: Guard) -> bool:
        return all(other._covers(term) for term in self.terms)

    def __bool__(self) -> bool:
        """Whether any label satisfies it."""
        return bool(self.terms)

    def __or__(self, other: Guard) -> Guard:
        return _weakest(self.terms + other.terms)

    def __and__(self, other: Guard) -> Guard:
        _charge_comparing(self.terms, len(other.terms))
        if len(self.terms) == len(other.terms) == 1:  # Flattening a parallel call does little else.
            [a], [b] = self.terms, other.terms
            return Guard(tuple(_charged([a.both(b)]))) if a.meets(b) else FALSE
        return _weakest(a.both(b) for a in self.terms for b in other.terms if a.meets(b))

    def __sub__(self, other: Guard) -> Guard:
        rest = self
        for taken in other.terms:
            rest = _weakest(part for term in rest.terms for part in term.without(taken))
        return rest

    def simplified(self, within: Guard | None = None) -> Guard:
        """A guard with no literal or term to spare that agrees with this one wherever `within` holds."""
        if within is None and len(self.terms) == 1:
            return self
        within = TRUE if within is None else within
        if (
            len(self.terms) * len(within.terms) > _MOST_TERMS_TO_SIMPLIFY**2
            or len(self.terms) > _MOST_TERMS_TO_SIMPLIFY
        ):
            return self

        def is_inside(term: Term, terms: Iterable[Term]) -> bool:
            return (Guard((term,)) & within).implies(Guard(tuple(terms)))

        def widened(term: Term) -> Term:
            for name in reversed(term.literals):
                wider = Term(term.present - {name}, term.absent - {name})
                if is_inside(wider, self.terms):
                    term = wider
            return term

        kept = list(_weakest(widened(term) for term in self.terms if not is_inside(term, ())).terms)
        for term in kept[::-1]:
            if is_inside(term, (other for other in kept if other != term)):
                kept.remove(term)
        return Guard(tuple(kept))

    def _covers(self, term: Term) -> bool:
        """Search depth-first for a label in `term` that escapes every term here."""
        open_parts = [(term, self.terms)]
        while open_parts:
            part, terms = open_parts.pop()
            _charge_comparing([part], 2 * len(terms))
            terms = tuple(other for other in terms if part.meets(other))
            if not terms:
                return False
            if not any(part.implies(other) for other in terms):
                open_parts.extend((rest, terms[1:]) for rest in _charged(part.without(terms[0])))
        return True


class TermIndex:
    """Finds the terms that meet a given one without trying each. A set of terms is an integer, with a bit for each.

    >>> TermIndex(Guard.of({"key": True}, {"key": False}, {"door": True}).terms).meeting(Term.of({"key": True}))
    [0, 2]
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        self._count = len(terms)
        self._present: dict[str, int] = {}
        self._absent: dict[str, int] = {}
        for place, term in enumerate(terms):
            self._charge(_width(term))
            for names, having in ((term.present, self._present), (term.absent, self._absent)):
                for name in names:
                    having[name] = having.get(name, 0) | 1 << place

    def meeting(self, term: Term) -> list[int]:
        """Their places, in order."""
        clashing = 0
        for names, having in ((term.present, self._absent), (term.absent, self._present)):
            for name in names:
                clashing |= having.get(name, 0)
        left, places = ((1 << self._count) - 1) ^ clashing, []
        self._charge(_width(term) + left.bit_count())
        while left:
            places.append(left.bit_length() - 1)
            left ^= 1 << places[-1]
        return places[::-1]

    def _charge(self, operations: int) -> None:
        if budget := GUARD_BUDGET.get():
            budget.spend(10 + operations * (2 + self._count // 64))


def first_overlap(guards: Sequence[Guard]) -> tuple[int, int] | None:
    """The places of the first two guards that hold on the same label, if any do."""
    if len(guards) < 2:
        return None
    owners = [place for place, guard in enumerate(guards) for _ in guard.terms]
    index = TermIndex([term for guard in guards for term in guard.terms])
    for place, guard in enumerate(guards):
        if others := {owners[met] for term in guard.terms for met in index.meeting(term)} - {place}:
            return place, min(others)
    return None


def _weakest(terms: Iterable[Term]) -> Guard:
    """Drop the terms that others absorb, and put the rest in a fixed order."""
    kept: list[Term] = []
    if len(distinct := set(_charged(terms))) > _FEWEST_TERMS_TO_MERGE:
        _merge_opposites(distinct)
    for term in sorted(distinct, key=lambda t: (_width(t), sorted(t.present), sorted(t.absent))):
        if kept:
            _charge_comparing([term], len(kept))
        if not any(term.implies(other) for other in kept):
            kept.append(term)
            if len(kept) > MAX_TERMS:
                raise GuardTooLarge
    return Guard(tuple(kept))


def _merge_opposites(terms: set[Term]) -> None:
    """Replace `x & rest` and `!x & rest` by `rest`, for one proposition after another."""
    negated = {name for term in terms for name in term.absent}
    for name in sorted({name for term in terms for name in term.present} & negated):
        _charge_comparing(TRUE.terms, len(terms))
        for rest in _charged(Term(term.present - {name}, term.absent) for term in list(terms) if name in term.present):
            if (opposite := Term(rest.present, rest.absent | {name})) in terms:
                terms -= {opposite, Term(rest.present | {name}, rest.absent)}
                terms.add(rest)


def _width(term: Term) -> int:
    return len(term.present) + len(term.absent)


def _charge_comparing(terms: Sequence[Term], others: int) -> None:
    if budget := GUARD_BUDGET.get():
        budget.spend(15 + (others + 1) * sum(2 + _width(term) // 8 for term in terms))


def _charged(terms: Iterable[Term]) -> Iterable[Term]:
    """Terms are paid for as they are made, and dearly enough that the budget bounds memory as well."""
    if not (budget := GUARD_BUDGET.get()):
        return terms
    made = []
    for term in terms:
        budget.spend(40 + 6 * _width(term))
        made.append(term)
    return made


TRUE = Guard((Term(),))
FALSE = Guard()
