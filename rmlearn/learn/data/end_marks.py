"""Names that only say where an episode ends, such as a mask for `not done`. A machine would read its outcomes off them.

They are found by where they hold, because logs call them anything.
"""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from rmlearn.model.errors import InputError, InputWarning, quoted
from rmlearn.model.logging_fields import may_be_a_score, meanings_of
from rmlearn.model.steps import Label
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Outcome, Trace

_STEPS_TO_SHOW_A_PATTERN = 3
"""In an episode of two steps, every event holds only at the start or only at the end."""
_EPISODES_TO_BE_SURE = 5
_EPISODES_TO_COUNT = 300
_RISE_OF_A_CAUSE = 2
"""A cause comes true at least so many times as often on the goals' last steps as on other steps."""


def check_end_marks(task: str, traces: Sequence[Trace]) -> None:
    """A column or a key that marks the ends beside the events that cause them is an error, until the user settles it.

    One that the other names do not account for, as `submit` may be, gets at most a warning.
    """
    goals = [trace for trace in traces if trace.outcome is Outcome.GOAL and not trace.labelled]
    longest = max(goals, key=lambda trace: len(trace.labels), default=None)
    if longest is None:
        return
    settled = longest.reading.named("proposition") if longest.reading else []
    for name in sorted(filter(may_be_a_score, longest.keyed.difference(settled, longest.numbers))):
        if all((name in goal.labels[-1]) != (name in longest.labels[0]) for goal in goals):
            raise InputError(_about(name, longest, f"changes by the last step of every goal of {task!r}"))
    if len(goals) >= 2 and len(longest.labels) >= _STEPS_TO_SHOW_A_PATTERN:
        _check_ends(task, traces, goals, longest, settled)
    if len(traces) >= _EPISODES_TO_BE_SURE and all(len(trace.labels) == len(longest.labels) for trace in traces):
        for name in sorted((longest.labels[0] & longest.keyed).difference(settled)):
            if _marks_padding(name, traces):
                raise InputError(
                    f"{longest.origin}: all episodes of {task!r} have one length, and {quoted(name)} is true until "
                    f"some step and then false, so it may be a mask for padding. If so, add --column mask={name} for "
                    f"a table, or remove those steps. If it is a real proposition, add --column proposition={name}"
                )


def _check_ends(
    task: str, traces: Sequence[Trace], goals: Sequence[Trace], longest: Trace, settled: Collection[str]
) -> None:
    names = sorted((longest.labels[0] ^ longest.labels[-1]).union(longest.numbers).difference(settled))
    marks = [name for name in names if _marks_ends(name, longest.column(name)[0], traces)]
    has_causes = bool(marks) and _have_causes(marks, traces, goals)
    for name in marks:
        is_keyed, usual = name in longest.keyed, longest.column(name)[0]
        problem = _about(name, longest, f"is {'false' if usual else 'true'} just where episodes of {task!r} end")
        is_sure = is_keyed and has_causes and len(goals) >= _EPISODES_TO_BE_SURE
        if is_sure and (usual or not _are_needed(marks, traces, goals)):
            raise InputError(problem)
        # Most tasks end on an event that occurs nowhere else. If the machine is just that, its diagnosis says so.
        marks_failures = any(t.labels and t.column(name)[-1] != usual for t in traces if t.outcome is not Outcome.GOAL)
        if (usual or marks_failures) and (is_keyed or has_causes):
            warnings.warn(problem, InputWarning, 2)


def _about(name: str, trace: Trace, sign: str) -> str:
    return (
        f"{trace.origin}: {quoted(name)} {sign}, so it may be a flag or a reward that was logged, which would give the "
        f"outcome away. If so, add --ignore {name}. If it is a real proposition, add --column proposition={name}"
    )


def _marks_ends(name: str, usual: float, traces: Sequence[Trace]) -> bool:
    """Whether it has its usual value on every step that another follows, and on the last step of no goal."""
    for trace in traces:
        column = trace.column(name)
        if set(column[:-1]) - {usual} or (trace.outcome is Outcome.GOAL and column[-1] == usual):
            return False
    return True


def _have_causes(marks: Collection[str], traces: Sequence[Trace], goals: Sequence[Trace]) -> bool:
    """Whether something else comes true on most goals' last steps, and is not just as common on any other step."""
    endings = [_steps_of(goal, marks, are_new=True)[-1] for goal in _spread(goals)]
    others = [step for trace in _spread(traces) for step in _steps_of(trace, marks, are_new=True)[:-1]]
    at_ends, elsewhere = (Counter(name for step in steps for name in step) for steps in (endings, others))
    causes = {n for n in at_ends if at_ends[n] * len(others) >= _RISE_OF_A_CAUSE * elsewhere[n] * len(endings)}
    return 2 * sum(not causes.isdisjoint(ending) for ending in endings) > len(endings)


def _are_needed(marks: Collection[str], traces: Sequence[Trace], goals: Sequence[Trace]) -> bool:
    """Whether an episode does all else that one of the quickest goals did, in order, and yet goes on.

    The other names then do not account for the ends, as `outdoors` does not for `exit`.
    """
    ways = sorted((_steps_of(goal, marks) for goal in _spread(goals)), key=lambda way: sum(map(len, way)))
    going_on = [_steps_of(trace, marks)[:-1] for trace in _spread(traces)]
    # What can come just before a goal undoes nothing, as dropping the key may.
    harmless = frozenset[str]().union(*(step for way in ways for step in way[-2:]))
    quickest = [list(filter(None, way)) for way in ways[:_EPISODES_TO_BE_SURE]]
    return any(_shows(steps, way, harmless) for way in quickest for steps in going_on)


def _shows(steps: Sequence[Label], way: Sequence[Label], harmless: Label) -> bool:
    """Whether the steps of the way occur in order, with only harmless ones between them."""
    done = {0}
    for step in steps:
        done = {0, *(n + 1 for n in done if n < len(way) and way[n] <= step), *(done if step <= harmless else ())}
        if len(way) in done:
            return True
    return False


def _spread(traces: Sequence[Trace]) -> Sequence[Trace]:
    """At most a few hundred, whatever the order of the lines."""
    return in_own_order(traces)[:: 1 + len(traces) // _EPISODES_TO_COUNT]


def _steps_of(trace: Trace, marks: Collection[str], are_new: bool = False) -> list[Label]:
    """What holds on each step but for the marks, or only what comes true there."""
    sure = ({name for name, column in trace.numbers.items() if column[n] == 1} for n in range(len(trace.labels)))
    steps = [label.union(more).difference(marks) for label, more in zip(trace.labels, sure, strict=True)]
    return [now - before for before, now in pairwise([frozenset[str](), *steps])] if are_new else steps


def _marks_padding(name: str, traces: Sequence[Trace]) -> bool:
    is_named_so, longest_padding = "mask" in meanings_of(name), 0
    for trace in traces:
        steps = sum(name in label for label in trace.labels)
        padding = trace.labels[steps:]
        if not steps or any(name in label if is_named_so else label for label in padding):
            return False
        longest_padding = max(longest_padding, len(padding))
    return longest_padding > 1 and any(len(label) > 1 for trace in traces for label in trace.labels)
