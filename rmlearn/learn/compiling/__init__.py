"""Numba's decorators, as the searches use them. Python calls `compiled` functions, and those call `inner` ones.

Such code allocates nothing, so Numba need not count references. It has no closures, array expressions or exceptions,
its `min` and `max` take two numbers, and it divides by zero as numpy does. So it compiles in a third of the time.
"""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from numba import njit
from numba.core import event

from rmlearn.learn.compilations import compilation
from rmlearn.learn.compiling.digests import digest
from rmlearn.learn.compiling.pipeline import ShortPipeline, inner

__all__ = ["compiled", "compiled_in_full", "inner"]

_one_at_a_time = threading.RLock()


def compiled(function: Callable[..., Any]) -> Any:
    return compiled_in_full(function, pipeline_class=ShortPipeline, _nrt=False)


def compiled_in_full(function: Callable[..., Any], **options: Any) -> Any:
    """With all of Numba's passes, for short functions whose loops repay them. These may allocate."""
    function.__qualname__ += "_" + digest(function, options)
    jit, name = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options), function.__qualname__
    try:
        dispatcher = jit(cache=True)(function)
    except RuntimeError:  # No folder for the cache is writable, so each process compiles for itself.
        dispatcher, name = jit()(function), f"{name} in process {os.getpid()}"
    dispatcher.compile = partial(_load_or_compile, dispatcher.compile, _CacheOnly(dispatcher), name)
    return dispatcher


class _NotCached(Exception):
    pass


class _CacheOnly(event.Listener):
    """Stops a function from being compiled. Numba tells its listeners only once the cache has missed."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, start: Any) -> None:
        if start.data["dispatcher"] is self._dispatcher:
            raise _NotCached

    def on_end(self, end: Any) -> None:
        pass


def _load_or_compile(compile_for: Callable[[Any], Any], cache_only: _CacheOnly, name: str, signature: Any) -> Any:
    """The second call looks in the cache again, since another worker may have had its turn at the same function."""
    with _one_at_a_time, _garbage_left_alone():
        with suppress(_NotCached), event.install_listener("numba:compile", cache_only):
            return compile_for(signature)
        with compilation(name):
            return compile_for(signature)


@contextmanager
def _garbage_left_alone() -> Iterator[None]:
    """Numba makes millions of objects and keeps most, so collecting would take a seventh of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
