"""What a task's traces have tried in each state, and whether another machine fits them too."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, cast

from rmlearn.analysis.demands import Demands
from rmlearn.analysis.verify import Judge
from rmlearn.analysis.witnesses import plainness
from rmlearn.learn.data.fatal import Fatal
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.model.counters import Counters
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.rereading import reread
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace
from rmlearn.verdicts.changes import Change
from rmlearn.verdicts.places import Node, Place, Places

_EPISODES_PER_SIZE, _SUCCESSES_PER_SIZE = 7, 0.5
"""With fewer, about half of the machines that no plausible rival contests are wrong all the same."""
_STEPS_TO_TRY_EVERYWHERE = 48
"""Among the values of counters, each further label leaves a search less room to go deep."""
_WORK_PER_EPISODE, _WORK_PER_NEW_STEP = 40, 25


class Episode(NamedTuple):
    labels: tuple[Label, ...]
    demands: Demands
    succeeds: bool
    """It reached the goal or earned something, and so vouches for all its steps."""

    def removed_steps(self, nodes: Sequence[Node], counters: Counters) -> Iterator[tuple[Node, Label]]:
        """The labels that its file may have left out, each with the node that would have read it."""
        if self.demands.repeats_removed or self.demands.empty_steps_removed:
            for node, removed in zip(nodes, self.demands.removed_along(self.labels, counters), strict=True):
                yield from ((node, label) for label, _ in removed)


class Record:
    """The different episodes that the machine fits. Short successes come first, since they refute the most."""

    def __init__(
        self, places: Places, task: str, parts: Sequence[str], traces: Sequence[Trace], further: Iterable[Label] = ()
    ) -> None:
        library, machine = places.library, places.library.machines[task]
        assert machine.fit is not None
        self.places, self.task, self.leniency = places, task, machine.leniency
        self.machines = task, *parts
        """Its own, and those that were invented for it."""
        self.tested = library.tested_by([task]) | library.read_by([task])
        self.is_labelled = not self.tested.isdisjoint(library.definitions)
        self.constants = frozenset(name for name, it in library.definitions.items() if isinstance(it, ParameterValue))
        """They test an episode's parameters, and so hold on all of its steps or on none."""
        # What the user has said to be fatal is not in doubt.
        traces = list(map(Labeller.of(library, task).trace, reread(traces, library.reading)))
        fatal = Fatal(machine.fit.fatal, traces, self.leniency)
        if fatal:
            misjudges = Judge(library, task, self.leniency, traces).mismatch
            traces = [safe for trace in traces if (safe := fatal.before_the_end(trace, misjudges))]
        self.has_rewards = machine.has_own_rewards and any(trace.rewards for trace in traces)
        self.alphabet = sorted(set(further).union(*(trace.labels for trace in traces)), key=plainness)
        self._traces, self._idle_reward = traces, machine.idle_reward
        self._has_misfits = bool(machine.fit.set_aside)
        self._plainest: dict[frozenset[str], list[Label]] = {}
        self._plainest_without_comparisons: dict[frozenset[str], list[Label]] = {}
        self.tried: dict[Frame, dict[Label, list[list[int]]]] = defaultdict(dict)
        """The episodes that read each label in each state, as one list of indices for each place."""
        self.beside: dict[Frame, dict[Frame, None]] = defaultdict(dict)
        """The states that some episode was in at the same time, in other branches of a parallel call."""

    @cached_property
    def episodes(self) -> list[Episode]:
        judge, letter = Judge(self.places.library, self.task, self.leniency, self._traces), self._letters().__getitem__
        episodes = set()
        for trace in self._traces:
            demands = judge.demands(trace)
            demands = demands if self.has_rewards or not demands.rewards else demands._replace(rewards=None)
            earns = self.earns(max(demands.rewards)) if demands.rewards else False
            if demands.steps:
                episodes.add(Episode(trace.labels[: demands.steps], demands, earns or trace.outcome is Outcome.GOAL))
        fitting = (each for each in episodes if not self._has_misfits or self.is_fitted(each, self.places.start))
        return sorted(fitting, key=lambda it: (not it.succeeds, len(it.labels), *map(letter, it.labels), it.demands[1]))

    def _letters(self) -> dict[Label, int]:
        return {label: letter for letter, label in enumerate(self.alphabet)}

    def earns(self, reward: float) -> bool:
        return self.has_rewards and reward > self._idle_reward and not self.leniency.accepts(reward, self._idle_reward)

    @cached_property
    def is_thin(self) -> bool:
        """Whether the episodes are so few that quite another machine of this size could have fitted them by chance."""
        library = self.places.library
        size = sum(rule.size for name in self.machines for rule in rules_of(library.machines[name], library.starts))
        size += sum(len(effect.changes) + len(effect.when.literals) for effect in self.places.counters.effects)
        successes = sum(episode.succeeds for episode in self.episodes)
        return len(self.episodes) < _EPISODES_PER_SIZE * size or 0 < successes < _SUCCESSES_PER_SIZE * size

    @cached_property
    def end_marker(self) -> Label | None:
        """The label on which every episode is accepted or rejected as a whole, if there is one."""
        endings = {(each.labels[-1], each.demands.outcome) for each in self.episodes}
        marker = self.episodes[0].labels[-1] if self.episodes else frozenset()
        ends_all = endings == {(marker, Outcome.GOAL), (marker, Outcome.DEAD_END)}
        return marker if ends_all and self.steps[marker] == len(self.episodes) else None

    @cached_property
    def steps(self) -> Counter[Label]:
        return Counter(chain.from_iterable(episode.labels for episode in self.episodes))

    def replay(self) -> None:
        """Fill in `tried` and `beside`."""
        budget, letter = self.places.budget, self._letters()
        cells: dict[Node, dict[Label, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, episode in enumerate(self.episodes):
            budget.check()
            nodes = self.places.start.along(episode.labels)
            for node, label in dict.fromkeys(
                chain(zip(nodes, episode.labels, strict=False), episode.removed_steps(nodes, self.places.counters))
            ):
                cells[node][label].append(index)
        for place, row in cast(dict[Place, dict[Label, list[int]]], cells).items():
            budget.charge(len(place.readers) * (3 * len(row) + len(place.readers) // 4))
            budget.check()
            for frame in () if place.has_ended else place.readers:
                tried = self.tried[frame]
                for label in filter(letter.__contains__, row):
                    tried.setdefault(label, []).append(row[label])
                self.beside[frame] |= dict.fromkeys(place.readers)

    def tries(self, frame: Frame, label: Label) -> int:
        return sum(map(len, self.tried[frame].get(label, ())))

    def concerned_by(self, change: Change | None) -> Iterator[Episode]:
        """Those on which the changed machine could do anything else, the likeliest to refute it first."""
        indices: Iterator[int] = iter(())
        if change is not None:
            frame, own = change.frame, self.places.edge_from
            lists = (each for label, each in self.tried[frame].items() if change.concerns(label, own(frame, label)))
            indices = chain.from_iterable(chain.from_iterable(lists))
        if change is None or change.may_show_anywhere:
            indices = chain(indices, range(len(self.episodes)))
        seen = set()
        for index in indices:
            if index not in seen:
                seen.add(index)
                yield self.episodes[index]

    def chances(self, change: Change, episode: Episode) -> list[int]:
        """The steps, counted from 0, that the episode takes in a place where the change could show."""
        self.places.budget.charge(3 * len(episode.labels))
        places = cast(list[Place], self.places.start.along(episode.labels)[:-1])
        ready = set(filter(change.is_ready, set(places)))
        return [step for step, place in enumerate(places) if place in ready]

    def is_fitted(self, episode: Episode, start: Node) -> bool:
        labels, demands, is_new = episode.labels, episode.demands, not start
        nodes = start.along(labels)
        self.places.budget.charge(
            _WORK_PER_EPISODE + len(labels) // 2 + is_new * _WORK_PER_NEW_STEP * min(len(labels), 60)
        )
        last = min(bisect_left(nodes, True, key=attrgetter("has_ended")), len(labels))
        if demands.unmet(last, nodes[last].outcome, nodes[last - 1].pays[labels[last - 1]]):
            return False
        if demands.rewards:
            self.places.budget.charge(last)
            for step, (node, label, reward) in enumerate(
                zip(nodes[: last - 1], labels, demands.rewards, strict=False), 1
            ):
                if (paid := node.pays[label]) != reward and demands.unmet(step, Outcome.INCOMPLETE, paid):
                    return False
        return all(node[label] is node for node, label in episode.removed_steps(nodes, self.places.counters))

    def plainest_labels(self, names: frozenset[str] = frozenset()) -> list[Label]:
        """One for each way in which the machine, or a rival that also tests these names, could read a label."""
        if (names := names - self.tested) not in self._plainest:
            self._plainest[names] = _one_of_each(self.alphabet, self.tested | names)
        return self._plainest[names]

    def _plainest_steps(self, names: frozenset[str]) -> list[Label]:
        if not self.places.counters:
            return self.plainest_labels(names)
        if (names := names - self.tested) not in self._plainest_without_comparisons:
            steps = _one_of_each(self.steps_seen, self.tested | names)
            self._plainest_without_comparisons[names] = _without_most_unions(steps)
        return self._plainest_without_comparisons[names]

    @cached_property
    def steps_seen(self) -> list[Label]:
        """The alphabet, without comparisons."""
        return sorted(set(self.places.counters.plain(self.alphabet)), key=plainness)

    def labels_of_one_episode(self, names: frozenset[str] = frozenset()) -> list[list[Label]]:
        """The plainest labels, without comparisons, in groups that agree about the constants."""
        groups: dict[Label, list[Label]] = {}
        for label in self._plainest_steps(names):
            groups.setdefault(label & self.constants, []).append(label)
        return list(groups.values())


def _one_of_each(labels: Sequence[Label], read: frozenset[str]) -> list[Label]:
    first = {(label & read, bool(label)): label for label in reversed(labels)}
    return sorted(first.values(), key=plainness)


def _without_most_unions(labels: Sequence[Label]) -> list[Label]:
    """The plainest, and any other that has a proposition which none before it has."""
    kept = list(labels[:_STEPS_TO_TRY_EVERYWHERE])
    seen = set[str]().union(*kept)
    for label in labels[_STEPS_TO_TRY_EVERYWHERE:]:
        if not label <= seen:
            kept.append(label)
            seen |= label
    return kept
