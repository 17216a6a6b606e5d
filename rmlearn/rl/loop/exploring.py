"""Episodes that are played to learn about the task, not to do it well. They move from label to label by options."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import groupby

from rmlearn.model.guards import FALSE
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace
from rmlearn.rl.agents.hierarchical import HierarchicalAgent
from rmlearn.rl.episodes import Episode
from rmlearn.rl.loop.lessons import Plan

_SHARE_OF_AN_EPISODE_PER_LABEL = 0.25
"""A label that is out of reach must leave time for the rest of the plan."""
_CHANCE_OF_A_CALL = 0.5
"""Calls reach deep into a task, and single labels find what no machine knows yet, so both get a share."""
_CHANCE_OF_A_FATAL_LABEL = 0.1
"""It ends most episodes, but may be harmless or needed in some state."""
_CHANCE_OF_AVOIDING_OTHER_EVENTS = 0.25
"""Without this a way round an event would seldom be found, once the way through it is known."""
_MOST_EDITS = 4
"""A plan that stays near a goal shows which of its steps matter."""


class Explorer:
    def __init__(self, agent: HierarchicalAgent, rng: random.Random) -> None:
        self._agent, self._rng = agent, rng
        self._survived: set[Label] = set()

    def note(self, trace: Trace) -> None:
        self._survived.update(trace.labels[:-1] if trace.outcome is Outcome.DEAD_END else trace.labels)

    def follow(self, episode: Episode, plan: Plan) -> bool:
        """Whether the plan, and no other event, came about, to its end or until it reached a goal or a dead end.

        A label that does not come about in good time is left out.
        """
        start, avoid = len(episode.labels), (bool,) if self._rng.random() < _CHANCE_OF_AVOIDING_OTHER_EVENTS else ()
        for label in plan:
            give_up_at = len(episode.labels) + _SHARE_OF_AN_EPISODE_PER_LABEL * episode.task.max_steps
            while not episode.is_over and len(episode.labels) < give_up_at:
                if self._agent.options.step_towards(episode, label, learn=True, avoid=avoid) == label:
                    break
        done, planned = _changes(episode.labels[start:]), _changes(plan)
        return done == (planned[: len(done)] if episode.terminated else planned)

    def roam(self, episode: Episode, machines: Sequence[str]) -> None:
        """Until the episode ends, run random options: those of labels, calls to `machines`, and single actions."""
        while not episode.is_over:
            if machines and self._rng.random() < _CHANCE_OF_A_CALL:
                self._agent.play(episode, machine=self._rng.choice(machines))
            else:
                self.follow(episode, self._some_label())
            if not episode.is_over:
                self._agent.options.step_towards(episode, FALSE, learn=True)

    def shortened(self, plan: Plan) -> Plan:
        """Less one stretch. Short goals show what a task needs, and their near misses make good counterexamples."""
        length = self._rng.choice([1, self._rng.randint(1, len(plan) // 3 + 1)])
        start = self._rng.randrange(len(plan) or 1)
        return [*plan[:start], *plan[start + length :]]

    def varied(self, plan: Plan) -> Plan:
        """With a few labels dropped, moved or put in."""
        labels = list(plan)
        for _ in range(self._rng.randint(1, _MOST_EDITS)):
            edit = self._rng.choice(["drop", "move", "insert"]) if labels else "insert"
            moved = self._some_label() if edit == "insert" else [labels.pop(self._rng.randrange(len(labels)))]
            if edit != "drop":
                place = self._rng.randint(0, len(labels))
                labels[place:place] = moved
        return labels

    def _some_label(self) -> Plan:
        """One, if any is known. Those that have only ever been fatal are seldom tried."""
        takes_risks = self._rng.random() < _CHANCE_OF_A_FATAL_LABEL
        labels = [label for label in self._agent.options.labels if label and (takes_risks or label in self._survived)]
        return self._rng.sample(labels, min(len(labels), 1))


def _changes(labels: Plan) -> Plan:
    return [label for label, _ in groupby(filter(None, labels))]
