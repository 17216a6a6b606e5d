"""Sorting traces into tasks, and refusing those that no machine could fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rmlearn.learn.effort import Clock
from rmlearn.learn.sample import Sample, Word, contradiction
from rmlearn.model.errors import InputError
from rmlearn.model.traces import REWARD_TOLERANCE, Outcome, Trace, numbered


def by_task(
    traces: Iterable[Trace], selected: Sequence[str], default_task: str | None, clock: Clock
) -> dict[str, list[Trace]]:
    """Each selected task's traces, by default every task's."""
    groups: dict[str, list[Trace]] = {}
    for trace in numbered(traces):
        clock.check()
        assert trace.origin is not None
        name = next(name for name in (trace.task, default_task, trace.origin.task) if name is not None)
        groups.setdefault(name, []).append(trace)
    if not groups:
        raise InputError("there are no traces to learn from")
    for name in selected:
        if name not in groups:
            raise InputError(f"no trace belongs to the task {name!r}, only to {', '.join(map(repr, sorted(groups)))}")
    return {name: groups[name] for name in sorted(selected or groups)}


def checked_sample(traces: Sequence[Trace], clock: Clock) -> Sample:
    for trace in traces:
        clock.check()
        _refuse_other_rewards(trace)
    sample = Sample.of(traces, clock)
    if pair := contradiction(sample.words):
        first, second = (_first_trace(word, sample, traces) for word in pair)
        raise InputError(_describe_contradiction(first, second))
    return sample


def _refuse_other_rewards(trace: Trace) -> None:
    for step, reward in enumerate(trace.rewards or (), 1):
        if not abs(reward - (step == len(trace.labels) and trace.outcome is Outcome.GOAL)) <= REWARD_TOLERANCE:
            raise InputError(
                f"{trace.origin}: step {step} pays {reward:g}, but learned machines pay 1 at the goal, else 0.\n"
                "To learn from the outcomes alone, leave the rewards out of the traces."
            )


def _first_trace(word: Word, sample: Sample, traces: Sequence[Trace]) -> Trace:
    labels = tuple(sample.alphabet[letter] for letter in word.letters)
    return next(trace for trace in traces if trace.outcome is word.outcome and trace.labels == labels)


def _describe_contradiction(first: Trace, second: Trace) -> str:
    if first.labels == second.labels:
        first, second = sorted((first, second), key=lambda trace: trace.origin or ())
        return (
            f"{first.origin} and {second.origin} are the same trace with different outcomes "
            f"({first.outcome}, {second.outcome}).\n"
            "A proposition may be missing from the labels. If one of the outcomes is just wrong, correct or remove it."
        )
    return (
        f"{first.origin} ends as a {first.outcome} at step {len(first.labels)}, "
        f"but {second.origin} starts with the same steps and goes on.\n"
        "A proposition may be missing from the labels, or one outcome may be wrong. "
        "If episodes were logged past their end, cut each at the step that decided it."
    )
