"""Traces that are in memory already, as a reader would have given them under some options."""

from __future__ import annotations

import math
import warnings
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from rmlearn.model.errors import InputError, InputWarning, quoted
from rmlearn.model.facts import FactTable
from rmlearn.model.logging_fields import is_counter, plain
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.steps import Label, Numbers, truth_of
from rmlearn.model.traces import Trace

_EVEN_ODDS = 0.5
COUNTS = "seems to count the steps"


def reread(traces: Iterable[Trace], options: ReadingOptions) -> Iterator[Trace]:
    """The options that a trace was read with before still count.

    >>> [trace] = reread([Trace([{"heat": 81.5, "door": True, "id": 7}], "goal")], ReadingOptions.given(
    ...     ignore="id", readings="heat"
    ... ))
    >>> trace.labels, list(trace.numbers["heat"])
    ((frozenset({'door'}),), [81.5])
    """
    rereader_after = cache(lambda earlier: _Rereader(options.over(earlier or NO_OPTIONS)))
    is_plain, has_counters = options == NO_OPTIONS, cache(lambda keys: any(map(is_counter, keys)))
    for trace in traces:
        if is_plain and trace.reading is None and not trace.numbers and not has_counters(trace.zero_one_keys):
            yield trace
            continue
        rereader = rereader_after(trace.reading)
        try:
            yield trace if rereader.options == trace.reading else rereader.trace(trace)
        except InputError as error:
            raise InputError(f"{trace.origin}: {error}" if trace.origin else str(error)) from None


class Counters:
    """Tells the keys under which steps are numbered or timed. A `t` may well be a proposition, so it has to rise."""

    def __init__(self) -> None:
        self._rose: dict[str, bool] = {}

    def counts(self, key: str, column: Sequence[float]) -> bool:
        """Give it each trace's numbers in turn."""
        if plain(key) != "t":
            return is_counter(key)
        rises = all(a < b for a, b in pairwise(column))
        if self._rose.setdefault(key, rises) and not rises and all(v in (0, 1) or v != v for v in column):
            raise InputError(
                f"the key {quoted(key)} seemed to count the steps, but here it does not. If it is a proposition, add "
                f"--column proposition={key}. If not, add --ignore {key}"
            )
        return self._rose[key]


def about_ignored_key(key: str, cause: str) -> str:
    advice = f"Add --ignore {key}, or say what it is with --column ROLE={key} (reward, proposition) or --readings {key}"
    return f"the steps' key {quoted(key)} {cause}, and is ignored. {advice}"


class _Rereader:
    def __init__(self, options: ReadingOptions) -> None:
        self.options, self._ignores = options, cache(options.ignores)
        self._facts, self._counters, self._remarked = FactTable(self._ignores), Counters(), set[str]()
        self._kept = cache(lambda names: frozenset(name for name in names if not self._ignores(name)))

    def trace(self, trace: Trace) -> Trace:
        options, facts = self.options, trace.facts
        for name in trace.unread_numbers:
            if _wants(options, name) and not _wants(trace.reading or NO_OPTIONS, name):
                raise InputError(
                    f"the column {quoted(name)} was left out when the traces were read: give read_traces the same "
                    "readings= or probabilities=, or like=library"
                )
        steps: Sequence[Label | tuple[str, ...]] = trace.labels
        names = (name for name in sorted(trace.zero_one_keys) if options.reads(name) or is_counter(name))
        numbers = {name: trace.column(name) for name in (*names, *trace.numbers) if not self._ignores(name)}
        if numbers:
            counters = [name for name in numbers if trace.reading is None and self._counts(name, numbers[name])]
            labels = [label.difference(counters) for label in trace.labels] if counters else trace.labels
            steps, numbers = sorted_out(
                labels, {name: numbers[name] for name in numbers if name not in counters}, options
            )
        if options.relational and not trace.labelled and steps:
            self._facts.where = trace.origin
            whole = ((*sorted(names), *more) for names, more in zip(steps, facts or [()] * len(steps), strict=True))
            steps, facts = zip(*map(self._facts.split, whole), strict=True)
        return replace(
            trace,
            labels=tuple(map(self._kept, steps)),
            numbers=numbers,
            facts=facts,
            reading=options,
            zero_one_keys=frozenset(),
        )

    def _counts(self, key: str, column: Sequence[float]) -> bool:
        if self.options.role_of(key) or self.options.reads(key) or not self._counters.counts(key, column):
            return False
        if key not in self._remarked:
            self._remarked.add(key)
            warnings.warn(about_ignored_key(key, COUNTS), InputWarning, 2)
        return True


def _wants(options: ReadingOptions, name: str) -> bool:
    return options.reads(name) or (options.probabilities and not options.ignores(name))


def sorted_out(
    labels: Sequence[Label], numbers: Numbers, options: ReadingOptions
) -> tuple[Sequence[Label], dict[str, Sequence[float]]]:
    """Keep the columns that are readings or probabilities, and move the truth values to the labels. NaN is a gap."""
    kept: dict[str, Sequence[float]] = {}
    true_at: dict[str, Iterable[bool]] = {}
    for name, column in numbers.items():
        gaps = list(map(math.isnan, column))
        column = array("d", [0.0 if value != value else value for value in column]) if any(gaps) else column
        if options.reads(name):
            if not any(gaps):
                kept[name] = column
                continue
            # What only a pattern matches may be a proposition that is left out where it is false.
            if name in options.readings or not set(column) <= {0, 1}:
                raise InputError(f"step {gaps.index(True) + 1} lacks the reading {quoted(name)}: give it on every step")
        elif options.probabilities:
            check_probability(name, min(column, default=0))
            check_probability(name, max(column, default=0))
            if not set(column) <= {0, 1}:
                kept[name] = column
        else:
            for value in dict.fromkeys(column):
                truth_of(name, value)
        true_at[name] = map(_EVEN_ODDS.__lt__, column)
    return _with_truths(labels, numbers, true_at), kept


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(
            f"{quoted(name)} is {value:.12g}, but a probability is from 0 to 1. --ignore leaves a name out"
        )


def _with_truths(labels: Sequence[Label], without: Iterable[str], true_at: Mapping[str, Iterable[bool]]) -> list[Label]:
    @cache
    def label_of(label: Label, *truths: bool) -> Label:
        return label.difference(without).union(name for name, holds in zip(true_at, truths, strict=True) if holds)

    return list(map(label_of, labels, *true_at.values()))
