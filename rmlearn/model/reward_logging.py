"""What a task's logs mean by their rewards. The learner and `verify` both ask here, so they agree on what fits."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from rmlearn.model.leniency import Leniency
from rmlearn.model.traces import Outcome, Trace


class RewardLogging(Enum):
    GOAL_ONLY = auto()
    """No rewards, or 1 for the goal and 0 for all else. At a fixed horizon the 1 may be logged on the last step."""
    WHEN_EARNED = auto()
    """The task has rewards of its own, each on the step that earned it."""
    AT_THE_HORIZON = auto()
    """The task has rewards of its own, and a log's last step has the one for an ending that came earlier."""


def reward_logging(traces: Sequence[Trace], leniency: Leniency) -> RewardLogging:
    max_wrong_traces = leniency.max_wrong_traces(len(traces))
    odd = [trace for trace in traces if not pays_goal_only(trace, trace.outcome, leniency)]
    if not odd or (len(odd) <= max_wrong_traces and not _are_systematic(odd, traces, leniency)):
        return RewardLogging.GOAL_ONLY
    is_late = leniency.fixed_horizon and _pay_at_the_horizon(traces, leniency, max_wrong_traces)
    return RewardLogging.AT_THE_HORIZON if is_late else RewardLogging.WHEN_EARNED


def pays_goal_only(trace: Trace, outcome: Outcome, leniency: Leniency) -> bool:
    """Whether its rewards are those of an episode with that outcome that is paid 1 at the goal."""

    def are_all(rewards: Sequence[float], paid: float) -> bool:
        return all(leniency.accepts(reward, paid) for reward in set(rewards))

    if not trace.rewards:
        return True
    if outcome is not Outcome.GOAL:
        return are_all(trace.rewards, 0)
    end = _first_paid_step(trace.rewards, leniency) if leniency.fixed_horizon else len(trace.rewards)
    before, last, after = trace.rewards[: end - 1], trace.rewards[end - 1], trace.rewards[end:]
    prize = last if leniency.shrinking_prize else 1
    return are_all(before, 0) and leniency.accepts(last, prize) and (are_all(after, 0) or are_all(after, prize))


def step_of_the_goal(trace: Trace, leniency: Leniency) -> int | None:
    """Where only the goal pays, a 1 before the horizon shows on which step it came, counted from 1."""
    is_paid_goal = leniency.fixed_horizon and trace.outcome is Outcome.GOAL
    if not is_paid_goal or not trace.rewards or not pays_goal_only(trace, Outcome.GOAL, leniency):
        return None
    step = _first_paid_step(trace.rewards, leniency)
    return step if step < len(trace.rewards) else None


def step_of_the_ending(trace: Trace, leniency: Leniency, idle: float) -> int | None:
    """Where only an ending pays other than `idle`. None if it may have come on any step, as at a fixed horizon.

    >>> traces = [Trace([[]] * 3, "goal", rewards=rewards) for rewards in ([-1, 5, 0], [-1, -1, 5])]
    >>> [step_of_the_ending(trace, Leniency(fixed_horizon=True), idle=-1) for trace in traces]
    [2, None]
    """
    if not leniency.fixed_horizon or trace.outcome is Outcome.INCOMPLETE:
        return len(trace.labels)
    step = _first_paid_step(trace.rewards or (), leniency, idle)
    return step if 0 < step < len(trace.labels) else None


def _first_paid_step(rewards: Sequence[float], leniency: Leniency, idle: float = 0) -> int:
    return next((step for step, reward in enumerate(rewards, 1) if not leniency.accepts(reward, idle)), len(rewards))


def _are_systematic(odd: Sequence[Trace], traces: Sequence[Trace], leniency: Leniency) -> bool:
    """Whether a few traces that pay for more than the goal look like the task's own way, rather than like slips."""
    # Rewards that only tell of another outcome show, by themselves, no more than that the outcome may be wrong.
    strays = [trace for trace in odd if not any(pays_goal_only(trace, outcome, leniency) for outcome in Outcome)]
    amounts = sorted(
        reward for trace in strays for reward in set(trace.rewards or ()) if not leniency.accepts(reward, 0)
    )
    if any(map(leniency.accepts, amounts, amounts[1:])):
        return True
    goals = [trace for trace in traces if trace.rewards and trace.outcome is Outcome.GOAL]
    if goals and not any(pays_goal_only(trace, Outcome.GOAL, leniency) for trace in goals):
        return True
    # Otherwise they are systematic only if some proposition mostly comes with such an ending.
    endings = Counter((name, trace.outcome) for trace in odd for name in trace.labels[-1])
    steps = Counter(label for trace in traces if trace.rewards for label in trace.labels)
    return any(
        count > 1 and 2 * count > sum(number for label, number in steps.items() if name in label)
        for (name, _), count in endings.items()
    )


def _pay_at_the_horizon(traces: Sequence[Trace], leniency: Leniency, max_wrong_traces: int) -> bool:
    """Whether the logs of one outcome, noise aside, get on their last step what no earlier step ever gets."""
    earlier = sorted({reward for trace in traces for reward in (trace.rewards or ())[:-1]})

    def is_new(reward: float) -> bool:
        place = bisect_left(earlier, reward)
        nearest = earlier[max(place - 1, 0) : place + 1]
        return all(abs(reward - other) > leniency.margin(reward) + leniency.margin(other) for other in nearest)

    for outcome in (Outcome.GOAL, Outcome.DEAD_END):
        new = Counter(is_new(trace.rewards[-1]) for trace in traces if trace.rewards and trace.outcome is outcome)
        if new[False] < new[True] and new[False] <= max_wrong_traces:
            return True
    return False
