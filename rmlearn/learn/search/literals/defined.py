"""What a kind of literal needs, beyond the search, if its features are to become definitions in a machine file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rmlearn.learn.budget import Budget
from rmlearn.learn.search.lanes import Lanes
from rmlearn.learn.search.vocabulary import Guard, Literals
from rmlearn.model.definitions import Definition


class Defined(Literals):
    """The `known` features are those that other tasks need, which are likely to matter here too."""

    def __init__(self, lanes: Lanes, known: Sequence[Any], budget: Budget) -> None:
        self.lanes, self.known, self.budget = lanes, known, budget

    def definition(self, feature: Any) -> Definition:
        """It holds on the same steps of these episodes."""
        raise NotImplementedError

    def shown_by_successes(self, tested: Guard, fits_with: Callable[[Mapping[Any, Any]], bool]) -> Mapping[Any, Any]:
        """Features that the agent's choices call for, though no outcome does, each under the one that it narrows.

        `fits_with` says whether the draft that tests those literals fits as well with such replacements.
        """
        return {}
