"""Random labels to try in a state. Sets drawn evenly would nearly all be crowded, and would seldom meet a guard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
from random import Random

from rmlearn.analysis.cases import Cases
from rmlearn.analysis.witnesses import plainness
from rmlearn.model.flat import FlatMachine, Transition
from rmlearn.model.stacks import Top
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_DRAWS_PER_PROBE = 6
"""The least tried of this many is taken, which spreads the probes without listing every label."""

Way = Transition[list[Label]]
"""A transition with labels that take it, the plainest first."""


class Probes:
    """Draws from the labels of the `cases` if they have any, and otherwise makes labels up around the guards."""

    def __init__(self, flat: FlatMachine[list[Label]], cases: Cases, rng: Random) -> None:
        self._flat, self._cases, self._rng, self._given = flat, cases, rng, cases.labels
        singles = (frozenset([name]) for name in flat.library.propositions)
        moving = (label for ways in flat.transitions for way in ways if way.taken for label in way.when)
        self._plain = self._given or sorted({frozenset(), *singles, *moving}, key=plainness)
        self._possible = cache(cases.possible.nearest)
        self._tested = cache(self._tested_at)
        self._tested_anywhere = sorted({name for stack in flat.stacks.values() for name in self._tested(stack[-1])})
        self._tried: Counter[tuple[int, Label]] = Counter()

    def filler(self) -> Label:
        """Something that might happen anywhere."""
        return self._crowded(self._rng.choice(self._plain), 0.15)

    def _crowded(self, label: Label, chance: float) -> Label:
        """Perhaps with something else happening on the same step."""
        while not self._given and self._rng.random() < chance:
            label |= self._rng.choice(self._plain)
        return self._possible(label)

    def probe(self, way: Way) -> Label:
        """Something to try in place of a way: a clash with another, or else a label that has seldom been tried here."""
        if self._rng.random() < 0.4 and (label := self._clash(way)):
            return label
        return self._least_tried(way.source, lambda: self._draw(way.source))

    def variant(self, way: Way, crowding: float) -> Label:
        """One of a way's labels that has seldom been tried. If it comes crowded, it may lead elsewhere."""
        chance = 0.4 if self._rng.random() < crowding else 0
        return self._least_tried(way.source, lambda: self._crowded(self._rng.choice(way.when), chance))

    def _clash(self, way: Way) -> Label | None:
        """Which way wins if two or more are due at once? It takes several episodes to tell, so these come again."""
        rng, others = self._rng, [it for it in self._flat.transitions[way.source] if it.taken and it is not way]
        rivals = [other for other in others if self._flat.outcomes[other.target] is not Outcome.DEAD_END]
        if not rivals:
            return None
        label = way.when[0] | rng.choice(rivals).when[0]
        if rng.random() < 0.3:
            label |= rng.choice(others).when[0]
        if self._given is None:
            return self._possible(label)
        return rng.choice(around) if (around := [seen for seen in self._given if label <= seen]) else None

    def _least_tried(self, state: int, draw: Callable[[], Label]) -> Label:
        label = min((draw() for _ in range(_DRAWS_PER_PROBE)), key=lambda label: self._tried[state, label])
        self._tried[state, label] += 1
        return label

    def _draw(self, state: int) -> Label:
        """Often on the border of a guard: with one proposition more or less."""
        rng, tested = self._rng, self._tested(self._flat.stacks[state][-1])
        if self._given or not tested or rng.random() < 0.4:
            return self.filler()
        label = rng.choice(rng.choice(self._flat.transitions[state]).when)
        return self._crowded(label ^ {rng.choice(tested if rng.random() < 0.6 else self._tested_anywhere)}, 0.3)

    def _tested_at(self, top: Top) -> list[str]:
        terms = (term for case in self._cases.at(top) for term in case.terms)
        return sorted({name for term in terms for name in term.present | term.absent})
