"""Raw traces as the search for definitions sees them: runs of equal steps, each marked with what it demands."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, repeat, zip_longest
from random import Random
from typing import NamedTuple, TypeVar

from rmlearn.learn.budget import Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.request import Request
from rmlearn.model.steps import Facts, Label
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Outcome, Trace

BLOCK = 64
"""So many steps are the bits of one machine word."""
_LONGEST_RUN = 4
"""A long trace is shortened to this many equal steps in a row. Few machines count further."""
_MOST_MARKS = 16
"""Rarer rewards are not told apart. So many amounts are more likely to be measurements than the pay of rules."""

_Item = TypeVar("_Item")


class Mark(NamedTuple):
    """What a step demands. Steps with different marks cannot take the same rule."""

    outcome: Outcome
    pay: int = 0


class Run(NamedTuple):
    label: Label
    facts: Facts
    mark: Mark
    steps: int


class Episode(NamedTuple):
    runs: Sequence[Run]
    params: Mapping[str, str]

    @property
    def outcome(self) -> Outcome:
        return self.runs[-1].mark.outcome

    @property
    def blocks(self) -> int:
        return -(-sum(run.steps for run in self.runs) // BLOCK)


class Episodes:
    """One task's, in a random order in which the outcomes take turns, so that any first few show them all."""

    def __init__(self, traces: Sequence[Trace], request: Request, clock: Clock) -> None:
        traces = in_own_order(traces)
        data = TaskData([each.with_labels(each.labels) for each in traces], request.leniency, clock, request.fatal)
        self.may_end_early, self.noise = data.sample.may_end_early, data.leniency.noise
        episodes = list(_episodes(traces, data, clock))
        Random(request.seed).shuffle(episodes)
        self.all = in_turns((episode.outcome, episode) for episode in episodes)
        self.params = sorted(set.intersection(*(set(each.params) for each in episodes))) if episodes else []
        steps: Counter[Mark] = Counter()
        for run in chain.from_iterable(episode.runs for episode in episodes):
            steps[run.mark] += run.steps
        common = [mark for mark, _ in steps.most_common()]
        idle = next((mark for mark in common if mark.outcome is Outcome.INCOMPLETE), Mark(Outcome.INCOMPLETE))
        kept = {mark: mark if rank < _MOST_MARKS else Mark(mark.outcome, -1) for rank, mark in enumerate(common)}
        self.marks = list(dict.fromkeys([idle, *kept.values()]))
        """The first is that of a step on which nothing happens."""
        self.number_of = {mark: self.marks.index(kept[mark]) for mark in kept}


def in_turns(items: Iterable[tuple[Hashable, _Item]]) -> list[_Item]:
    """
    >>> in_turns([("a", 1), ("a", 2), ("a", 3), ("b", 4)])
    [1, 4, 2, 3]
    """
    groups: dict[Hashable, list[_Item]] = defaultdict(list)
    for group, item in items:
        groups[group].append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item is not None]


def _episodes(traces: Sequence[Trace], data: TaskData, clock: Clock) -> Iterator[Episode]:
    pay = data.sample.levels.group_of_each()
    going_on = [Mark(Outcome.INCOMPLETE, each) for each in pay]
    for trace, plain in zip(traces, data.traces, strict=True):
        clock.check()
        if (word := data.word(plain)) is None or not (steps := len(word.letters)):
            continue
        has_rewards = word.rewards and not data.sample.may_end_early
        marks = [going_on[level] for level in word.rewards] if has_rewards else [Mark(Outcome.INCOMPLETE)] * steps
        marks[-1] = marks[-1]._replace(outcome=word.outcome)
        longest = _LONGEST_RUN if steps > BLOCK else BLOCK
        equal_steps = groupby(zip(trace.labels, trace.facts or repeat(()), marks, strict=False))
        yield Episode([Run(*step, min(len(list(run)), longest)) for step, run in equal_steps], trace.params)
