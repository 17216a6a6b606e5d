import gc
import importlib
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from rmlearn.learn import compiling
from rmlearn.learn.compiling import compiled, inner

KERNEL = """
from other import STEP, Pair, scaled
from rmlearn.learn.compiling import compiled

@compiled
def outer(pair):
    return later(pair) + scaled(1)

@compiled
def later(pair):
    return pair.first + STEP
"""
OTHER = """
from collections import namedtuple
from rmlearn.learn.compiling import inner
from third import FACTOR

STEP = 10
Pair = namedtuple("Pair", "first second")

@inner
def scaled(x):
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


def test_only_a_miss_of_the_cache_counts_as_compiling(installed, monkeypatch):
    announced = []

    @contextmanager
    def compilation(name):
        announced.append(name.partition("_")[0])
        yield

    monkeypatch.setattr(compiling, "compilation", compilation)
    for _ in range(2):
        kernel = installed()
        kernel.outer(kernel.Pair(1, 2))
    assert (announced, gc.isenabled()) == (["outer", "later"], True)


@inner
def weighted(row, start, stop, step):
    total = 0
    for index in range(start, stop, step):
        total = 3 * total + row[index]
    return total, total > 0


@compiled
def exercise(table, flags, out):
    for row in range(table.shape[-2]):
        for place, step in enumerate((-2, -1, 1, 3)):
            total, is_positive = weighted(table[row], row - 1, 2 * row - 3, step)
            out[row, place], flags[-1 - row] = total, is_positive
    for column in range(np.uint64(1), np.uint64(table.shape[1])):
        out[-1, -1] += table[-2, column] * flags[column]
    for count in range(3):
        out[0, -1] += min(count, 1.5) + 10 * max(table[0, count], 1)
    return count + weighted(out[0], 0, 2, 1)[0]


@pytest.mark.parametrize("order", "CF")
def test_the_short_pipeline_computes_what_python_does(order):
    def outcome(function):
        table = np.random.default_rng(0).integers(-9, 9, (4, 4), np.int32).copy(order)
        flags, out = np.zeros(4, bool), np.zeros((4, 5))
        return function(table, flags, out), flags.tolist(), out.tolist()

    assert outcome(exercise) == outcome(exercise.py_func)
