"""Parameters whose values match no object. Some are settings such as `order`, and some are misspelt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.errors import InputError, InputWarning, quoted
from rmlearn.model.facts import fact_of
from rmlearn.model.library import Library
from rmlearn.model.notation import abridged
from rmlearn.model.traces import Trace

_VALUES_NAMED = 3
_VALUES_OF_A_SETTING = 2
"""A machine that tests more of one parameter's values may be listing the objects that the parameter should name."""


class Parameters:
    """Those of one task's raw traces."""

    def __init__(self, task: str, traces: Sequence[Trace]) -> None:
        self._task, self._traces = task, [trace for trace in traces if trace.params and not trace.labelled]

    def check_spellings(self) -> None:
        """A value that is no object, but is one of its own episode in another spelling, would never match."""
        alike = {_plainly(name) for name in self._objects}
        for trace in self._traces:
            for name, value in trace.params.items():
                if value not in self._objects and _plainly(value) in alike:
                    for other, fact in _objects_in([trace]).items():
                        if _plainly(other) == _plainly(value):
                            raise InputError(
                                f"{trace.origin}: the parameter {quoted(name)} is {quoted(value)}, which matches no "
                                f"object: the facts spell it {quoted(other)}, as in {quoted(fact)}.",
                                "Spell each object in one way. If these two are different things, rename one.",
                            )

    def remarks(self, library: Library) -> Iterator[InputWarning]:
        """About the task's machine."""
        tested = (library.definitions.get(name) for name in library.tested_by([self._task]))
        compared = [each.param for each in tested if isinstance(each, ParameterValue)]
        for name, problem in self._unmatched().items():
            if name not in compared:
                yield InputWarning(f"{problem}, and the machine does not use it")
            elif compared.count(name) > _VALUES_OF_A_SETTING:
                yield InputWarning(f"{problem}, so the machine holds only for the values that the traces have")

    def signs(self) -> Iterator[str]:
        """Why the task may have no machine."""
        for problem in self._unmatched().values():
            yield f"{problem[0].upper()}{problem[1:]}. If it stands for an object, give it that object's name."

    def _unmatched(self) -> dict[str, str]:
        """Each that names no object in any trace, with that in words. Where no trace has facts, none is meant to."""
        values: dict[str, set[str]] = {}
        for name, value in (item for trace in self._traces for item in trace.params.items()):
            values.setdefault(name, set()).add(value)
        return {
            name: f"the parameter {quoted(name)} of {self._task!r} matches no object: no fact has any of its values "
            f"({abridged([quoted(value) for value in sorted(own)], _VALUES_NAMED)})"
            for name, own in sorted(values.items())
            if self._objects and own.isdisjoint(self._objects)
        }

    @cached_property
    def _objects(self) -> dict[str, str]:
        return _objects_in(self._traces)


def _objects_in(traces: Sequence[Trace]) -> dict[str, str]:
    """Each with one of its facts."""
    steps = {id(facts): facts for trace in traces for facts in trace.facts}
    names = sorted(set[str]().union(*steps.values()), reverse=True)
    return {each: name for name in names if (fact := fact_of(name)) for each in fact.objects}


def _plainly(name: str) -> str:
    """
    >>> [_plainly(name) for name in ("Red Door", "'red_door'", "007", "7.0", "-7", "1-12", "11-2")]
    ['reddoor', 'reddoor', '7', '7', '-7', '1-12', '11-2']
    """
    if number := re.fullmatch(r"0*([0-9]+?)(?:\.0*)?", name):
        return number[1]
    return re.sub(r"""["']|(?<=[^\W\d])[\s_-]+|(?<=\d)[\s_-]+(?=\D)""", "", name).casefold()
