"""SVG, PNG and PDF, drawn by the Graphviz that pygraphviz brings along."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from rmlearn.formats.drawings.marks import Panel
from rmlearn.model.errors import InputError

# Graphviz can take very long to lay out a large graph, and nobody could read the picture.
MAX_ARROWS = 2_000
MAX_CHARACTERS = 1_000_000
MAX_SECONDS = 30

_INSTEAD = "Choose one task with --task, leave out --flat, or export as dot or text"
_DRAW = (
    "import sys, pygraphviz; graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode()); "
    "sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog='dot', args=sys.argv[2]))"
)
# Twice the resolution of a screen, and at most 5,760 pixels either way.
_OPTIONS = {"png": "-Gdpi=144 -Gsize=40,40"}


def can_draw() -> bool:
    return find_spec("pygraphviz") is not None


def to_picture(panels: Sequence[Panel], format: str, seconds: float = MAX_SECONDS) -> bytes:
    if not can_draw():
        raise InputError(
            f'{format.upper()} needs the extra "render". In a clone of rmlearn, run: pip install ".[render]"\n'
            "The formats dot and mermaid need nothing more"
        )
    if max(sum(len(p.arrows) for p in panels), sum(len(p.nodes) for p in panels)) > MAX_ARROWS:
        raise InputError(f"a picture takes at most {MAX_ARROWS:,} states and as many edges. {_INSTEAD}")
    from rmlearn.formats.drawings.dot import to_dot

    if len(dot := to_dot(panels, for_picture=True)) > MAX_CHARACTERS:
        raise InputError(f"the names and guards are too long for a picture. {_INSTEAD}")
    # In a process of its own a layout can be stopped, and cannot take a notebook's kernel down with it.
    command = [sys.executable, "-P", "-c", _DRAW, format, _OPTIONS.get(format, "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        run = subprocess.run(command, input=dot.encode(), capture_output=True, env=environment, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise InputError(f"Graphviz found no layout within {seconds:g} s. {_INSTEAD}") from None
    if run.returncode or not run.stdout:
        *_, cause = [f"exit code {run.returncode}", *run.stderr.decode(errors="replace").splitlines()]
        raise InputError(f"Graphviz could not draw this ({cause}). {_INSTEAD}")
    return run.stdout
