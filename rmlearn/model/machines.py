"""A single reward machine, and the record of how it was learned."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rmlearn.model.display import Displayable
from rmlearn.model.guards import Guard, Term
from rmlearn.model.leniency import STRICT, Leniency

ObjectiveName = Literal["size", "states", "description"]
MachineClass = Literal["all", "ignores-empty-steps"]


@dataclass(frozen=True)
class Edge:
    """With a `call`, `target` is where the machine goes once the callee has accepted."""

    source: str
    target: str
    guard: Guard
    call: str | None = None
    reward: float | None = None


@dataclass(frozen=True)
class Rule:
    """The unit of size. The first rule that applies wins. No source is every state, and no target is "stay"."""

    source: str | None
    when: Term
    target: str | None
    call: str | None = None
    reward: float | None = None

    @property
    def size(self) -> int:
        return 1 + len(self.when.literals)


@dataclass(frozen=True)
class Fit:
    """No machine of `machine_class` that calls only `callable` fits the traces with less than `lower_bound`."""

    objective: ObjectiveName
    value: int
    lower_bound: int
    machine_class: MachineClass
    callable: tuple[str, ...]
    rules: tuple[Rule, ...]
    set_aside: int = 0
    """How many traces the machine does not fit. `value` and `lower_bound` include their price."""
    leniency: Leniency = STRICT
    """What "fits" meant."""
    fatal: tuple[str, ...] = ()
    """The propositions that were given as fatal. The bound speaks of machines whose rules begin with theirs."""

    @property
    def proved(self) -> bool:
        return self.value == self.lower_bound


@dataclass(frozen=True)
class Machine(Displayable):
    """Only the edges define behaviour. Where none applies the machine stays, and pays `idle_reward`."""

    states: tuple[str, ...]
    initial: str
    accepting: str | None
    rejecting: str | None
    edges: tuple[Edge, ...]
    idle_reward: float = 0
    fit: Fit | None = None

    @cached_property
    def outgoing(self) -> dict[str, list[Edge]]:
        by_source: dict[str, list[Edge]] = {state: [] for state in self.states}
        for edge in self.edges:
            by_source[edge.source].append(edge)
        return by_source

    @cached_property
    def callees(self) -> tuple[str, ...]:
        return tuple(sorted({edge.call for edge in self.edges if edge.call is not None}))

    @cached_property
    def has_own_rewards(self) -> bool:
        """Whether it says what to pay, rather than paying 1 at the goal."""
        return self.idle_reward != 0 or any(edge.reward is not None for edge in self.edges)

    @property
    def leniency(self) -> Leniency:
        """How traces are judged on it, unless the user says otherwise."""
        return self.fit.leniency if self.fit else STRICT

    def reward_of(self, edge: Edge) -> float:
        """What an edge pays in a machine that neither calls nor is called."""
        return float(edge.target == self.accepting if edge.reward is None else edge.reward)
