"""A transition table that can be changed, and run on what was observed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from rmlearn.asking.mending.observations import Episode, Observations
from rmlearn.asking.mending.widening import Widening
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.model.minimising import Behaviour, representatives
from rmlearn.model.ways import Letters, breadth_first, distances_to
from rmlearn.suggestions.table import ENDS, Table

Cell = tuple[int, int]
"""A state and a letter."""


class Cells:
    """`targets[state][letter]` is the next state, and `rewards` has what that step pays."""

    def __init__(self, table: Table, observations: Observations) -> None:
        self.targets = [[target for target, _ in row] for row in table.rows]
        # A table without rewards stands for a machine that pays 1 at the goal.
        self.rewards = [[paid if table.has_rewards else float(to == ACCEPT) for to, paid in row] for row in table.rows]
        self.are_paid = any(paid is not None for each in observations.episodes for paid in each.rewards[:1])
        self.ways_into_added: dict[int, Letters] = {}
        """For each state that a repair has added, the letters that were found to lead to none of the others."""
        self.corrected: set[Cell] = set()
        self.widening = Widening(table.alphabet)
        self._are_alike = observations.are_alike

    def first_error(self, episode: Episode, state: int = 0) -> int | None:
        """The first step, counted from 1, on which a run from the state differs from the episode."""
        targets, rewards, (letters, end, paid) = self.targets, self.rewards, episode
        is_paid = paid.count(None) < len(paid)
        for step, letter in enumerate(letters, 1):
            if is_paid and paid[step - 1] is not None and not self._are_alike(paid[step - 1], rewards[state][letter]):
                return step
            if (state := targets[state][letter]) < 0:
                return None if (step, state) == (len(letters), end) else step
        return len(letters) if end else None

    def errors(self, episodes: Iterable[Episode], state: int = 0, enough: int | None = None) -> int:
        """Counts no further than `enough`."""
        return sum(1 for _ in islice((each for each in episodes if self.first_error(each, state) is not None), enough))

    def path(self, letters: Letters, state: int = 0) -> Iterator[Cell]:
        """Up to the one that ends the episode."""
        for letter in letters:
            yield state, letter
            if (state := self.targets[state][letter]) < 0:
                return

    def onward(self, state: int) -> Iterable[tuple[int, int]]:
        """Each letter with its target."""
        return enumerate(self.targets[state]) if state >= 0 else ()

    def distances(self) -> dict[int, int]:
        """The steps to the goal, from each state that has a way there."""
        return distances_to({ACCEPT: 0}, ((state, to) for state, row in enumerate(self.targets) for to in row))

    def support(self, episodes: Iterable[Episode]) -> Counter[Cell]:
        """How many episodes vouch for each cell: they take it, fit, and reach the goal if it leaves a way there."""
        hopeful, support = self.distances(), Counter[Cell]()
        for episode in episodes:
            if self.first_error(episode) is None:
                path = set(self.path(episode.letters))
                if episode.end != ACCEPT:
                    path = {(state, letter) for state, letter in path if self.targets[state][letter] not in hopeful}
                support.update(path)
        return support

    def minimal(self) -> list[list[int]]:
        """The targets of the states that can be reached, numbered anew, with those that behave alike made one."""
        reached = [state for state, _ in breadth_first(0, self.onward)]
        targets = {state: [target for _, target in self.onward(state)] for state in reached}

        def behaviour(block: Mapping[int, int], state: int) -> Behaviour:
            paid = tuple(self.rewards[state]) if state >= 0 and self.are_paid else ()
            return (tuple(map(block.__getitem__, targets[state])), paid), {}

        first = representatives(targets, ENDS, behaviour)
        kept = [state for state in reached if state >= 0 and first[state] == state]
        number = {state: index for index, state in enumerate(kept)}
        return [[number.get(first[target], target) for target in targets[state]] for state in kept]
