"""The arguments of wrappers as JSON and back, so that an environment's `spec` can be saved and made again."""

from __future__ import annotations

import json
import pkgutil
from collections.abc import Mapping
from typing import Any, TypeVar

from rmlearn.formats.machine_json import from_json
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library, require_library

Function = TypeVar("Function")
GivenLibrary = Library | Mapping[str, Any]
"""A library, or what its machine file holds."""


def library_from(given: GivenLibrary) -> Library:
    if isinstance(given, Mapping):
        return from_json(json.dumps(given))
    require_library(given)
    return given


def function_from(given: Function | str) -> Function:
    """A function may be named as `module:function`, like an entry point of Gymnasium's."""
    try:
        function: Function = pkgutil.resolve_name(given) if isinstance(given, str) else given
    except (ValueError, ImportError, AttributeError) as error:
        raise InputError(f"{given!r} does not name a function as module:function does: {error}") from None
    if not (function is None or callable(function)):
        raise InputError(f"expected a function, or its name as module:function, not {given!r}")
    return function


def spec_of(function: object) -> object:
    """Its name, if that leads back to it. A lambda or a closure has none, and cannot be saved.

    >>> spec_of(json.dumps)
    'json:dumps'
    """
    name = f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', '')}"
    try:
        return name if function_from(name) is function else function
    except InputError:
        return function
