"""Running a machine on uncertain steps: a belief over its states, with propositions taken to be independent."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rmlearn.model.chances import refuse_chances
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.flat import MAX_FLAT_TERMS
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.sensing import Rates
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Step, as_label, has_keys, number_of
from rmlearn.model.traces import Outcome

Belief = tuple[float, ...]
"""The probability of each state, numbered as by `Runner`."""

_STEPS_TO_REMEMBER = 4096
_Literals = dict[int, bool]


class Way(NamedTuple):
    """One way for a step to go from some state."""

    chance: float
    target: int
    reward: float


class UncertainMachine:
    """A task's flat form, read with a probability for each of the `names` that it tests.

    The odds of each step that leads nearer to the goal are multiplied by the `favour`, as for an agent that seeks it.
    """

    def __init__(self, library: Library, task: str | None = None, favour: float = 1) -> None:
        self.flat, self._favour = numbered_states(library, task).table(), favour
        refuse_chances(library, [self.flat.task], "A belief")
        if counters := library.counters_of([self.flat.task]):
            raise InputError(
                f"{self.flat.task!r} has the counter {next(iter(counters.maxima))!r}, and counters need steps that are "
                "certain. For probabilities or label noise, unroll them with export --flat"
            )
        self.names = sorted(library.tested_by([self.flat.task]))
        if defined := library.definitions.keys() & self.names:
            raise InputError(f"{self.flat.task!r} tests {min(defined)!r}, and definitions need steps that are certain")
        self._parts: dict[int, list[list[_Literals]]] = {}
        self._ways: dict[tuple[float, ...], dict[int, list[Way]]] = {}

    def recorded_rates(self) -> dict[str, Rates] | None:
        """None unless the machine was learned with label noise."""
        sensing = (fit := self.flat.machine.fit) and fit.sensing
        return {rates.name: rates for rates in sensing.rates} if sensing and sensing.kind == "label-noise" else None

    def given_label(self, label: frozenset[str], rates: Mapping[str, Rates]) -> tuple[float, ...]:
        """The probabilities after these detections. A proposition with no rates is detected without fail."""
        return tuple(
            rates[name].probability(name in label) if name in rates else float(name in label) for name in self.names
        )

    def ways(self, belief: Sequence[float], probabilities: tuple[float, ...]) -> Iterable[tuple[float, list[Way]]]:
        """For each state that the belief holds, its share and how the step can go from there."""
        if (known := self._ways.get(probabilities)) is None:
            if len(self._ways) >= _STEPS_TO_REMEMBER:
                self._ways.clear()
            known = self._ways[probabilities] = {}
        for state, share in enumerate(belief):
            if share:
                yield share, known.get(state) or known.setdefault(state, self._ways_from(state, probabilities))

    def _ways_from(self, state: int, probabilities: Sequence[float]) -> list[Way]:
        if state not in self.flat.stacks:
            return [Way(1.0, state, 0.0)]
        transitions, ways, idle = self.flat.transitions[state], [], 1.0
        if state not in self._parts:
            self._parts[state] = [self._disjoint(transition.when) for transition in transitions]
        for transition, parts in zip(transitions, self._parts[state], strict=True):
            chance = 0.0
            for literals in parts:
                product = 1.0
                for index, is_true in literals.items():
                    product *= probabilities[index] if is_true else 1 - probabilities[index]
                chance += product
            idle -= chance
            ways.append(Way(chance, transition.target, transition.reward))
        ways.append(Way(idle, state, float(self.flat.machine.idle_reward)))
        if self._favour != 1:
            distances = self._distances
            is_nearer = (distances.get(way.target, math.inf) < distances.get(state, 0) for way in ways)
            odds = [way.chance * self._favour**nearer for way, nearer in zip(ways, is_nearer, strict=True)]
            ways = [way._replace(chance=own / sum(odds)) for way, own in zip(ways, odds, strict=True)]
        return [way for way in ways if way.chance > 0]

    @cached_property
    def _distances(self) -> dict[int, int]:
        """The fewest steps to the goal, from each state that can reach it."""
        sources = defaultdict(list)
        for transition in chain.from_iterable(self.flat.transitions):
            sources[transition.target].append(transition.source)
        queue = [self.flat.number[Outcome.GOAL]] if Outcome.GOAL in self.flat.number else []
        distances = dict.fromkeys(queue, 0)
        for state in queue:
            new = {source: distances[state] + 1 for source in sources[state] if source not in distances}
            distances |= new
            queue += new
        return distances

    def _disjoint(self, guard: Guard) -> list[_Literals]:
        """Conjunctions that exclude each other, so that their probabilities add up to the guard's."""
        terms = [{self.names.index(name): value for name, value in term.literals.items()} for term in guard.terms]
        parts: list[_Literals] = []
        branches: list[tuple[_Literals, list[_Literals]]] = [({}, terms)]
        for _ in range(MAX_FLAT_TERMS):
            if not branches:
                return parts
            chosen, possible = branches.pop()
            if any(term.keys() <= chosen.keys() for term in possible):
                parts.append(chosen)
            elif possible:
                index = min(possible[0].keys() - chosen.keys())
                for value in (True, False):
                    branches.append((chosen | {index: value}, [t for t in possible if t.get(index, value) == value]))
        raise InputError(f"a guard of {self.flat.task!r} has more than {MAX_FLAT_TERMS} cases to weigh")


class BeliefStep(NamedTuple):
    """The reward and the shaping are expected values. `goal` and `dead_end` are the chances that it has ended so."""

    belief: Belief
    reward: float
    shaping: float
    goal: float
    dead_end: float


class BeliefRunner:
    """Runs a task, by default the root, on what unreliable detectors say.

    A step maps propositions to probabilities. For a machine that was learned with label noise it is a plain label, and
    is weighed by the recorded rates, unless `label_noise` is False. `potentials`, one to a state, give the shaping.
    """

    def __init__(
        self,
        library: Library,
        task: str | None = None,
        *,
        label_noise: bool = True,
        potentials: Sequence[float] | None = None,
        discount: float = 1.0,
    ) -> None:
        self._machine = UncertainMachine(library, task)
        self.task, self.n_states = self._machine.flat.task, self._machine.flat.n_states
        self._rates = self._machine.recorded_rates() if label_noise else None
        if potentials is not None and len(potentials) != self.n_states:
            raise InputError(f"there are {len(potentials)} potentials, but {self.task!r} has {self.n_states} states")
        inner = () if potentials is None else self._machine.flat.stacks
        self._potentials = {state: potentials[state] for state in inner if potentials is not None}
        self._discount = discount
        self.belief = self.reset()

    def reset(self) -> Belief:
        """Start an episode, certainly in state 0."""
        self.belief = (1.0, *[0.0] * (self.n_states - 1))
        return self.belief

    def step(self, step: Step | Mapping[str, float], ended: bool | None = None) -> BeliefStep:
        """`ended` is whether the episode ended on this step, if the environment tells. That is evidence too.

        If it does not tell, or says what the machine holds impossible, the final states keep what reaches them.
        """
        outcomes = self._machine.flat.outcomes
        ways = [
            (share * chance, target, reward)
            for share, own in self._machine.ways(self.belief, self._probabilities(step))
            for chance, target, reward in own
        ]
        agreeing = [way for way in ways if way[0] and (outcomes[way[1]] is not Outcome.INCOMPLETE) == ended] or ways
        total, belief, expected = sum(way[0] for way in agreeing), [0.0] * self.n_states, 0.0
        for chance, target, reward in agreeing:
            belief[target] += chance / total
            expected += reward * chance / total
        before, self.belief, number = self.potential, tuple(belief), self._machine.flat.number
        shaping = (0 if ended else self._discount * self.potential) - before
        goal, dead_end = (belief[number[end]] if end in number else 0.0 for end in (Outcome.GOAL, Outcome.DEAD_END))
        return BeliefStep(self.belief, expected, shaping, goal, dead_end)

    @property
    def potential(self) -> float:
        """The expected one. Final states have none."""
        return sum(self.belief[state] * potential for state, potential in self._potentials.items())

    def _probabilities(self, step: Step | Mapping[str, float]) -> tuple[float, ...]:
        if not has_keys(step):
            return self._machine.given_label(as_label(step), self._rates or {})
        given = {name: value for name, value in step.items() if name in self._machine.names}
        for name, value in given.items():
            if not 0 <= number_of(name, value) <= 1:
                raise InputError(f"{quoted(name)} is {value}, but a probability is from 0 to 1")
            if self._rates is not None and value not in (0, 1):
                raise InputError(
                    f"{quoted(name)} is {value}, but {self.task!r} was learned with label noise, so a step is a plain "
                    "label. For probabilities, pass label_noise=False"
                )
        if self._rates is not None:
            return self._machine.given_label(frozenset(filter(given.get, given)), self._rates)
        return tuple(float(given.get(name, 0)) for name in self._machine.names)
