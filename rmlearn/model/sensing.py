"""What is known about the detectors behind a machine that was learned from unreliable labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rmlearn.model.errors import InputError

SensingKind = Literal["probabilities", "label-noise"]


class Rates(NamedTuple):
    """How one proposition's detector errs."""

    name: str
    misses: float
    """Of the steps on which the proposition is true, the share whose label lacks it."""
    false_alarms: float
    """Of the steps on which it is false, the share whose label has it."""
    frequency: float
    """The share of all steps on which it is true."""

    def probability(self, is_detected: bool) -> float:
        """That the proposition is true on a step, given the label.

        >>> round(Rates("lava", misses=0.1, false_alarms=0.02, frequency=0.01).probability(True), 2)
        0.31
        """
        true = self.frequency * (1 - self.misses if is_detected else self.misses)
        false = (1 - self.frequency) * (self.false_alarms if is_detected else 1 - self.false_alarms)
        return true / (true + false) if true + false else float(is_detected)


@dataclass(frozen=True)
class Sensing:
    kind: SensingKind
    log_likelihood: float
    """Of the outcomes of the traces that it was learned from, in nats."""
    baseline: float
    """The same, if every step had the same chance of each ending, whatever its label."""
    rates: tuple[Rates, ...] = ()
    """With label noise, those of each proposition that the machine tests."""

    def __post_init__(self) -> None:
        for name, *shares in self.rates:
            if not all(0 <= share <= 1 for share in shares):
                raise InputError(f"the rates of {name!r} must be shares from 0 to 1")
