"""`export`. It stands above the formats and the learner, because finding a hierarchy to write is the learner's job."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TypedDict, Unpack, overload

from rmlearn.analysis.values import DEFAULT_DISCOUNT
from rmlearn.formats.export import ALWAYS_FLAT, ALWAYS_UNROLLED, FORMATS, BinaryFormat, Shaping, TextFormat, written
from rmlearn.learn.invention.factoring import factor
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.library import Library
from rmlearn.model.steps import Step
from rmlearn.model.traces import Trace


class _Options(TypedDict, total=False):
    task: str | None
    flat: bool
    bound: int | None
    factored: bool
    labels: Iterable[Step] | None
    every_edge: bool
    shaping: bool
    discount: float | None
    temperature: float | None
    traces: Iterable[Trace] | None


@overload
def export(library: Library, format: TextFormat = "dot", **options: Unpack[_Options]) -> str: ...
@overload
def export(library: Library, format: BinaryFormat, **options: Unpack[_Options]) -> bytes: ...
@overload
def export(library: Library, format: str, **options: Unpack[_Options]) -> str | bytes: ...
def export(
    library: Library,
    format: str = "dot",
    *,
    task: str | None = None,
    flat: bool = False,
    bound: int | None = None,
    factored: bool = False,
    labels: Iterable[Step] | None = None,
    every_edge: bool = False,
    shaping: bool = False,
    discount: float | None = None,
    temperature: float | None = None,
    traces: Iterable[Trace] | None = None,
) -> str | bytes:
    """A task, by default the root, with the machines that it calls, or made flat. With no root, every task.

    PNG, PDF and NPZ are bytes, and the rest is text. With `every_edge`, listings and pictures are not shortened.
    Where counters are unrolled, they stop at the `bound`.
    With `factored`, it is a smaller hierarchy that behaves the same on all traces, or on those made of `labels`.
    With `shaping`, JSON is flat and holds each state's value, by default at `discount` 0.9 and `temperature` 0.
    With `traces`, NPZ also holds how they fared from each state on.
    """
    if format not in FORMATS:
        raise InputError(f"the format {format!r} is none of {', '.join(FORMATS)}")
    flatteners = {"--flat": flat, "--shaping": shaping, f"the format {format}": format in ALWAYS_FLAT}
    if factored and (other := next((name for name, is_given in flatteners.items() if is_given), None)):
        raise InputError(f"--factored gives a hierarchy and {other} a flat machine, so they cannot be combined")
    if labels is not None and not factored:
        raise InputError("--labels-from says on which labels a factored machine must be equivalent: add --factored")
    if bound is not None and not (flat or shaping or format in ALWAYS_UNROLLED):
        raise InputError(f"--bound says how far to unroll counters, and the format {format} keeps them: add --flat")
    if shaping and format != "json":
        raise InputError(f"shaping potentials go in the format json, not {format}")
    if not shaping and (discount, temperature) != (None, None):
        raise InputError("a discount and a temperature are for shaping: add --shaping")
    if traces is not None and format != "npz":
        raise InputError(f"--outlooks-from adds arrays to the format npz, not {format}")
    if factored:
        library = _factored(library, task, labels)
    potentials = Shaping(DEFAULT_DISCOUNT if discount is None else discount, temperature or 0.0) if shaping else None
    return written(library, format, task, flat, every_edge, potentials, bound, traces)


def _factored(library: Library, task: str | None, labels: Iterable[Step] | None) -> Library:
    smaller = factor(library, task, labels=labels)
    if smaller.machines == library.select(task).machines:
        hint = ". If some propositions never occur together, --labels-from TRACES may help" * (labels is None)
        warnings.warn(f"no smaller hierarchy was found, so the machine is written as it is{hint}", InputWarning, 3)
    return smaller
