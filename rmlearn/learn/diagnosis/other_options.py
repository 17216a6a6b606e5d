"""What the traces show about why they give no machine, and the options that would help. A guess is called one."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.model.errors import quoted
from rmlearn.model.facts import fact_of
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.notation import printable
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import about_numbers
from rmlearn.model.traces import Outcome, Trace

_FEWEST_MISSES, _LEAST_SHARE_MISSED = 3, 0.02
_SIGNS_NAMED = 4


def signs_in(traces: Sequence[Trace], reading: ReadingOptions, leniency: Leniency = STRICT) -> Iterator[str]:
    """Of one task. Each is something that its traces hold, and that the run made no use of or no allowance for.

    >>> list(signs_in([Trace(["open(red)"], "goal")], ReadingOptions()))
    ["If names such as 'open(red)' are relations between objects, add --relational."]
    >>> print(*signs_in([Trace(["go"], "goal", unread_numbers=("bed",))], ReadingOptions(relational=True)))
    The numbers under 'bed' are not read. If they name objects, add --column param=bed, and if not, --readings.
    """
    names = frozenset[str]().union(*{label for trace in traces for label in trace.labels})
    if not reading.relational:
        if fact := min(filter(fact_of, names), default=None):
            yield f"If names such as {quoted(fact)} are relations between objects, add --relational."
        elif param := min((name for trace in traces for name in trace.params), default=None):
            yield f"The traces have params, such as {quoted(param)}, which are not read without --relational."
    if column := min((trace.unread_numbers[0] for trace in traces if trace.unread_numbers), default=None):
        option = printable(shlex.quote(f"param={column}"))
        as_objects = f"If they name objects, add --column {option}, and if not, --readings"
        uses = as_objects if reading.relational else about_numbers(column)
        yield f"The numbers under {quoted(column)} are not read. {uses}."
    if _is_plain(reading) and (misses := _sign_of_misses(traces)):
        yield misses
    elif _is_plain(reading) and not leniency.fixed_horizon and end_at_random(traces):
        yield (
            "The last steps of the episodes that end look like any others, as if the logs ran on. "
            "If so, use --fixed-horizon."
        )


def advice_from(signs: Sequence[str], reading: ReadingOptions, leniency: Leniency, has_guessed: bool = False) -> str:
    """An error that `has_guessed` has spoken of missing propositions and wrong outcomes already.

    >>> print(advice_from([], ReadingOptions(relational=True), Leniency(), has_guessed=True).split(", or ")[-1])
    that endings are a matter of chance (--chance).
    """
    if signs:
        return " ".join(list(dict.fromkeys(signs))[:_SIGNS_NAMED])
    guesses = {
        "a proposition is missing from the labels": not has_guessed,
        "the task has to remember an object, which no definition can": reading.relational,
        "the task depends on several readings combined": bool(reading.readings),
        "some outcomes are wrong (--noise)": not (has_guessed or leniency.noise),
        "endings are a matter of chance (--chance)": has_guessed and not leniency.fixed_horizon,
        "the labels come from detectors that sometimes err (--label-noise)": _is_plain(reading),
    }
    possible = ", or that ".join(guess for guess, is_possible in guesses.items() if is_possible)
    return "The traces do not show the cause." + f" It may be that {possible}." * bool(possible)


def _is_plain(reading: ReadingOptions) -> bool:
    return not (reading.relational or reading.readings)


def _sign_of_misses(traces: Sequence[Trace]) -> str | None:
    """Most episodes of one outcome end on an event that is otherwise uncommon, but some end on nothing at all."""
    for outcome in (Outcome.GOAL, Outcome.DEAD_END):
        last = [trace.labels[-1] for trace in traces if trace.outcome is outcome]
        counts, silent = Counter(name for label in last for name in label), last.count(frozenset())
        if counts and silent >= max(_FEWEST_MISSES, _LEAST_SHARE_MISSED * len(last)):
            name = max(sorted(counts), key=counts.__getitem__)
            steps = [name in label for trace in traces for label in trace.labels]
            if counts[name] / len(last) > 1 / 2 > sum(steps) / len(steps):
                return (
                    f"Of the {len(last)} {outcome} traces, {counts[name]} end on {quoted(name)}, but {silent} on an "
                    "empty step, as if it had been missed. If the labels come from detectors, use --label-noise."
                )
    return None
