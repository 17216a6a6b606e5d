import importlib
import sys

import pytest

KERNEL = """
from other import STEP, Pair, inner
from rmlearn.learn.heuristic.compiling import compiled

@compiled
def outer(pair):
    return later(pair) + inner(1)

@compiled
def later(pair):
    return pair.first + STEP
"""
OTHER = """
from collections import namedtuple
from numba import njit
from third import FACTOR

STEP = 10
Pair = namedtuple("Pair", "first second")

@njit
def inner(x):
    return FACTOR * x
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Imports the kernel anew, beside these other files."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kernel.py").write_text(KERNEL)

    def forget():
        for name in ("kernel", "other", "third"):
            sys.modules.pop(name, None)

    def install(other=OTHER, third="FACTOR = 100"):
        (tmp_path / "other.py").write_text(other)
        (tmp_path / "third.py").write_text(third)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("kernel")

    yield install
    forget()


def test_cached_code_is_used_until_a_constant_changes_in_another_file(installed):
    for step, hits in ((10, 0), (10, 1), (20, 0)):
        kernel = installed(OTHER.replace("10", str(step)))
        assert kernel.outer(kernel.Pair(1, 2)) == 101 + step
        assert kernel.outer.stats.cache_hits.total() == hits


@pytest.mark.parametrize(
    "change",
    [
        {"other": OTHER.replace("first second", "second first")},
        {"other": OTHER.replace("FACTOR * x", "FACTOR + x")},
        {"third": "FACTOR = 200"},
    ],
    ids=["record", "kernel", "its constant"],
)
def test_whatever_else_is_compiled_in_renames_the_cache(installed, change):
    assert installed().outer.__qualname__ == installed().outer.__qualname__ != installed(**change).outer.__qualname__
