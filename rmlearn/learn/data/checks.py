"""Sorting traces into tasks, and refusing those that no machine could fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rmlearn.learn.budget import Clock
from rmlearn.learn.data.end_marks import check_end_marks
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.data.words import Word, clashes, fewest_to_set_aside, step_paid_differently
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.leniency import Leniency, share_for
from rmlearn.model.notation import printable
from rmlearn.model.traces import Trace, numbered

MOST_REWARDS = 40
"""A task that pays more different amounts than this has rewards that are measured, or depend on the time."""

_NOISE_TO_TRY = 0.1
"""Most wrong traces contradict no other, so where a larger share do contradict, the labels are at fault."""
_MISSING = "A proposition may be missing from the labels."
_MEASURED = "If rewards are measured, give --reward-tolerance. With --reward-tolerance inf they are ignored."


class Contradiction(InputError):
    """Two traces of a task that no machine over their labels could both fit."""

    task: str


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
    for name in sorted(selected or groups):
        check_end_marks(name, groups[name])
    return {name: groups[name] for name in sorted(selected or groups)}


def checked_data(
    task: str, traces: Sequence[Trace], leniency: Leniency, clock: Clock, fatal: Sequence[str]
) -> TaskData:
    data = TaskData(traces, leniency, clock, fatal)
    sample = data.sample
    if sample.already_set_aside > sample.max_wrong_traces:
        for trace in traces:
            if problem := data.fatal.contradiction(trace):
                raise InputError(f"{trace.origin}: {problem}.", "Correct the trace, or leave out that --fatal.")
    rewards = len(set(sample.levels.group_of_each()))
    if rewards > MOST_REWARDS + sample.max_wrong_traces:
        raise InputError(
            f"{traces[0].origin} and the other traces of {task!r} pay {rewards} different rewards. "
            f"Each needs a rule of its own, and the limit is {MOST_REWARDS}.",
            _MEASURED,
        )
    if data.has_an_untimed_prize:
        raise InputError(
            f"{traces[0].origin} and the other traces of {task!r} are paid for their outcome on their last step. "
            "With --fixed-horizon, that needs one prize, one penalty, and all other steps paid alike.",
            f"If episodes stop when they end, leave that option out. {_MEASURED}",
        )
    if not sample.could_be_fitted:
        error = _contradiction(data, *next(clashes(sample.words, sample.levels)))
        error.task = task
        raise error
    return data


def _key_that_tells_clashes_apart(data: TaskData) -> str | None:
    """An ignored key within whose values no traces clash, other than one that just numbers the episodes."""
    words = [(dict(trace.ignored_fields), word) for trace in data.traces if (word := data.word(trace))]
    options = []
    for key in sorted({key for fields, _ in words for key in fields}):
        groups: dict[str | None, list[Word]] = {}
        for fields, word in words:
            groups.setdefault(fields.get(key), []).append(word)
        is_an_id = len(groups) > max(2, len(words) / 2) or (len(groups) == len(words) and _is_number(groups))
        if not is_an_id and not any(any(clashes(group, data.sample.levels)) for group in groups.values()):
            options.append((len(groups), key))
    return min(options)[1] if options else None


def _is_number(values: Iterable[str | None]) -> bool:
    return all(value and value.isdigit() for value in values)


def same_but_for_the_outcome(a: Trace, b: Trace, more: str = "") -> str:
    both, outcomes = f"{a.origin} and {b.origin}", f"({a.outcome}, {b.outcome})"
    return f"{both} are the same trace with different outcomes {outcomes}.{more}\n{_MISSING}"


def _contradiction(data: TaskData, a: Word, b: Word) -> Contradiction:
    sample, traces = data.sample, data.traces
    first, second = (next(t for t in traces if data.word(t) == word._replace(copies=1)) for word in (a, b))
    fewest = sample.already_set_aside + fewest_to_set_aside(sample.words, sample.levels, len(traces))
    count = f" At least {fewest} of the {len(traces)} traces cannot be fitted." * (fewest > 1)
    share = max(_NOISE_TO_TRY, share_for(fewest, len(traces)))
    noise = f" If some outcomes are just wrong, correct them or try --noise {share:g}."
    noise *= fewest <= max(1, _NOISE_TO_TRY * len(traces))
    x, y = sorted((first, second), key=lambda trace: trace.origin or ())
    both = f"{x.origin} and {y.origin}"
    if key := _key_that_tells_clashes_apart(data):
        values = " and ".join(printable(dict(trace.ignored_fields).get(key, "none")) for trace in (x, y))
        return Contradiction(
            f"{both} contradict each other, but differ in {quoted(key)}, which is not read: {values}.{count}\n"
            "If the task depends on it, make each of its values a task of its own, or name the propositions by "
            "their part in the task."
        )
    if a.letters == b.letters and a.outcome is not b.outcome and (x.labels == y.labels or not data.fatal):
        return Contradiction(same_but_for_the_outcome(x, y, count), noise)
    if (step := step_paid_differently(a, b, sample.levels)) is not None and x.rewards and y.rewards:
        return Contradiction(
            f"{both} have the same labels up to step {step + 1}, but are paid "
            f"{x.rewards[step]:.9g} and {y.rewards[step]:.9g} for it.{count}\n{_MISSING}",
            _MEASURED + noise.replace("some outcomes", "a few"),
        )
    return Contradiction(
        f"{first.origin} ends as a {first.outcome} {'by' if a.may_end_early else 'at'} step {len(a.letters)}, "
        f"but {second.origin} starts with the same steps and goes on, with the outcome {second.outcome}.{count}\n"
        f"{_MISSING} So may the last event, if a step holds what was true before its action.",
        "If episodes were logged past their end, use --fixed-horizon." * (not data.leniency.fixed_horizon) + noise,
    )
