"""What another tool's format has no room for. An export carries it as JSON, where that tool does not look."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Any, Self, TypeVar

import msgspec
from msgspec import UNSET, UnsetType

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.counters_json import counters_document
from rmlearn.formats.definitions_json import definitions_document, definitions_from
from rmlearn.formats.fit_json import FitRecord, fit_document, fit_from
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import STRICT
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.notation import printable
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions


class _Reading(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    ignore: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    relational: bool = False
    readings: tuple[str, ...] = ()
    probabilities: bool = False


class Legend(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Each format adds what it lacks."""

    task: str
    definitions: dict[str, Any] | UnsetType = UNSET
    """As in a machine file. To the other tool, each is a plain proposition."""
    reading: _Reading | UnsetType = UNSET
    fit: dict[str, Any] | UnsetType = UNSET
    """As in a machine file, and only where it changes how traces are judged."""

    @classmethod
    def of(cls, library: Library, **fields: Any) -> Self:
        if library.reading != NO_OPTIONS:
            fields["reading"] = msgspec.convert(library.reading, _Reading, from_attributes=True)
        if (fit := library.machines[library.task()].fit) and (fit.leniency != STRICT or fit.sensing):
            judging = replace(fit.for_another_form(), verdict=None, doubts=())
            fields["fit"] = fit_document(judging)
        return cls(library.task(), definitions_document(library.definitions) or UNSET, **fields)

    def text(self) -> str:
        """In ASCII and on one line, so that no name can leave a comment, however the file is decoded."""
        return json.dumps(self.document())

    def document(self) -> Any:
        return msgspec.to_builtins(self, enc_hook=str)  # Names may be subclasses of str, such as NumPy's.

    def library_of(self, machine: Machine, propositions: Iterable[str]) -> Library:
        given = self.reading or _Reading()
        limits.check(len(given.ignore) + len(given.columns) + len(given.readings), "patterns and columns")
        reading, definitions = ReadingOptions(**msgspec.structs.asdict(given)), definitions_from(self.definitions or {})
        try:
            machine = replace(machine, fit=fit_from(msgspec.convert(self.fit, FitRecord))) if self.fit else machine
        except msgspec.ValidationError as error:
            raise InputError(f"the legend is damaged: {printable(str(error))}") from None
        return Library({self.task: machine}, self.task, tuple(propositions), reading, definitions)


class CountingLegend(Legend):
    """For a format that keeps the counters, and is not read back."""

    counters: list[Any] | UnsetType = UNSET
    effects: list[Any] | UnsetType = UNSET

    @classmethod
    def of(cls, library: Library, **fields: Any) -> Self:
        return super().of(library, **counters_document(library.counters), **fields)


def unused(name: str, taken: Container[str]) -> str:
    """For a state that the legend does not name."""
    while name in taken:
        name += "'"
    return name


_Legend = TypeVar("_Legend", bound=Legend)


def read_legend(text: str, kind: type[_Legend]) -> _Legend:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the legend is damaged: {printable(str(error))}") from None
