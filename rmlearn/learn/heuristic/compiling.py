"""Numba's decorator, as the compiled searches use it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    try:
        return njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # No folder for the cache is writable, so each process compiles for itself.
        return njit(nogil=True, **options)(function)
