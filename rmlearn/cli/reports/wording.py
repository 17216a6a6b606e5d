"""Traces, guards and lists as parts of sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rmlearn.model.counters import Comparison
from rmlearn.model.guards import Guard, Term
from rmlearn.model.notation import ASCII, label_text, literal_texts, name_text, term_text
from rmlearn.model.steps import Label

LABELS_HINT = "If your environment never makes those propositions true together, add --labels-from TRACES."
ONE_AT_A_TIME = "Distances count on one thing happening at a time. To count on other labels, add --labels-from TRACES."


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "step"), counted(1200, "step")
    ('1 step', '1,200 steps')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], conjunction: str = "and", most: int | None = None) -> str:
    """
    >>> listed(["key", "door", "exit"], "or"), listed(["a", "b", "c", "d"], most=2)
    ('key, door or exit', 'a, b and 2 more')
    """
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def names_text(names: Iterable[str], conjunction: str = "and") -> str:
    return listed([name_text(name) for name in names], conjunction, most=12)


def call_text(callees: Sequence[str]) -> str:
    """
    >>> call_text(["paper"]), call_text(["paper", "leather"])
    ('paper', 'paper and leather in any order')
    """
    return listed([name_text(name) for name in callees]) + " in any order" * (len(callees) > 1)


def guard_text(guard: Guard) -> str:
    """
    >>> guard_text(Guard.of({"key": True, "door": True, "lava": False, "pit": False}, {"zone": False}))
    'door with key but not lava or pit; or any step without zone'
    """
    terms = [_term_text(term) for term in guard.terms]
    if all(len(term.present) == 1 and not term.absent for term in guard.terms):
        return listed(terms, "or", most=12) or "no step"
    return "; or ".join(terms if len(terms) <= 5 else [*terms[:4], f"{len(terms) - 4:,} more"])


def _term_text(term: Term) -> str:
    def literals(names: Sequence[str], conjunction: str = "and") -> str:
        """A definition of several atoms comes in brackets."""
        return listed([term_text(Term(frozenset([name]))) for name in names], conjunction, most=12)

    if counts := {name: value for name, value in term.literals.items() if Comparison.spelt_by(name)}:
        event = _term_text(Term(term.present.difference(counts), term.absent.difference(counts)))
        return f"{event} when {listed(literal_texts(Term.of(counts), ASCII), most=12)}"
    present = sorted(term.present)
    text = " with ".join(literals(part) for part in (present[:1], present[1:]) if part) or "any step"
    absent = literals(sorted(term.absent), "or")
    return f"{text} {'but not' if present[1:] else 'without'} {absent}" if absent else text


def trace_text(labels: Iterable[Label]) -> str:
    return " ".join(map(label_text, labels))
