"""Lower bounds, each with the machines that it speaks of."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from rmlearn.model.witness import MachineClass


class Scope(NamedTuple):
    """The machines that call nothing but `callees` and, if so marked, ignore empty steps."""

    ignores_empty_steps: bool
    callees: frozenset[str]

    @property
    def machine_class(self) -> MachineClass:
        return "ignores-empty-steps" if self.ignores_empty_steps else "all"

    def with_empty_steps(self) -> Scope:
        """With the machines that heed them too."""
        return Scope(False, self.callees)

    def with_callees(self, callees: frozenset[str]) -> Scope:
        return Scope(self.ignores_empty_steps, callees)

    def includes(self, other: Scope) -> bool:
        return self.callees >= other.callees and (other.ignores_empty_steps or not self.ignores_empty_steps)


class LowerBounds:
    def __init__(self, for_any_scope: int) -> None:
        self._for_any_scope = for_any_scope
        self._bounds: dict[Scope, int] = {}

    def record(self, scope: Scope, lower_bound: int) -> None:
        self._bounds[scope] = max(lower_bound, self._bounds.get(scope, 0))

    def lower_bound(self, scope: Scope) -> int:
        """What holds for more machines holds for these."""
        return max([self._for_any_scope, *(bound for other, bound in self._bounds.items() if other.includes(scope))])

    def strongest(self, scope: Scope) -> tuple[Scope, int]:
        """The best claim about a machine of that scope: the highest bound, then the widest scope."""
        claims = [(scope, self._for_any_scope), *self._bounds.items()]
        return max(
            ((other, bound) for other, bound in claims if other.includes(scope)),
            key=lambda claim: (claim[1], len(claim[0].callees), not claim[0].ignores_empty_steps),
        )

    def forget(self, changed: Set[str]) -> None:
        """These callees now behave differently. Each bound still holds for the machines that do not call them."""
        old, self._bounds = self._bounds, {}
        for scope, bound in old.items():
            self.record(scope._replace(callees=scope.callees - changed), bound)
