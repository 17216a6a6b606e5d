"""A proposition about the episode as a whole, such as `$order == then`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from rmlearn.model.definitions import RawStep
from rmlearn.model.definitions.relations import WORD, as_word, unquoted
from rmlearn.model.errors import InputError, quoted

_TEXT = re.compile(rf"\s*\$({WORD})\s*==\s*({WORD})\s*")


@dataclass(frozen=True)
class ParameterValue:
    """It holds on every step of an episode whose parameter has that value, and on no other.

    >>> comparison = ParameterValue.spelt_by('$order=="first to last"')
    >>> print(comparison.name)
    $order == "first to last"
    >>> comparison.holds(RawStep(frozenset(), {}, {}, {"order": "first to last"}))
    True
    """

    kind: ClassVar[str] = "parameter"
    param: str
    value: str

    @classmethod
    def spelt_by(cls, text: str) -> Self | None:
        """Names in double quotes are read as in JSON."""
        return cls(*map(unquoted, match.groups())) if (match := _TEXT.fullmatch(text)) else None

    @property
    def name(self) -> str:
        return self.text("==")

    def text(self, sign: str) -> str:
        return f"${as_word(self.param)} {sign} {as_word(self.value)}"

    @property
    def arities(self) -> Mapping[str, int]:
        return {}

    @property
    def readings(self) -> frozenset[str]:
        return frozenset()

    @property
    def params(self) -> frozenset[str]:
        return frozenset([self.param])

    def holds(self, step: RawStep) -> bool:
        return step.params[self.param] == self.value

    def python(self) -> str:
        return f"(params[{self.param!r}] == {self.value!r})"

    def to_document(self) -> dict[str, Any]:
        """Its name says all."""
        return {}

    @classmethod
    def from_document(cls, name: str, document: Mapping[str, Any]) -> Self:
        if document:
            raise InputError(f"a parameter's comparison has no key {quoted(min(document))}: its name says all")
        if (comparison := cls.spelt_by(name)) is None:
            raise InputError(f"a parameter's comparison is written like '$order == then', not {quoted(name)}")
        if comparison.name != name:
            raise InputError(f"write the definition {quoted(name)} as {comparison.name!r}")
        return comparison
