"""Labelled traces from a machine.

Random labels seldom finish a long task, and say little about it when they do. So each episode is planned around one
step of the machine, these being taken in turn, and is labelled by running the machine on it. Labels are made up,
mostly on the borders of guards. Of ten episodes, one reaches the goal, one a dead end, two stop short, and six are near
misses. With parallel calls an episode is planned around a random way to the goal. Chances are drawn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from random import Random
from typing import TypeVar

from rmlearn.analysis.cases import Cases, has_parallel_calls
from rmlearn.analysis.counted_walks import CountingWalker
from rmlearn.analysis.drawn_episodes import drawn_traces
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.probes import Probes, Way
from rmlearn.analysis.walks import ParallelWalker
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model.errors import InputError
from rmlearn.model.flat import FlatMachine, StepResult
from rmlearn.model.library import Library, require_library
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import Outcome, Trace

DEFAULT_COUNT = 400
"""This is usually enough for `fit` to learn a small machine back."""

Item = TypeVar("Item")


def sample(
    library: Library,
    count: int = DEFAULT_COUNT,
    *,
    task: str | None = None,
    seed: int = 0,
    labels: Iterable[Step] | None = None,
    with_callees: bool = False,
) -> list[Trace]:
    """`count` traces of a task, by default the root: goals, dead ends, unfinished episodes and near misses.

    `labels` are the only steps to use. `with_callees` adds as many traces of each task that it calls, directly or not.
    The steps hold defined propositions by name, not facts or readings, and the traces are then marked as `labelled`.
    """
    return list(stream_sample(library, count, task, seed, labels, with_callees))


def stream_sample(
    library: Library, count: int, task: str | None, seed: int, labels: Iterable[Step] | None, with_callees: bool
) -> Iterator[Trace]:
    """Whatever is wrong with the arguments is raised before the first trace."""
    require_library(library)
    if count < 0:
        raise InputError(f"the number of traces must be at least 0, not {count}")
    task = library.task(task)
    given = None if labels is None else distinct_labels(labels)
    callees = [name for name in library.below([task])[:-1] if with_callees and not library.machines[name].invented]
    samplers = [_traces(library, name, given, Random(f"{seed} {name!r}")) for name in (*callees, task)]
    return chain.from_iterable(islice(traces, count) for traces in samplers)


def _traces(library: Library, task: str, labels: Sequence[Label] | None, rng: Random) -> Iterator[Trace]:
    if library.definitions:  # Those of other tasks would have to be kept consistent too.
        library = library.select(task)
    if library.machines[task].has_chances:
        traces = drawn_traces(library, task, lambda settled: _traces(settled, task, labels, rng), rng)
    elif library.counters_of([task]):
        traces = CountingWalker(library, task, labels, rng).traces()
    elif has_parallel_calls(library, [task]):
        traces = ParallelWalker(library, task, labels, rng).traces()
    else:
        possible = Possibility((library, [task])) if labels is None else Possibility()
        traces = _Sampler(Cases(library, labels, possible), task, rng).traces()
    return (trace.with_labels(trace.labels) for trace in traces) if library.definitions else traces


class _Episode:
    """Labels as the machine judges them. Those after its end are dropped."""

    def __init__(self, step: Callable[[int, Label], StepResult], clutter: float) -> None:
        self._step, self.state, self.outcome = step, 0, Outcome.INCOMPLETE
        self.clutter = clutter
        """How often things happen that make no difference."""
        self.labels: list[Label] = []
        self.rewards: list[float] = []

    def after(self, label: Label) -> int:
        return self._step(self.state, label).state

    def read(self, label: Label) -> None:
        if self.outcome is Outcome.INCOMPLETE:
            self.state, reward, self.outcome = self._step(self.state, label)
            self.labels.append(label)
            self.rewards.append(reward)


class _Sampler:
    def __init__(self, cases: Cases, task: str, rng: Random) -> None:
        import networkx as nx

        flat = self._flat = FlatMachine(cases.library, task, cases.examples)
        self._rng, self._probes, self._inner = rng, Probes(flat, cases, rng), list(flat.stacks)
        graph = self._graph = nx.MultiDiGraph()
        graph.add_edges_from((way.source, way.target, {"way": way}) for ways in flat.transitions for way in ways)
        self._depths = dict(nx.shortest_path_length(graph, source=0))
        ends = (end for end in Outcome if end in flat.number)
        self._ends = {end: dict(nx.shortest_path_length(graph, target=flat.number[end])) for end in ends}
        """For each way to end, the fewest steps to it from each state that can reach it."""
        self._longest_stroll = 2 * max(self._depths.values()) + 4

    def traces(self) -> Iterator[Trace]:
        pays, step = self._flat.machine.has_own_rewards or not self._ends, cache(self._flat.step)
        for plan in self._in_turn(self._plans()):
            plan(episode := _Episode(step, self._rng.uniform(0, 0.7)))
            yield Trace(episode.labels, episode.outcome, self._flat.task, episode.rewards if pays else None)

    def _plans(self) -> Sequence[Callable[[_Episode], None]]:
        """One round of episodes. Every state has a step among the `lasting`, so that every state gets probed."""
        moves, lasting = [], []
        for ways in filter(None, self._flat.transitions):
            moves += [way for way in ways if way.taken]
            lasting += [way for way in ways if way.taken and not self._is_fatal(way)] or ways[-1:]
        plans = [partial(self._unfinished, self._in_turn(lasting))] * 2
        plans += [partial(self._near_miss, self._in_turn(lasting))] * 6
        for end, distance in self._ends.items():
            plans.append(partial(self._finished, self._in_turn([w for w in moves if w.target in distance]), end))
        return plans

    def _is_fatal(self, way: Way) -> bool:
        return self._flat.outcomes[way.target] is Outcome.DEAD_END

    def _finished(self, ways: Iterator[Way], end: Outcome, episode: _Episode) -> None:
        way = next(ways)
        self._walk(episode, [*self._route_to(way.source), way, *self._route_down(way.target, self._ends[end])])

    def _unfinished(self, ways: Iterator[Way], episode: _Episode) -> None:
        way = next(ways)
        route = [*self._route_to(way.source), way, *self._route_on(way.target)]
        route = [way for way in route if way.target in self._flat.stacks]
        self._walk(episode, route[: self._rng.randint(0, len(route))] if self._ends else route)
        for _ in range(self._rng.randint(2, 8)):
            if episode.after(label := self._probes.filler()) in self._flat.stacks:
                episode.read(label)
        if not episode.labels:
            episode.read(self._flat.transitions[0][-1].when[0])

    def _near_miss(self, ways: Iterator[Way], episode: _Episode) -> None:
        """Something else happens in place of a step, or before it, and the agent carries on from where it thinks it is.

        Half of those that are left short of an end then start over from where they really are.
        """
        rng, way = self._rng, next(ways)
        self._walk(episode, self._route_to(way.source))
        while True:
            episode.read(self._probes.probe(way))
            believed = rng.choice([way.target, way.target, way.source, episode.state, rng.choice(self._inner)])
            self._walk(episode, self._route_on(believed))
            if rng.random() < 0.5 or not (route := self._route_on(episode.state)):
                return
            *before, way = route[: rng.randint(1, len(route))]
            self._walk(episode, before)

    def _route_to(self, state: int) -> list[Way]:
        """One of the shortest from the start."""
        depths, route = self._depths, []
        while depths[state]:
            nearer = [way for *_, way in self._graph.in_edges(state, data="way") if depths[way.source] < depths[state]]
            route.append(self._rng.choice(nearer))
            state = route[-1].source
        return route[::-1]

    def _route_down(self, state: int, distance: dict[int, int]) -> list[Way]:
        route = []
        while distance[state]:
            nearer = [way for way in self._flat.transitions[state] if distance.get(way.target) == distance[state] - 1]
            route.append(self._rng.choice(nearer))
            state = route[-1].target
        return route

    def _route_on(self, state: int) -> list[Way]:
        """To the goal, or failing that a stroll that is long enough for outcomes and rewards to show where it began."""
        if state in self._ends.get(Outcome.GOAL, ()):
            return self._route_down(state, self._ends[Outcome.GOAL])
        route = []
        for _ in range(self._rng.randint(1, self._longest_stroll)):
            if ways := [way for way in self._flat.transitions[state] if way.target != state]:
                route.append(self._rng.choice(ways))
                state = route[-1].target
        return route

    def _walk(self, episode: _Episode, route: Sequence[Way]) -> None:
        """Take the steps of a route, amid clutter that does not change where they lead."""
        for way in route:
            while self._rng.random() < episode.clutter:
                if episode.after(filler := self._probes.filler()) == episode.state:
                    episode.read(filler)
            varied = self._probes.variant(way, 0.8 if self._is_fatal(way) else episode.clutter)
            episode.read(varied if episode.after(varied) == episode.after(way.when[0]) else way.when[0])

    def _in_turn(self, items: Sequence[Item]) -> Iterator[Item]:
        """Endlessly, each once in a random order before any comes again."""
        while True:
            yield from self._rng.sample(items, len(items))
