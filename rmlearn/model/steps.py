"""One step as users give it: its propositions, its numbers, and the objects that its episode names."""

from __future__ import annotations

import math
import re
import reprlib
import shlex
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeGuard, cast

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_bookkeeping

Label = frozenset[str]
"""The propositions that are true at one step."""

Step = str | Iterable[str]
"""A label as users write it: any collection of names, or one name on its own."""

Facts = tuple[str, ...]
"""The relations that hold at one step, each spelt like `on(a,b)`, in no order. A set would take five times the room."""

Numbers = Mapping[str, Sequence[float]]
"""For each name, an array with its value at each step."""


def as_label(step: Step) -> Label:
    """A bare name is one proposition, and a mapping holds those whose value is true.

    >>> as_label("key") == as_label(["key"]) == as_label({"key": True, "door": False})
    True
    """
    if isinstance(step, str):
        return frozenset((step,) if step else ())
    if hasattr(step, "columns"):
        raise InputError("a step is one row of a data frame, not the frame")
    names: tuple[object, ...]
    if has_keys(step):
        names = tuple(name for name, value in step.items() if truth_of(name, value))
    else:
        names = tuple(step) if is_collection(step) else (step,)
    if not all(isinstance(name, str) for name in names):
        advice = ". For rows of values, give the Trace the columns' names=" * is_collection(step)
        raise InputError(f"a step is a collection of proposition names, not {step!r}{advice}")
    return frozenset(cast("tuple[str, ...]", names))


def has_keys(step: Any) -> TypeGuard[Mapping[str, Any]]:
    """A pandas Series is no Mapping, but has items too. One that holds only names is a collection of them."""
    return hasattr(step, "items") and (isinstance(step, Mapping) or not all(map(_may_be_name, step)))


def _may_be_name(value: object) -> bool:
    """A row that was read as text holds truth values such as "0", which are no names."""
    return isinstance(value, str) and value.lower() not in ("0", "1", "0.0", "1.0", "true", "false")


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def truth_of(name: object, value: Any) -> bool:
    """Python would take a measurement, NaN and the text "False" for true."""
    with suppress(TypeError, ValueError):  # Arrays and pandas' NA have no truth value.
        if value in (0, 1):
            return bool(value)
    advice = f". {about_numbers(str(name))}" if is_number(value) and value == value else ""
    advice += ". Write a number without quotes" * bool(isinstance(value, str) and re.fullmatch(r"-?[\d.]+", value))
    raise InputError(
        f"{quoted(str(name))} is {reprlib.repr(value)}, but a proposition is true or false, 1 or 0{advice}"
    )


def about_numbers(name: str) -> str:
    word = shlex.quote(name) if name.isprintable() else quoted(name)
    pattern = ", since a pattern passes over this name" if is_bookkeeping(name) else ", or '*' for all"
    return f"For a measurement, add --readings {word}{pattern}. For probabilities, add --probabilities"


def is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def number_of(name: object, value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, str | bytes) and math.isfinite(number := float(value)):
            return number
    raise InputError(f"{quoted(str(name))} is {reprlib.repr(value)}, which is not a finite number")


def reward_of(reward: Any) -> float:
    """Some environments and buffers give it as an array of one."""
    with suppress(TypeError, ValueError, OverflowError, RuntimeError):
        return float(reward.item() if hasattr(reward, "item") else reward[0] if _is_one(reward) else reward)
    raise InputError(f"a step's reward is one number, not {reprlib.repr(reward)}")


def _is_one(values: object) -> bool:
    return isinstance(values, list | tuple) and len(values) == 1


def column_of(steps: Iterable[Any], name: str) -> Sequence[float]:
    """Its number in each step, and NaN where it has none. A step that is a list gives 1 for each name in it."""
    return array("d", [_number_in(step, name) for step in steps])


def _number_in(step: Any, name: str) -> float:
    if type(step) is dict:
        return number_of(name, step[name]) if name in step else math.nan
    return 1 if name in as_label(step) else math.nan


def as_params(params: Mapping[str, object] | None) -> dict[str, str]:
    """
    >>> as_params({"first": "red", "floor": 3})
    {'first': 'red', 'floor': '3'}
    """
    if not isinstance(params, Mapping | None):
        raise InputError(f"the params name objects, as in {{'first': 'red'}}, and cannot be {reprlib.repr(params)}")
    return dict(sorted((name, _object_of(name, value)) for name, value in (params or {}).items()))


def _object_of(param: object, value: Any) -> str:
    """A whole number turns into 3.0 in a data frame that once had a gap."""
    if isinstance(param, str) and param:
        if is_number(value) and (isinstance(value, Integral) or float(value).is_integer()):
            return str(int(value))
        if isinstance(value, str) and value.strip():
            return value.strip()
    raise InputError(f"the parameter {quoted(str(param))} must name one object, not {reprlib.repr(value)}")
