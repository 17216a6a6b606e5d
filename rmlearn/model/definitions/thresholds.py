"""A proposition that compares a numeric reading with a cut, such as `angle > 0.209`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from rmlearn.model.errors import InputError, quoted

if TYPE_CHECKING:
    from rmlearn.model.definitions import RawStep

_TEXT = re.compile(r"(.+) ([<>]) ([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)", re.DOTALL)
_DIGITS_OF_A_FLOAT = 17


class _Document(msgspec.Struct):
    reading: str
    above: float | None = None
    below: float | None = None
    gap: tuple[float, float] | None = None


@dataclass(frozen=True)
class Threshold:
    """It holds on a step whose reading lies strictly above the cut, or strictly below it.

    >>> tilted = Threshold.parse("angle > 0.209")
    >>> tilted.name, tilted.holds_at(0.23), tilted.holds_at(0.209)
    ('angle > 0.209', True, False)
    """

    kind: ClassVar[str] = "threshold"
    reading: str
    above: bool
    cut: float
    gap: tuple[float, float] | None = field(default=None, compare=False)
    """Any cut strictly between these two readings would have fitted the traces as well, with the others unmoved."""

    def __post_init__(self) -> None:
        if not math.isfinite(self.cut):
            raise InputError(f"the cut on {quoted(self.reading)} is {self.cut}, not a finite number")
        if self.gap is not None and not -math.inf < self.gap[0] <= self.gap[1] < math.inf:
            raise InputError(f"the gap of {quoted(self.name)} is two finite numbers, the lower first, not {self.gap}")

    @classmethod
    def parse(cls, text: str, gap: tuple[float, float] | None = None) -> Threshold:
        """The reading's name may be any text, since the comparison is read from the right."""
        if (match := _TEXT.fullmatch(text)) is None:
            raise InputError(f"a threshold is written like 'angle > 0.2' or 'heat < 30', not {quoted(text)}")
        return cls(match[1], match[2] == ">", float(match[3]), gap)

    @classmethod
    def in_gap(cls, reading: str, above: bool, low: float, high: float) -> Threshold:
        """The one that tells these two readings apart with the middle between them, rounded as far as they allow.

        >>> Threshold.in_gap("angle", True, 0.20871, 0.20952).name, Threshold.in_gap("coins", False, 3, 4).name
        ('angle > 0.209', 'coins < 3.5')
        """
        middle = low / 2 + high / 2
        if abs(middle) < high / 4 - low / 4:
            middle = 0.0  # It has no digits to round, and is the roundest of all.
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, _DIGITS_OF_A_FLOAT + 1))
        # Neighbouring floats have nothing between them, but the comparison is strict.
        return cls(
            reading, above, next((cut for cut in rounded if low < cut < high), low if above else high), (low, high)
        )

    @property
    def name(self) -> str:
        return f"{self.reading} {self._sign} {number_text(self.cut)}"

    @property
    def arities(self) -> Mapping[str, int]:
        return {}

    @property
    def readings(self) -> frozenset[str]:
        return frozenset([self.reading])

    @property
    def params(self) -> frozenset[str]:
        return frozenset()

    def holds(self, step: RawStep) -> bool:
        return self.holds_at(step.numbers[self.reading])

    def holds_at(self, value: float) -> bool:
        return value > self.cut if self.above else value < self.cut

    def python(self) -> str:
        """
        >>> print(Threshold.parse("it's < -2.40").python())
        numbers["it's"] < -2.4
        """
        return f"numbers[{self.reading!r}] {self._sign} {number_text(self.cut)}"

    def to_document(self) -> dict[str, Any]:
        gap = {} if self.gap is None else {"gap": list(self.gap)}
        return {"reading": self.reading, "above" if self.above else "below": self.cut, **gap}

    @classmethod
    def from_document(cls, name: str, document: Mapping[str, Any]) -> Threshold:
        """The fields spare other programs from parsing the name, and must say the same."""
        fields = msgspec.convert(document, _Document)
        threshold = cls.parse(name, fields.gap)
        cuts = (fields.above, fields.below) if threshold.above else (fields.below, fields.above)
        if (name, fields.reading, *cuts) != (threshold.name, threshold.reading, threshold.cut, None):
            expected = json.dumps({threshold.name: replace(threshold, gap=None).to_document()}, ensure_ascii=False)
            raise InputError(f"the threshold {quoted(name)} must be named after what it says, as in {expected}")
        return threshold

    @property
    def _sign(self) -> str:
        return ">" if self.above else "<"


def number_text(number: float) -> str:
    """The shortest text that reads back as the very same number.

    >>> print(number_text(80.0), number_text(-0.0), number_text(2.5e-9))
    80 0 2.5e-09
    """
    return repr(float(number) + 0.0).removesuffix(".0")
