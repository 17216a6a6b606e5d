"""Propositions that are defined in terms of the raw step and the episode's parameters. They have no memory."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from rmlearn.model.steps import Label


class RawStep(NamedTuple):
    """One step as a definition sees it. It holds at least all that the definition says it reads."""

    label: Label
    """The plain propositions that are true."""
    facts: Mapping[str, Set[tuple[str, ...]]]
    """For each relation, the objects between which it holds."""
    numbers: Mapping[str, float]
    params: Mapping[str, str]


class Definition(Protocol):
    """Each kind is one immutable, hashable class in this package."""

    kind: ClassVar[str]
    """What the machine file calls it."""

    @property
    def name(self) -> str:
        """Its text, such as `angle > 0.209`, which is also the name of the proposition."""

    @property
    def arities(self) -> Mapping[str, int]:
        """The relations that it reads, each with its number of objects."""

    @property
    def readings(self) -> frozenset[str]:
        """The numbers that it reads."""

    @property
    def params(self) -> frozenset[str]:
        """The parameters that it reads."""

    def holds(self, step: RawStep) -> bool: ...

    def python(self) -> str:
        """An expression for `holds` that needs only built-ins and the fields of a RawStep, as variables."""

    def to_document(self) -> dict[str, Any]:
        """For the machine file, which keeps it under its name and adds the key "kind"."""

    @classmethod
    def from_document(cls, name: str, document: Mapping[str, Any]) -> Self:
        """Raises InputError or msgspec.ValidationError for one that is wrong, too large, or not named by its text."""
