"""The rewards of a task whose labels are unreliable. They may depend on the outcome, and on nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Tariff
from rmlearn.model.reward_logging import pays_goal_only
from rmlearn.model.traces import Outcome, Trace

_MOST_ODD_TRACES = 0.02
"""A share. So few are slips in the log, and verification lists them as unexplained."""


def tariff_of(task: str, traces: Sequence[Trace], leniency: Leniency) -> Tariff | None:
    """None if only the goal pays, and pays 1."""
    allowed = _MOST_ODD_TRACES * len(traces)
    if sum(not pays_goal_only(trace, trace.outcome, leniency) for trace in traces) <= allowed:
        return None
    paid: dict[Outcome, Counter[float]] = {outcome: Counter() for outcome in Outcome}
    for trace in traces:
        if trace.rewards:
            paid[Outcome.INCOMPLETE].update(trace.rewards[:-1])
            paid[trace.outcome][trace.rewards[-1]] += 1
    step, prize, penalty = (
        _one_amount(paid[end], leniency) for end in (Outcome.INCOMPLETE, Outcome.GOAL, Outcome.DEAD_END)
    )
    tariff = Tariff(step or 0, 1 if prize is None else prize, penalty or 0)
    odd = [problem for trace in traces if (problem := _odd_step(trace, tariff, leniency))]
    if len(odd) > allowed:
        raise InputError(
            f"{odd[0]}, and {len(odd)} traces of {task!r} have such a step. With --probabilities or --label-noise, "
            "a task has one prize, one penalty, and one reward for all other steps.",
            "With --reward-tolerance inf, it is learned from the outcomes alone.",
        )
    return tariff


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


def _odd_step(trace: Trace, tariff: Tariff, leniency: Leniency) -> str | None:
    for step, reward in enumerate(trace.rewards or (), 1):
        usual = tariff.pays(trace.outcome) if step == len(trace.labels) else tariff.step
        if reward != usual and not leniency.accepts(reward, usual):
            return f"{trace.origin}: step {step} pays {reward:.9g} where others pay {usual:.9g}"
    return None
