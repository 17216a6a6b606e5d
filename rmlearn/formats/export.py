"""The formats that a machine can be handed on in."""

from __future__ import annotations

from pathlib import Path

from rmlearn.formats.machine_json import to_json
from rmlearn.formats.text import to_text
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import flatten
from rmlearn.model.library import Library, require_library

FORMATS = ("dot", "graphviz", "json", "text")
_BY_SUFFIX = {".dot": "dot", ".gv": "dot", ".json": "json", ".txt": "text"}
_PICTURES = (".svg", ".png", ".pdf", ".jpg", ".jpeg", ".eps")


def export(library: Library, format: str = "dot", *, task: str | None = None, flat: bool = False) -> str:
    """A task, by default the root, with the machines that it calls or made flat. With no root, every task."""
    if format not in FORMATS:
        raise InputError(f"the format {format!r} is none of {', '.join(FORMATS)}")
    require_library(library)
    chosen = flatten(library, task) if flat else library.select(task)
    if format in ("json", "text"):
        return to_json(chosen) if format == "json" else to_text(chosen)
    from rmlearn.formats.dot import to_dot  # pydot takes longer to import than most tasks take to learn.

    return to_dot(chosen)


def format_named_by(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in _PICTURES:
        raise InputError(f"{path}: for a picture, run: rmlearn export MACHINE | dot -T{suffix[1:]} -o {path}")
    return _BY_SUFFIX.get(suffix)
