"""Named machines that may call each other. A library that exists has passed every check."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from rmlearn.model.counters import NO_COUNTERS, Counters
from rmlearn.model.definitions import Definition
from rmlearn.model.display import Displayable
from rmlearn.model.errors import InputError
from rmlearn.model.exclusive import Exclusive
from rmlearn.model.guards import FALSE, TRUE, Guard, GuardTooLarge, first_overlap
from rmlearn.model.machines import Call, Edge, Machine
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.stacks import Frame, Stack


@dataclass(frozen=True)
class Library(Displayable):
    """One task or many. `root` is the default task, or None where no single one is on top.

    Raises InputError unless the machines are well formed, free of recursion and deterministic.
    """

    machines: Mapping[str, Machine]
    root: str | None = None
    propositions: tuple[str, ...] = ()
    reading: ReadingOptions = NO_OPTIONS
    """How the traces that it was learned from were read."""
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """What some propositions mean in terms of the raw step. Those that no guard or rule tests are dropped."""
    exclusive: Exclusive = field(default=(), compare=False)
    """Groups of propositions of which no two occurred together in the traces. Only listings and pictures use it."""
    counters: Counters = NO_COUNTERS
    """What comparisons such as `wood >= 2` are about. Those that no guard or rule depends on are dropped."""
    starts: dict[str, Guard] = field(init=False, compare=False, repr=False, default_factory=dict)
    """For each machine, callees first, the labels on which a call to it starts."""
    _started: dict[Call, tuple[Stack, ...]] = field(init=False, compare=False, repr=False, default_factory=dict)
    _triggers: dict[tuple[Guard, Call], Guard] = field(init=False, compare=False, repr=False, default_factory=dict)
    _counters_of: dict[tuple[str, ...], Counters] = field(init=False, compare=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        if self.root is not None and self.root not in self.machines:
            raise InputError(f"the root {self.root!r} is not one of the machines, whose tasks are {self.names}")
        for name, machine in self.machines.items():
            if problem := fault_of(machine) or self._calls_are_sound(machine):
                raise InputError(f"machine {name!r}: {problem}")
        for name in self._callees_first():
            machine = self.machines[name]
            try:
                if problem := self._edges_exclude_each_other(machine):
                    raise InputError(f"machine {name!r}: {problem}")
                first = (term for edge in machine.outgoing[machine.initial] for term in self.trigger(edge).terms)
                self.starts[name] = FALSE | Guard(tuple(first))
            except GuardTooLarge as error:
                raise GuardTooLarge(f"machine {name!r}: {error}") from None
        tested = (edge.guard.propositions for machine in self.machines.values() for edge in machine.edges)
        object.__setattr__(self, "propositions", tuple(sorted(set(self.propositions).union(*tested))))
        if self.counters:
            self._settle_counters()
        if self.definitions:
            self._settle_definitions()
        if self.reading.readings or any(each.readings for each in self.definitions.values()):
            self._settle_readings()

    def _in_guards_and_rules(self) -> frozenset[str]:
        rules = (rule for machine in self.machines.values() if machine.fit for rule in machine.fit.rules)
        return self.tested_by(self.machines).union(*(rule.when.literals for rule in rules))

    def _settle_counters(self) -> None:
        """Keep those in use. Comparisons are not among the `propositions`, since no step is given with them."""
        given, used = self.counters, self._in_guards_and_rules()
        given.refuse_misspelt((used | given.inputs).difference(self.definitions))
        for name, machine in self.machines.items():
            if machine.has_chances and any(map(given.comparison, self.tested_by([name]))):
                raise InputError(f"machine {name!r}: it compares a counter, but a machine with chances has no counters")
        kept = given.behind(used)
        propositions = sorted(name for name in kept.inputs.union(self.propositions) if not given.comparison(name))
        groups = (tuple(name for name in group if not given.comparison(name)) for group in self.exclusive)
        exclusive = tuple(dict.fromkeys(group for group in groups if len(group) > 1))
        vars(self).update(counters=kept, propositions=tuple(propositions), exclusive=exclusive)

    def _settle_definitions(self) -> None:
        """Keep those in use, and make sure that facts are read if they need any."""
        used = self._in_guards_and_rules() | self.counters.inputs
        kept = {name: self.definitions[name] for name in sorted(used & self.definitions.keys())}
        arities: dict[str, int] = {}
        for relation, arity in (item for each in kept.values() for item in each.arities.items()):
            if arities.setdefault(relation, arity) != arity:
                raise InputError(f"the definitions give the relation {relation!r} two arities")
        reading = ReadingOptions(relational=bool(arities)).over(self.reading)
        propositions = tuple(name for name in self.propositions if name in kept or name not in self.definitions)
        vars(self).update(definitions=kept, reading=reading, propositions=propositions)

    def _settle_readings(self) -> None:
        """Those of the thresholds are read. A pattern must not take `door: 1`, or a new object's fact, for one."""
        tested = {f"{relation}(" for each in self.definitions.values() for relation in each.arities}
        reading = replace(self.reading, tested=self.read_by(self.machines).difference(self.definitions) | tested)
        needed = sorted(
            {name for each in self.definitions.values() for name in each.readings if not reading.reads(name)}
        )
        vars(self).update(reading=ReadingOptions(readings=tuple(needed)).over(reading))

    def trigger(self, edge: Edge) -> Guard:
        """The labels on which an edge applies: its guard, and for a call a callee's first step as well."""
        if edge.call is None:
            return edge.guard
        if (trigger := self._triggers.get(key := (edge.guard, edge.call))) is None:
            trigger = self._triggers[key] = edge.guard & start_of(edge.call, self.starts)
        return trigger

    def start_branches(self, edge: Edge) -> tuple[Stack, ...]:
        """The callees of an edge, before they read the label that takes it."""
        if (branches := self._started.get(edge.call)) is None:
            frames = (Frame(callee, self.machines[callee].initial) for callee in sorted(edge.callees))
            branches = self._started[edge.call] = tuple((frame,) for frame in frames)
        return branches

    @property
    def tasks(self) -> list[str]:
        """The machines that are not invented, callees first."""
        return [name for name in self.starts if not self.machines[name].invented]

    @property
    def default_task(self) -> str | None:
        """The root, or else the only machine."""
        return next(iter(self.machines)) if len(self.machines) == 1 else self.root

    def task(self, name: str | None = None) -> str:
        """The task of that name, or by default the root."""
        name = self.default_task if name is None else name
        if name is None:
            raise InputError(f"no single task is on top, so name one of {self.names}")
        if name not in self.machines:
            raise InputError(f"there is no machine for the task {name!r}, only for {self.names}")
        return name

    def below(self, tasks: Iterable[str]) -> list[str]:
        """These tasks and all that they call, directly or not, callees first."""
        needed = set(tasks)
        for name in reversed(self.starts):
            if name in needed:
                needed.update(self.machines[name].callees)
        return [name for name in self.starts if name in needed]

    def tested_by(self, tasks: Iterable[str]) -> frozenset[str]:
        """The propositions in the guards of these tasks, and of all that they call."""
        edges = (edge for name in self.below(tasks) for edge in self.machines[name].edges)
        return frozenset().union(*(edge.guard.propositions for edge in edges))

    def counters_of(self, tasks: Iterable[str]) -> Counters:
        """Those that these tasks run: what they and their callees compare, and all that this depends on."""
        if not self.counters:
            return NO_COUNTERS
        if (counters := self._counters_of.get(key := tuple(tasks))) is None:
            counters = self._counters_of[key] = self.counters.behind(self.tested_by(key))
        return counters

    def read_by(self, tasks: Iterable[str]) -> frozenset[str]:
        """The propositions of a step that matter to these tasks, through their guards or through their counters."""
        counters = self.counters_of(tasks := tuple(tasks))
        return self.tested_by(tasks).difference(counters.comparisons) | counters.inputs

    def select(self, task: str | None = None) -> Library:
        """A task, by default the root, with what it calls. With neither, the whole library."""
        if task is None and self.root is None:
            return self
        task = self.task(task)
        return replace(self, machines={name: self.machines[name] for name in self.below([task])}, root=task)

    @property
    def names(self) -> str:
        """Of the tasks, for messages. An invented machine is none."""
        return ", ".join(repr(name) for name in sorted(self.machines) if not self.machines[name].invented) or "none"

    def _callees_first(self) -> list[str]:
        calls = {name: self.machines[name].callees for name in sorted(self.machines)}
        try:
            return list(TopologicalSorter(calls).static_order())
        except CycleError as error:
            raise InputError("calls are recursive: " + " calls ".join(map(repr, reversed(error.args[1])))) from None

    def _calls_are_sound(self, machine: Machine) -> str | None:
        for callee in machine.callees:
            if callee not in self.machines:
                known = ", ".join(map(repr, sorted(self.machines)))
                return f"it calls {callee!r}, which is not one of the machines ({known})"
            if machine.has_chances or self.machines[callee].has_chances:
                return f"it calls {callee!r}, but a machine with chances neither calls nor is called"
            if machine.has_own_rewards and machine.tariff is None:
                return f'it calls {callee!r}, so it takes no reward or idle_reward: give it "rewards" as a whole'
        for edge in machine.edges:
            if edge.call == () or len(set(edge.callees)) < len(edge.callees):
                return f"{_name(edge)} must name each of its callees once"
        return None

    def _edges_exclude_each_other(self, machine: Machine) -> str | None:
        for state, edges in machine.outgoing.items():
            if pair := first_overlap([self.trigger(edge) for edge in edges]):
                a, b = (edges[place] for place in pair)
                on_a, on_b = self.trigger(a), self.trigger(b)
                label = sorted(next(x.present | y.present for x in on_a.terms for y in on_b.terms if x.meets(y)))
                hint = ". Comparisons are taken to be independent" * any(map(self.counters.comparison, label))
                both = f"{_name(a)} and {_name(b)} both apply to the label {label}"
                return f"guards overlap in state {state!r}: {both}{hint}"
        return None


def start_of(call: Call, starts: Mapping[str, Guard]) -> Guard:
    """The labels on which a call can start, given those of each machine. Without a call, that is every label."""
    if call is None or isinstance(call, str):
        return TRUE if call is None else starts[call]
    return FALSE | Guard(tuple(term for callee in call for term in starts[callee].terms))


def require_library(library: object) -> None:
    """A path or a FitResult is easily passed instead, and would fail far from the cause."""
    if not isinstance(library, Library):
        raise TypeError(
            f"expected a Library, such as rmlearn.load(path) or fit(...).library, not {type(library).__name__}"
        )


def on_top(tasks: Iterable[str], machines: Mapping[str, Machine]) -> str | None:
    """The one of these tasks that no machine calls, if there is just one."""
    uncalled = set(tasks).difference(*(machine.callees for machine in machines.values()))
    return uncalled.pop() if len(uncalled) == 1 else None


def fault_of(machine: Machine) -> str | None:
    """What is wrong with a machine, as far as can be told without its callees."""
    checks = _states_are_sound, _edges_join_known_states, _rewards_are_finite, _chances_are_sound
    return next(filter(None, (check(machine) for check in checks)), None)


def _name(edge: Edge) -> str:
    return f"the edge to {edge.target!r}" + ("" if edge.call is None else f" that calls {edge.call!r}")


def _states_are_sound(machine: Machine) -> str | None:
    for state, count in Counter(machine.states).items():
        if count > 1:
            return f"the state {state!r} is listed twice"
    roles = {"initial": machine.initial, "accepting": machine.accepting, "rejecting": machine.rejecting}
    for role, name in roles.items():
        if name is not None and name not in machine.states:
            return f"the {role} state {name!r} is an unknown state"
    for a, b in combinations(roles, 2):
        if roles[a] is not None and roles[a] == roles[b]:
            return f"the state {roles[a]!r} is both {a} and {b}"
    return None


def _edges_join_known_states(machine: Machine) -> str | None:
    states = set(machine.states)
    for edge in machine.edges:
        for state in (edge.source, edge.target):
            if state not in states:
                return f"the edge from {edge.source!r} to {edge.target!r} names the unknown state {state!r}"
        if edge.source in (machine.accepting, machine.rejecting):
            return f"an edge leaves {edge.source!r}, where the machine has already ended"
    return None


def _rewards_are_finite(machine: Machine) -> str | None:
    if machine.tariff is not None and any(edge.reward is not None for edge in machine.edges):
        return 'it has "rewards" as a whole, so its edges take no reward'
    for reward in (machine.idle_reward, *(machine.tariff or ()), *(edge.reward for edge in machine.edges)):
        if reward is not None and not math.isfinite(reward):
            return f"the reward {reward} is not a finite number"
    return None


def _chances_are_sound(machine: Machine) -> str | None:
    for edge in machine.edges:
        if edge.chance is not None and edge.target not in (machine.accepting, machine.rejecting):
            return f"{_name(edge)} has a chance, which only an edge into the accepting or rejecting state can have"
        if edge.chance is not None and not 0 < edge.chance <= 1:
            return f"the chance of {_name(edge)} must be above 0 and at most 1, not {edge.chance:g}"
        if edge.count and not (edge.chance and 0 <= edge.count.taken <= edge.count.tries > 0):
            return f"the count of {_name(edge)} goes with a chance, and is how often it was taken, of 1 or more tries"
    return None
