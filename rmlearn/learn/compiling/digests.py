"""Names under which cached code cannot go stale.

Compiled code holds the constants, record layouts and kernels that its module imported. Numba's cache watches only the
function's own file, and outlives an upgrade. So each function is cached under a name with a digest of those too.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

_PLAIN = int, float, complex, str, bytes, np.generic, np.dtype, type(None)


def digest(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    seen = [*_described(function.__globals__, {function.__module__}), *_described(options, set())]
    compiler = [_digest_of_source(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256("\n".join([*seen, *compiler]).encode()).hexdigest()[:10]


def _described(values: Mapping[str, Any], modules_met: set[str]) -> Iterator[str]:
    """All of them that Numba could freeze into code, in words that are the same in every process."""
    for name, value in list(values.items()):
        if name.startswith("__"):
            continue
        if (text := _constant_text(value)) is not None:
            yield f"{name} = {text}"
        elif (module := _module_behind(value)) and module.__name__ not in modules_met:
            modules_met.add(module.__name__)
            yield _digest_of_source(Path(module.__file__ or ""))
            yield from _described(vars(module), modules_met)


def _constant_text(value: object) -> str | None:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')} {[*map(_constant_text, value)]}"
    if isinstance(value, set | frozenset):
        return str(sorted(str(_constant_text(each)) for each in value))
    if isinstance(value, type) and issubclass(value, tuple):
        return f"{getattr(value, '_fields', '')} {_constant_text(tuple(getattr(value, '_field_defaults', {}).items()))}"
    if isinstance(value, type) and issubclass(value, Enum):
        return str([(each.name, _constant_text(each.value)) for each in value])
    return value.__name__ if isinstance(value, type) and issubclass(value, np.generic) else None


def _module_behind(value: object) -> ModuleType | None:
    """That of a compiled function, or one of our own modules, whose attributes a kernel may read."""
    if isinstance(value, ModuleType):
        return value if value.__name__.startswith("rmlearn.") else None
    return sys.modules.get(value.__module__) if hasattr(value, "py_func") else None


def _digest_of_source(path: Path) -> str:
    return hashlib.sha256(path.read_bytes() if path.is_file() else b"").hexdigest()
