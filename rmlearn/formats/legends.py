"""What another tool's format has no room for. An export carries it as JSON, where that tool does not look."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Self, TypeVar

import msgspec

from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.notation import printable


class Legend(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Each format adds what it lacks."""

    task: str

    @classmethod
    def of(cls, library: Library, **fields: Any) -> Self:
        return cls(library.task(), **fields)

    def text(self) -> str:
        """In ASCII and on one line, so that no name can leave a comment, however the file is decoded."""
        return json.dumps(self.document())

    def document(self) -> Any:
        return msgspec.to_builtins(self, enc_hook=str)  # Names may be subclasses of str, such as NumPy's.

    def library_of(self, machine: Machine, propositions: Iterable[str]) -> Library:
        return Library({self.task: machine}, self.task, tuple(propositions))


_Legend = TypeVar("_Legend", bound=Legend)


def read_legend(text: str, kind: type[_Legend]) -> _Legend:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the legend is damaged: {printable(str(error))}") from None
