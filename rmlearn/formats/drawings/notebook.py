"""How libraries and machines look in Jupyter: a picture where one can be drawn, and always the listing.

The picture is SVG, or Mermaid without the extra `render`.
"""

from __future__ import annotations

from contextlib import suppress

from rmlearn.formats.abridging import ABOUT_ASSUMED, Machines, has_assumed_steps
from rmlearn.formats.drawings.mermaid import to_mermaid
from rmlearn.formats.drawings.panels import panels
from rmlearn.formats.drawings.pictures import can_draw, to_picture
from rmlearn.formats.text import listing, to_text
from rmlearn.model.display import mime_bundle
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library, fault_of
from rmlearn.model.machines import Machine

# A notebook shows a value without being asked to, so that must be quick and short.
_MOST_EDGES_TO_DRAW = 400
_MOST_SECONDS_TO_DRAW = 10
_MOST_LINES = 1_000


@mime_bundle.register
def _library(library: Library) -> dict[str, str]:
    return _bundle(library, to_text(library)) if library.machines else {}


@mime_bundle.register
def _machine(machine: Machine) -> dict[str, str]:
    note = f"\n{ABOUT_ASSUMED}" * has_assumed_steps({"": machine})
    return {} if fault_of(machine) else _bundle({"": machine}, listing(machine) + note)


def _bundle(shown: Library | Machines, text: str) -> dict[str, str]:
    lines = text.splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES:,} more lines: see rmlearn.to_text"]
    bundle = {"text/plain": "\n".join(lines)}
    machines = shown.machines if isinstance(shown, Library) else shown
    if sum(len(machine.edges) for machine in machines.values()) > _MOST_EDGES_TO_DRAW:
        return bundle
    if can_draw():
        with suppress(InputError):
            bundle["image/svg+xml"] = to_picture(panels(shown), "svg", _MOST_SECONDS_TO_DRAW).decode()
    else:
        bundle["text/vnd.mermaid"] = to_mermaid(panels(shown))
    return bundle
