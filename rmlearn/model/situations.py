"""The state of a run with counters: a position in the hierarchy, and their values. Only those that are met exist."""

from __future__ import annotations

from functools import cache, cached_property

from rmlearn.model import running
from rmlearn.model.branching import Branching
from rmlearn.model.ceilings import tight
from rmlearn.model.counters import Counters, Values
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.running import Move, Taken
from rmlearn.model.splitting import given
from rmlearn.model.stacks import Stack, Top
from rmlearn.model.steps import Label
from rmlearn.model.sweeps import Outlook, outlook_of
from rmlearn.model.traces import Outcome


class Situation(dict[Label, "tuple[Move, Situation | None, Taken]"]):
    """`situation[label]` is the move, the next situation unless the episode ends, and the edges taken.

    The labels hold no comparisons, so every sequence of them is a real episode.
    """

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__, __ne__ = object.__eq__, object.__ne__

    def __init__(self, product: Product, stack: Stack, values: Values) -> None:
        self._product, self.stack, self.values_held = product, stack, values

    @cached_property
    def holding(self) -> Label:
        """The comparisons that the next step is read with."""
        return self._product.counters.holding(self.values_held)

    @property
    def conditions(self) -> tuple[Guard, ...]:
        """Labels on which all of these agree have the same effect here."""
        return self._product.conditions(self.stack[-1], self.holding)

    @property
    def outlook(self) -> Outlook:
        kind, promise = self._product.outlook(self.values_held)
        return (self.stack, kind), promise

    def __missing__(self, label: Label) -> tuple[Move, Situation | None, Taken]:
        product, read = self._product, label | self.holding
        taken = product.edges_taken(self.stack[-1], read)
        move, onward = running.follow(product.library, self.stack, taken), None
        if move.outcome is Outcome.INCOMPLETE:
            onward = product.known(move.stack, product.counters.after(self.values_held, label, read))
        return self.setdefault(label, (move, onward, taken))


class Product:
    """A task's situations. By default its counters count only as far as makes a difference."""

    def __init__(self, library: Library, task: str, counters: Counters | None = None) -> None:
        self.library, self.task = library, task
        self.counters = tight(library.counters_of([task])) if counters is None else counters
        self.edges_taken, self.outlook = running.edge_finder(library), outlook_of(self.counters)
        self.conditions, self._cases = cache(self._conditions), cache(Branching(library).cases)
        self._known: dict[tuple[Stack, Values], Situation] = {}
        self.start = self.known(running.start(library, task), self.counters.start)

    def __len__(self) -> int:
        """The situations met so far."""
        return len(self._known)

    def at(self, stack: Stack, values: Values) -> Situation:
        """The one that stands for these values, which may be past its own maxima."""
        return self.known(stack, self.counters.clipped(values))

    def known(self, stack: Stack, values: Values) -> Situation:
        if (situation := self._known.get((stack, values))) is None:
            situation = self._known[stack, values] = Situation(self, stack, values)
        return situation

    def _conditions(self, top: Top, holding: Label) -> tuple[Guard, ...]:
        guards = [*(guard for _, guard in self._cases(top)), *(Guard((each.when,)) for each in self.counters.effects)]
        return given(guards, holding, self.counters.names_of_comparisons - holding)
