"""Goal traces, reduced to what a prize can depend on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.learn.data.reward_levels import number_rewards
from rmlearn.model.leniency import Leniency
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace


class Goal(NamedTuple):
    steps: int
    prize: float
    labels: tuple[Label, ...]
    """The last has the facts of its step too."""


def goal_of(trace: Trace, leniency: Leniency) -> Goal | None:
    """A log that runs on shows the step of its goal by its largest reward."""
    if trace.outcome is not Outcome.GOAL or not trace.rewards:
        return None
    steps = trace.rewards.index(max(trace.rewards)) + 1 if leniency.fixed_horizon else len(trace.rewards)
    labels = trace.labels[:steps]
    if trace.facts:  # Only the last step's are needed to tell exits apart, and all of them would be many.
        labels = (*labels[:-1], labels[-1].union(trace.facts[steps - 1]))
    return Goal(steps, trace.rewards[steps - 1], labels)


def by_prize(goals: Sequence[Goal], leniency: Leniency) -> list[list[Goal]]:
    """The goals that one amount could pay."""
    level, levels = number_rewards((goal.prize for goal in goals), leniency)
    group, groups = levels.group_of_each(), defaultdict(list)
    for goal in goals:
        groups[group[level[goal.prize]]].append(goal)
    return list(groups.values())
