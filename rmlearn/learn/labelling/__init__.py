"""Choosing definitions. Each kind's package has a `choose`, from a request with raw traces to a Choice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.model.definitions import Definition
from rmlearn.model.library import Library
from rmlearn.model.traces import Trace


class Choice(NamedTuple):
    definitions: Sequence[Definition]
    """For all the tasks together. Where no machine was found, they are the most promising ones."""
    start: Library | None = None
    """The machines that were found over their names, under the names of their tasks."""


def is_about_objects(traces: Sequence[Trace]) -> bool:
    """Whether they were read as relational, and have facts or parameters."""
    return any(any(trace.facts) or (trace.facts and trace.params) for trace in traces)
