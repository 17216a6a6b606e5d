"""The runner's state numbers.

The flat form has the fewest, but can take far longer to find than an episode takes to run. So it is searched only as
far as the numbers asked for require, and not at all where the hierarchy's shape says that it is too large. A position
that the search does not reach within its limits gets a number from the position alone, after those that it did reach.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from threading import RLock
from typing import Any

from rmlearn.model.branching import Branching, TooLarge
from rmlearn.model.flat import MAX_FLAT_STATES, MAX_FORK_EDGES, FlatMachine, FlatSearch, Place
from rmlearn.model.fork_sizes import largest_fork
from rmlearn.model.guards import Guard, GuardTooLarge
from rmlearn.model.library import Library, require_library
from rmlearn.model.numbering import numbering_of

_MOST_WORK = 1_500_000
"""In edges of the flat form times the machines that read a label. Ten things in any order are within it."""
_NUMBERS_PER_STATE = 4
"""Without shared callees, about this few of a numbering's positions are out of reach for each that is not."""


class States:
    def __init__(self, library: Library, task: str) -> None:
        self._library, self._task, self._lock = library, task, RLock()
        self.numbering = numbering_of(library, task)
        self._is_searched = not _looks_too_large(library, task, self.numbering.n_states)
        self._search = FlatSearch(library, task, Branching(library).cases)
        self._is_given_up = not self._is_searched

    def __reduce__(self) -> tuple[Any, ...]:
        return numbered_states, (self._library, self._task)

    @property
    def n_states(self) -> int:
        return len(self.listed) + (0 if self.is_flat else self.numbering.n_states)

    @property
    def is_flat(self) -> bool:
        """Whether the `listed` places are all that there are."""
        while self._search_on():
            pass
        return not self._is_given_up

    @property
    def listed(self) -> list[Place]:
        """The places that have the first numbers, in order."""
        return self._search.places if self.is_flat or self._is_searched else []

    @property
    def n_edges(self) -> int | None:
        """Of the flat form, if the states are its."""
        return self._search.n_edges if self.is_flat else None

    def number_of(self, place: Place) -> int:
        while place not in self._search.number and self._search_on():
            pass
        number = self._search.number.get(place)
        return len(self.listed) + self.numbering.number_of(place) if number is None else number

    def place_of(self, number: int) -> Place:
        while number >= len(self._search.places) and self._search_on():
            pass
        if 0 <= number < len(self._search.places):
            return self._search.places[number]
        if number < 0 or self.is_flat:
            raise IndexError(f"there is no state {number}")
        return self.numbering.place_of(int(number) - len(self.listed))

    def table(self) -> FlatMachine[Guard]:
        """Every state with its transitions. Raises TooLarge if they are too many."""
        cases = Branching(self._library).cases
        if self._is_searched:
            flat = FlatMachine(self._library, self._task, cases)
            with self._lock:
                self._search = flat
            return flat
        if self.n_states > MAX_FLAT_STATES:
            raise TooLarge(
                f"{self._task!r} has too many states, or too many machines side by side, for a table of them. "
                "If export --flat can flatten it, use that machine"
            )
        return FlatMachine(self._library, self._task, cases, places=map(self.place_of, range(self.n_states)))

    @cached_property
    def table_if_any(self) -> FlatMachine[Guard] | None:
        with suppress(TooLarge, GuardTooLarge):
            return self.table()
        return None

    def _search_on(self) -> bool:
        """Whether there was another state to search from."""
        with self._lock:
            if self._is_given_up or self._search.is_complete:
                return False
            try:
                self._search.expand()
            except (TooLarge, GuardTooLarge):
                self._is_given_up = True
            return True


def is_wide(library: Library, task: str) -> bool:
    """Whether its parallel calls make it too much work to go through all that one step can do.

    A call to k machines that are independent has 3^k flat edges, and each other machine adds about as many.
    """
    names = library.below([task])
    widest = max((len(edge.callees) for name in names for edge in library.machines[name].edges), default=0)
    return widest > 1 and 3**widest * (len(names) - widest) * len(names) > _MOST_WORK


def _looks_too_large(library: Library, task: str, positions: int) -> bool:
    machines = [library.machines[name] for name in library.below([task])]
    is_parallel = any(len(edge.callees) > 1 for machine in machines for edge in machine.edges)
    may_share = is_parallel and sum(len(machine.callees) for machine in machines) >= len(machines)
    if is_wide(library, task) or (not may_share and positions > _NUMBERS_PER_STATE * MAX_FLAT_STATES):
        return True
    return is_parallel and largest_fork(library, task).cases > MAX_FORK_EDGES


def numbered_states(library: Library, task: str | None = None) -> States:
    """Those of a task, by default the root."""
    require_library(library)
    return _numbered_states(_Task(library, id(library), library.task(task)))


@dataclass(frozen=True)
class _Task:
    """A library cannot be hashed, but never changes."""

    library: Library = field(compare=False)
    identity: int
    name: str


@lru_cache(maxsize=8)
def _numbered_states(task: _Task) -> States:
    """Programs make a runner for each episode, or for each copy of an environment, and they share one search."""
    return States(task.library, task.name)
