"""Whether traces end on a step like any other, as logs do that run on past their episodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace

_STANDARD_ERRORS = 3.5
"""Chance seldom takes any of a few dozen propositions so far."""
_SHARES_THAT_MAY_AND_MUST_MATTER = 0.1, 0.4
"""Of the endings. A change that comes with fewer cannot be their cause, and one that comes with more is no chance."""
_LEAST_ENDINGS = 10
"""With fewer, the sign would often show by chance."""


def end_at_random(traces: Iterable[Trace]) -> bool:
    """A log is cut off at a step like any other, whereas a real end is brought about by something that changes."""
    ended = [trace.labels for trace in traces if trace.outcome is not Outcome.INCOMPLETE and len(trace.labels) > 2]
    # An end that takes the same step twice shows only against the step before those.
    return len(ended) >= _LEAST_ENDINGS and all(_end_as_they_were(ended, steps_before) for steps_before in (1, 2))


def _end_as_they_were(ended: Sequence[Sequence[Label]], steps_before: int) -> bool:
    begins: Counter[str | None] = Counter()
    stops: Counter[str | None] = Counter()
    for labels in ended:
        before, last = _features(labels[:-steps_before]), _features(labels)
        begins.update(last - before)
        stops.update(before - last)
    if begins[None]:  # Steps of a new kind grow rarer in any short log. That shows a cause only if none is ever last.
        stops[None] = min(stops[None], begins[None])
    least, most = (share * len(ended) for share in _SHARES_THAT_MAY_AND_MUST_MATTER)
    return all(
        abs(begins[name] - stops[name]) <= min(most, max(least, _STANDARD_ERRORS * changes**0.5))
        for name, changes in (begins + stops).items()
    )


def _features(labels: Sequence[Label]) -> frozenset[str | None]:
    """Of the last step: its propositions, and None if it is the first of its kind, as when collecting in any order."""
    return labels[-1] if labels[-1] in labels[:-1] else labels[-1] | {None}
