"""A single reward machine, and the record of how it was learned."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from rmlearn.model.display import Displayable
from rmlearn.model.guards import Guard, Term
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.questions import Question
from rmlearn.model.sensing import Sensing
from rmlearn.model.traces import Outcome
from rmlearn.model.witness import MachineClass, Witness

ObjectiveName = Literal["size", "states", "description"]
FitObjective = Literal["size", "states", "description", "likelihood"]
VerdictName = Literal["settled", "open"]
Call = str | tuple[str, ...] | None
"""One callee, several that run side by side, or none."""


def callees_of(call: Call) -> tuple[str, ...]:
    return () if call is None else (call,) if isinstance(call, str) else call


def call_to(callees: Iterable[str]) -> Call:
    """
    >>> call_to([]), call_to(["paper"]), call_to(["paper", "leather"])
    (None, 'paper', ('paper', 'leather'))
    """
    names = tuple(callees)
    return names if len(names) > 1 else next(iter(names), None)


class Count(NamedTuple):
    """How often an edge with a chance was taken, of the steps that tried it."""

    taken: int
    tries: int


@dataclass(frozen=True)
class Edge:
    """With a `call`, `target` is where the machine goes once every callee has accepted."""

    source: str
    target: str
    guard: Guard
    call: Call = None
    reward: float | None = None
    assumed: bool = field(default=False, compare=False)
    """The outcomes would fit without this step. Only the agent's behaviour suggests it."""
    chance: float | None = None
    """Of an edge into a final state, that it is taken when it applies. Otherwise the next edge that applies is."""
    count: Count | None = field(default=None, compare=False)
    """What the chance was estimated from. Edges that share a chance share their count."""

    @property
    def callees(self) -> tuple[str, ...]:
        return callees_of(self.call)


@dataclass(frozen=True)
class Rule:
    """The unit of size. The first rule that applies wins. No source is every state, and no target is "stay"."""

    source: str | None
    when: Term
    target: str | None
    call: Call = None
    reward: float | None = None

    @property
    def callees(self) -> tuple[str, ...]:
        return callees_of(self.call)

    @property
    def size(self) -> int:
        return max(1, len(self.callees)) + len(self.when.literals)


class Tariff(NamedTuple):
    """What a task pays for a step that goes on, for its goal and for a dead end, at any depth of calls."""

    step: float = 0
    prize: float = 1
    penalty: float = 0

    def pays(self, outcome: Outcome) -> float:
        return float({Outcome.GOAL: self.prize, Outcome.DEAD_END: self.penalty}.get(outcome, self.step))


@dataclass(frozen=True)
class Fit:
    """No machine of `machine_class` that calls only `callable` fits the traces with less than `lower_bound`."""

    objective: FitObjective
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
    sensing: Sensing | None = None
    """How likely the outcomes were, if the labels were unreliable. Then there is no bound."""
    verdict: VerdictName | None = None
    """Whether other machines that fit would disagree, on the labels seen. It is evidence, and no proof."""
    doubts: tuple[Question, ...] = ()
    """For an open verdict, short episodes on which they do."""
    witness: Witness | None = None
    """Answers of a judge that bound the states of flat machines, whatever the objective."""

    @property
    def proved(self) -> bool:
        return self.value == self.lower_bound

    def for_another_form(self, rules: tuple[Rule, ...] = ()) -> Fit:
        """For an equivalent machine: traces are judged alike and the verdict holds, but the bound does not."""
        doubts = tuple(replace(doubt, untried=()) for doubt in self.doubts)  # Those name the old states.
        return replace(self, lower_bound=0, machine_class="all", callable=(), rules=rules, doubts=doubts, witness=None)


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
    tariff: Tariff | None = None
    """In place of rewards on edges, which a machine that calls cannot have. Its `step` is the `idle_reward`."""
    invented: bool = False
    """It is a part that was found in other tasks, and has no traces of its own."""

    def __post_init__(self) -> None:
        if self.tariff is not None:
            object.__setattr__(self, "idle_reward", self.tariff.step)

    @cached_property
    def outgoing(self) -> dict[str, list[Edge]]:
        """The certain edges, which exclude each other."""
        return {state: [edge for edge in edges if edge.chance is None] for state, edges in self.listed.items()}

    @cached_property
    def has_chances(self) -> bool:
        return any(edge.chance is not None for edge in self.edges)

    @cached_property
    def listed(self) -> dict[str, list[Edge]]:
        """All the edges of each state, in the order in which they are tried."""
        by_source: dict[str, list[Edge]] = {state: [] for state in self.states}
        for edge in self.edges:
            by_source[edge.source].append(edge)
        return by_source

    @cached_property
    def callees(self) -> tuple[str, ...]:
        return tuple(sorted({callee for edge in self.edges for callee in edge.callees}))

    @cached_property
    def has_own_rewards(self) -> bool:
        """Whether it says what to pay, rather than paying 1 at the goal."""
        return self.tariff is not None or self.idle_reward != 0 or any(edge.reward is not None for edge in self.edges)

    @property
    def leniency(self) -> Leniency:
        """How traces are judged on it, unless the user says otherwise."""
        return self.fit.leniency if self.fit else STRICT

    def reward_of(self, edge: Edge) -> float:
        """What an edge pays in a machine that makes no calls."""
        if edge.reward is not None:
            return float(edge.reward)
        return (self.tariff or Tariff()).pays(self.ending_of(edge))

    def ending_of(self, edge: Edge) -> Outcome:
        return {self.accepting: Outcome.GOAL, self.rejecting: Outcome.DEAD_END}.get(edge.target, Outcome.INCOMPLETE)
