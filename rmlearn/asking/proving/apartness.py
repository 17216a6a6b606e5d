"""Which prefixes the traces tell apart so far, and the witness that this makes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rmlearn.analysis.observations import Observations, goes_on, told_apart
from rmlearn.analysis.witness_check import endings
from rmlearn.learn.budget import Clock
from rmlearn.model.leniency import Leniency
from rmlearn.model.witness import Experiment, MachineClass, Observation, Steps, Witness

Seen = dict[int, Observation]
"""What one continuation gave after each of some prefixes, which go by their places."""


class Apartness:
    """The first prefix is the initial state's. `apart` has, for each, a bit for each that it is told from."""

    def __init__(self, prefixes: Sequence[Steps], observations: Observations, leniency: Leniency) -> None:
        self.prefixes, self._observations, self._leniency = prefixes, observations, leniency
        self.apart = [0] * len(prefixes)
        self._needed: dict[Steps, Seen] = {}

    @property
    def is_complete(self) -> bool:
        return all(bits.bit_count() == len(self.apart) - 1 for bits in self.apart)

    def consider(self, continuation: Steps, places: Iterable[int]) -> None:
        """Looks up what it gave after these prefixes, and keeps what tells a new pair apart."""
        found = ((place, self._observations.of(self.prefixes[place], continuation)) for place in places)
        seen = {place: each for place, each in found if each}
        apart = told_apart(len(self.apart), (Experiment(place, 0, seen[place]) for place in seen), self._leniency)
        for place, each in seen.items():
            if apart[place] & ~self.apart[place]:
                self.apart[place] |= apart[place]
                self._needed.setdefault(continuation, {})[place] = each

    def consider_the_traces(self, clock: Clock) -> None:
        """Continuations that many prefixes share come first, and make most of the others needless."""
        telling = self._observations.telling_continuations(self.prefixes)
        for continuation, places in sorted(telling, key=lambda each: (-len(each[1]), len(each[0]))):
            if self.is_complete or clock.has_stopped():
                return
            self.consider(continuation, places)

    def witness(self, machine_class: MachineClass, ended: Iterable[Steps]) -> Witness:
        """The continuations with which it has `ended` show the final states."""
        number = {place: index for index, place in enumerate(self._clique())}
        needed = {steps: {at: seen[at] for at in seen if at in number} for steps, seen in self._needed.items()}
        going_on = {place for seen in needed.values() for place, each in seen.items() if goes_on(each, self._leniency)}
        for place in (place for place in number if place not in going_on and self.prefixes[place]):
            needed.setdefault((), {})[place] = self._seen(place, ())
        for steps in ended:
            ending = self._seen(0, steps)
            if all(each.outcome is not ending.outcome for seen in needed.values() for each in seen.values()):
                needed.setdefault(steps, {})[0] = ending
        needed = {continuation: seen for continuation, seen in needed.items() if seen}
        experiments = tuple(
            Experiment(number[place], index, seen[place])
            for index, seen in enumerate(needed.values())
            for place in sorted(seen)
        )
        prefixes, states = tuple(self.prefixes[place] for place in number), len(number) + len(endings(experiments))
        return Witness(states, machine_class, prefixes, tuple(needed), experiments)

    def _seen(self, place: int, continuation: Steps) -> Observation:
        seen = self._observations.of(self.prefixes[place], continuation)
        assert seen is not None
        return seen

    def _clique(self) -> list[int]:
        """Prefixes of which any two are apart, and after each of which an episode is known to go on. It is greedy."""
        chosen, allowed = [0], self.apart[0]
        for place in sorted(range(len(self.apart)), key=lambda place: -self.apart[place].bit_count()):
            if allowed >> place & 1 and self._observations.of(self.prefixes[place], ()):
                chosen.append(place)
                allowed &= self.apart[place]
        return sorted(chosen)
