"""The rewards of a task whose labels are unreliable. They may depend on the outcome, and on nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Tariff
from rmlearn.model.reward_logging import pays_goal_only, step_of_the_ending
from rmlearn.model.traces import Outcome, Trace

_MOST_ODD_TRACES = 0.02
"""A share. So few are slips in the log, and verification lists them as unexplained."""
_TIMES_OF_A_REAL_REWARD = 2
"""An amount that only odd steps pay, and that comes up so often, is no slip however rare it is."""


def tariff_of(task: str, traces: Sequence[Trace], leniency: Leniency) -> Tariff | None:
    """None if only the goal pays, and pays 1."""
    if all(pays_goal_only(trace, trace.outcome, leniency) for trace in traces):
        return None
    paid: dict[Outcome, Counter[float]] = {outcome: Counter() for outcome in Outcome}
    idle = _one_amount(Counter(trace.rewards[0] for trace in traces if trace.rewards and trace.rewards[1:]), leniency)
    logs = [(t, t.rewards[: step_of_the_ending(t, leniency, idle or 0)]) for t in traces if t.rewards]
    for trace, rewards in logs:
        paid[Outcome.INCOMPLETE].update(rewards[:-1])
        paid[trace.outcome][rewards[-1]] += 1
    step, prize, penalty = (
        _one_amount(paid[end], leniency) for end in (Outcome.INCOMPLETE, Outcome.GOAL, Outcome.DEAD_END)
    )
    tariff = Tariff(step or 0, 1 if prize is None else prize, penalty or 0)
    odd = [found for trace, rewards in logs if (found := _odd_step(trace, rewards, tariff, leniency))]
    strange = Counter(reward for reward, _ in odd if not any(leniency.accepts(reward, usual) for usual in tariff))
    if len(odd) > _MOST_ODD_TRACES * len(traces) or max(strange.values(), default=0) >= _TIMES_OF_A_REAL_REWARD:
        raise InputError(
            f"{odd[0][1]}, and {len(odd)} traces of {task!r} have such a step. With --chance, --probabilities or "
            "--label-noise, a task has one prize, one penalty, and one reward for all other steps.",
            "With --reward-tolerance inf, it is learned from the outcomes alone.",
        )
    return None if all(map(leniency.accepts, tariff, Tariff())) else tariff


def _one_amount(rewards: Counter[float], leniency: Leniency) -> float | None:
    """The commonest, unless only the middle of their range is within the tolerance of them all."""
    if not rewards:
        return None
    least, most, commonest = min(rewards), max(rewards), max(sorted(rewards), key=rewards.__getitem__)
    amounts = (
        paid
        for paid in (commonest, (least + most) / 2)
        if leniency.accepts(least, paid) and leniency.accepts(most, paid)
    )
    return next(amounts, commonest)


def _odd_step(trace: Trace, rewards: Sequence[float], tariff: Tariff, leniency: Leniency) -> tuple[float, str] | None:
    """The first reward that the tariff does not pay, and that in words."""
    for step, reward in enumerate(rewards, 1):
        usual = tariff.pays(trace.outcome) if step == len(rewards) else tariff.step
        if reward != usual and not leniency.accepts(reward, usual):
            return reward, f"{trace.origin}: step {step} pays {reward:.9g} where others pay {usual:.9g}"
    return None
