"""The flat form of a task: every position that a trace can reach in its hierarchy, as a numbered state."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Generic, NamedTuple, Protocol, TypeVar

from rmlearn.model import chances, running
from rmlearn.model.branching import Branching, TooLarge
from rmlearn.model.fork_sizes import largest_fork
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.running import Move, Taken
from rmlearn.model.stacks import Fork, Stack, Top
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

# Calls can double the states at each level, so a small file could fill the memory without these limits.
MAX_FLAT_STATES = 20_000
MAX_FLAT_TERMS = 500_000
"""This bounds the conjunctions of all the guards together."""
MAX_FLAT_FRAMES = 5_000_000
"""Each edge leads to a stack of calls. This bounds the sum of their depths."""
MAX_FORK_EDGES = 200_000
"""Those out of a parallel call take longest to work out. No machine file could hold more."""

Place = Stack | Outcome
"""What a flat state stands for: a position in the hierarchy, or the way in which the episode ended."""
When = TypeVar("When")
"""The condition of a transition, which is a guard or a list of labels."""


class StepResult(NamedTuple):
    state: int
    reward: float
    outcome: Outcome

    @property
    def done(self) -> bool:
        return self.outcome is not Outcome.INCOMPLETE


class Transition(NamedTuple, Generic[When]):
    """One step, which takes the edges `taken` of the hierarchy. If there are none, the machine stays idle."""

    source: int
    when: When
    target: int
    reward: float
    taken: Taken


class NumberedStates(Protocol):
    @property
    def n_states(self) -> int: ...
    def number_of(self, place: Place) -> int: ...
    def place_of(self, number: int) -> Place: ...


class FlatSearch(Generic[When]):
    """Numbers states breadth first from 0, after any `places` given. `cases` gives the edges that a step can take."""

    def __init__(
        self,
        library: Library,
        task: str,
        cases: Callable[[Top], Iterable[tuple[Taken, When]]],
        max_states: int = MAX_FLAT_STATES,
        places: Iterable[Place] = (),
    ) -> None:
        self.library, self.task, self.machine = library, task, library.machines[task]
        self.places: list[Place] = list(places) or [running.start(library, task)]
        self.number = {place: number for number, place in reversed(list(enumerate(self.places)))}
        self.n_edges = self._expanded = self._terms = self._frames = self._fork_edges = 0
        self._cases, self._max_states = cases, min(max_states, MAX_FLAT_STATES)
        self._cases_at_frame = cache(lambda frame: list(cases(frame)))

    @property
    def is_complete(self) -> bool:
        return self._expanded == len(self.places)

    def expand(self) -> list[Transition[When]]:
        """The transitions of the next state, whose targets now have numbers."""
        source, transitions, terms, frames = self._expanded, [], 0, 0
        if not isinstance(place := self.places[source], Outcome):
            is_forked = isinstance(top := place[-1], Fork)
            for taken, when in self._cases(top) if is_forked else self._cases_at_frame(top):
                move = running.follow(self.library, place, taken)
                if (target := self.number.setdefault(place_after(move), len(self.places))) == len(self.places):
                    self.places.append(place_after(move))
                transitions.append(Transition(source, when, target, move.reward, taken))
                if isinstance(when, Guard):
                    terms, frames = terms + len(when.terms), frames + len(move.stack)
            for edge in self.machine.listed[top.state] if self.machine.has_chances else ():
                if edge.chance is not None and (end := self.machine.ending_of(edge)) not in self.number:
                    self.number[end] = len(self.places)
                    self.places.append(end)
            self._fork_edges += len(transitions) if is_forked and terms else 0
        self.n_edges += len(transitions)
        self._expanded, self._terms, self._frames = source + 1, self._terms + terms, self._frames + frames
        for size, limit, what in (
            (len(self.places), self._max_states, "states"),
            (self._terms, MAX_FLAT_TERMS, "conjunctions in its guards"),
            (self._fork_edges, MAX_FORK_EDGES, "edges"),
            (self._frames, MAX_FLAT_FRAMES, "open calls, summed over its edges"),
        ):
            if size > limit:
                raise TooLarge(f"made flat, {self.task!r} would have more than {limit} {what}")
        return transitions


class FlatMachine(FlatSearch[When]):
    """The whole search, with the transitions of each state."""

    def __init__(
        self,
        library: Library,
        task: str,
        cases: Callable[[Top], Iterable[tuple[Taken, When]]],
        max_states: int = MAX_FLAT_STATES,
        places: Iterable[Place] = (),
    ) -> None:
        super().__init__(library, task, cases, max_states, places)
        self.transitions: list[list[Transition[When]]] = []
        while not self.is_complete:
            self.transitions.append(self.expand())
        del self._cases, self._cases_at_frame  # Agents that hold a table are pickled.
        self.outcomes = [place if isinstance(place, Outcome) else Outcome.INCOMPLETE for place in self.places]
        self.stacks = {state: place for state, place in enumerate(self.places) if not isinstance(place, Outcome)}
        """The position of each state that is not final."""

    @property
    def n_states(self) -> int:
        return len(self.places)

    def number_of(self, place: Place) -> int:
        return self.number[place]

    def place_of(self, number: int) -> Place:
        return self.places[number]

    def step(self, state: int, label: Label, drawn: Outcome | None = None) -> StepResult:
        return numbered_step(self.library, self, state, label, drawn)


def numbered_step(
    library: Library, states: NumberedStates, state: int, label: Label, drawn: Outcome | None = None
) -> StepResult:
    """A final state stays where it is, and pays nothing. `drawn` is the outcome, if that was left to chance."""
    if isinstance(place := states.place_of(state), Outcome):
        return StepResult(state, 0.0, place)
    move = chances.step(library, place, label, drawn)
    return StepResult(states.number_of(place_after(move)), move.reward, move.outcome)


def unfold(library: Library, task: str | None = None) -> FlatMachine[Guard]:
    """The flat form of a task, by default the root, over all labels. Idle steps have no transition."""
    require_library(library)
    if largest_fork(library, task := library.task(task), at_least=True).edges > MAX_FORK_EDGES:
        raise TooLarge(
            f"{task!r} runs so many machines side by side that, made flat, "
            f"it would have more than {MAX_FORK_EDGES} edges"
        )
    return FlatMachine(library, task, Branching(library).cases)


def place_after(move: Move) -> Place:
    return move.stack if move.outcome is Outcome.INCOMPLETE else move.outcome
