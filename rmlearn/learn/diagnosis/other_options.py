"""Options that may help where plain labels give no machine."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from rmlearn.model.errors import quoted
from rmlearn.model.facts import fact_of
from rmlearn.model.notation import printable
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import about_numbers
from rmlearn.model.traces import Trace


def options_to_try(traces: Sequence[Trace], reading: ReadingOptions, noise: float = 0) -> str:
    """
    >>> options_to_try([Trace(["open(red)"], "goal")], ReadingOptions())
    "If names such as 'open(red)' are relations between objects, add --relational."
    >>> print(options_to_try([Trace(["go"], "goal", unread_numbers=("bed",))], ReadingOptions(relational=True)))
    The numbers under 'bed' are not read. If they name objects, add --column param=bed, and if not, --readings.
    >>> options_to_try([], ReadingOptions(relational=True))
    'If some outcomes are wrong, try --noise 0.1.'
    """
    if reading.probabilities:
        return ""
    advice = []
    names = frozenset[str]().union(*{label for trace in traces for label in trace.labels})
    if not reading.relational:
        if fact := min(filter(fact_of, names), default=None):
            advice.append(f"If names such as {quoted(fact)} are relations between objects, add --relational.")
        elif any(trace.params for trace in traces):
            advice.append("The traces have params. To use them, write names such as open(red), and add --relational.")
    if column := next((trace.unread_numbers[0] for trace in traces if trace.unread_numbers), None):
        option = printable(shlex.quote(f"param={column}"))
        as_objects = f"If they name objects, add --column {option}, and if not, --readings"
        uses = as_objects if reading.relational else about_numbers(column)
        advice.append(f"The numbers under {quoted(column)} are not read. {uses}.")
    if not advice and not (reading.relational or reading.readings):
        advice.append("If the labels come from detectors that sometimes err, try --label-noise.")
    elif not advice and not noise:
        # Raw traces seldom contradict each other outright, so wrong outcomes show only as a search that fails.
        advice.append("If some outcomes are wrong, try --noise 0.1.")
    return " ".join(advice)
