"""What a worker hands in. It is in the model's terms, so the main process needs no compiled code to take it."""

from __future__ import annotations

from typing import NamedTuple

from rmlearn.model.counters import Counters
from rmlearn.model.machines import Rule


class Found(NamedTuple):
    counters: Counters
    rules: tuple[Rule, ...]
    """They test its comparisons, and have no rewards yet."""
    is_well_tested: bool
    """The outcomes say many times more than it takes to state all this, so it is no coincidence that it fits."""


class Attempt(NamedTuple):
    found: Found | None
    """A machine that fits, and that has to count."""
    shows_promise: bool
    """There is none yet, but counting explains much."""
