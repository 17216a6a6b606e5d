"""The formats that a machine can be handed on in."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.arrays import to_npz
from rmlearn.formats.drawings import notebook  # noqa: F401  Importing it lets machines display themselves.
from rmlearn.formats.drawings.mermaid import to_mermaid
from rmlearn.formats.drawings.panels import panels
from rmlearn.formats.drawings.pictures import to_picture
from rmlearn.formats.hoa.writer import to_hoa
from rmlearn.formats.icarte.writer import to_icarte
from rmlearn.formats.machine_json import to_json
from rmlearn.formats.pycrm_module import to_pycrm
from rmlearn.formats.python_module import to_python
from rmlearn.formats.shaping import to_json_with_shaping
from rmlearn.formats.text import to_text
from rmlearn.model.chances import refuse_chances
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import flatten, tasks_to_flatten, without_calls
from rmlearn.model.library import Library, require_library
from rmlearn.model.traces import Trace
from rmlearn.model.work import limited_work

TextFormat = Literal["dot", "graphviz", "json", "text", "mermaid", "icarte", "python", "pycrm", "hoa", "svg"]
BinaryFormat = Literal["png", "pdf", "npz"]
BINARY_FORMATS: tuple[str, ...] = get_args(BinaryFormat)
FORMATS: tuple[str, ...] = get_args(TextFormat) + BINARY_FORMATS

ALWAYS_FLAT = ("icarte", "hoa", "pycrm", "python", "npz")
_MINIMISED = ("icarte", "hoa", "pycrm")
"""The other flat formats number states as the runner does, so they merge none unless they are asked to."""
_OF_ONE_TASK = (*_MINIMISED, "npz")
ALWAYS_UNROLLED = ("icarte", "hoa", "npz")
"""They have no room for counters."""
_WITHOUT_CHANCES = ("icarte", "hoa", "pycrm", "python")
_READ_BACK = ("json", "hoa", "icarte")

_WRITERS: dict[str, Callable[[Library], str | bytes]] = {
    "json": to_json,
    "icarte": to_icarte,
    "python": to_python,
    "pycrm": to_pycrm,
    "hoa": to_hoa,
}
_BY_SUFFIX = {
    **{f".{format}": format for format in ("dot", "json", "mermaid", "icarte", "hoa", "npz", "svg", "png", "pdf")},
    **{".gv": "dot", ".txt": "text", ".mmd": "mermaid", ".py": "python"},
}
_OTHER_PICTURES = (".jpg", ".jpeg", ".eps", ".ps", ".gif", ".webp", ".tif", ".tiff", ".bmp")


class Shaping(NamedTuple):
    discount: float
    temperature: float


def written(
    library: Library,
    format: str,
    task: str | None,
    flat: bool,
    every_edge: bool,
    shaping: Shaping | None,
    bound: int | None,
    traces: Iterable[Trace] | None,
) -> str | bytes:
    """The work of `rmlearn.export`, which has checked that the options agree."""
    require_library(library)
    task = library.task(task) if format in _OF_ONE_TASK else task
    if format in _WITHOUT_CHANCES:
        refuse_chances(library, tasks_to_flatten(library, task), f"The format {format}")
    with limited_work(limits.STEPS_TO_EXPORT, "export"):
        flat = flat or (format in ALWAYS_UNROLLED and bool(library.counters_of([library.task(task)])))
        if flat or shaping or format in _MINIMISED:
            for name in tasks_to_flatten(library, task) if format in _READ_BACK else ():
                limits.check_before_flattening(library, name)
            chosen = (
                flatten(library, task, bound=bound) if flat or shaping else without_calls(library, library.task(task))
            )
            limits.check_spelled_out(chosen.machines.values())
        else:
            chosen = library.select(task)
        if shaping:
            return to_json_with_shaping(chosen, *shaping)
        if format == "text":
            return to_text(chosen, every_edge)
        if format == "npz":
            return to_npz(chosen, traces)
        if format in _WRITERS:
            return _WRITERS[format](chosen)
    return _drawn(chosen, format, every_edge)


def _drawn(library: Library, format: str, every_edge: bool) -> str | bytes:
    if format in ("dot", "graphviz"):
        from rmlearn.formats.drawings.dot import to_dot  # pydot takes longer to import than most tasks take to learn.

        return to_dot(panels(library, every_edge=True))  # Programs read DOT too.
    drawing = panels(library, every_edge)
    if format == "mermaid":
        return to_mermaid(drawing)
    picture = to_picture(drawing, format)
    return picture if format in BINARY_FORMATS else picture.decode()


def format_named_by(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in _OTHER_PICTURES:
        raise InputError(
            f"{path}: pictures are .svg, .png or .pdf. Or run: rmlearn export MACHINE | dot -T{suffix[1:]} -o {path}"
        )
    return _BY_SUFFIX.get(suffix)
