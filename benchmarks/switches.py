"""A switch on each stage, proposer, safeguard, move and family of pruning clauses of the learner.

None is listed here. Each is named by the plan or the table that it stands in, so a new one gets its switch by itself.
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

import rmlearn.learn
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.exact import pruning
from rmlearn.learn.hypothesis.description.safe_ways import SAFEGUARDS
from rmlearn.learn.schedule.stages import Stage
from rmlearn.learn.search import moves
from rmlearn.learn.search.annealing import moves as annealing_moves

IsOn = Callable[[str], bool]
"""It is asked whenever the learner is about to use the thing of that name."""


@contextmanager
def switched(is_on: IsOn) -> Iterator[None]:
    """Only work that runs in this process heeds the switches."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(Stage, "is_due", _stages(is_on)))
        for name, new in {**_proposers(is_on), **_safeguards(is_on), **_moves(is_on), **_pruning(is_on)}.items():
            stack.enter_context(replaced(name, new))
        yield


@contextmanager
def replaced(name: str, new: object) -> Iterator[None]:
    """In every module of the learner that has the name, since most import what they use."""
    owners = [module for module in _modules() if name in vars(module)]
    if not owners:
        sys.exit(f"Nothing in the learner is named {name}.")
    with ExitStack() as stack:
        for module in owners:
            stack.enter_context(patch.object(module, name, new))
        yield


def _modules() -> list[ModuleType]:
    found = pkgutil.walk_packages(rmlearn.learn.__path__, "rmlearn.learn.")
    return [importlib.import_module(module.name) for module in found]


def _stages(is_on: IsOn) -> Callable[[Stage, Any], bool]:
    is_due = Stage.is_due
    return lambda stage, task: is_due(stage, task) and is_on(f"stage {stage.name}")


def _proposers(is_on: IsOn) -> dict[str, object]:
    """Each as a whole, and each row of a table on its own."""

    def with_a_switch(use: proposers.Use, row: str) -> proposers.Use:
        return use._replace(when=[*use.when, lambda _: is_on(f"proposer {use.name}") and is_on(f"row {row}")])

    tables = {name: rows for name, rows in vars(proposers).items() if isinstance(rows, list)}
    return {
        name: [with_a_switch(use, f"{number} of {name}") for number, use in enumerate(rows, 1)]
        for name, rows in tables.items()
    }


def _safeguards(is_on: IsOn) -> dict[str, object]:
    def with_a_switch(safeguard: Callable[..., Any], rules: object, *rest: object) -> object:
        safe = safeguard(rules, *rest)
        return safe if safe == rules or is_on(f"safeguard {safeguard.__name__}") else rules

    return {"SAFEGUARDS": [partial(with_a_switch, each) for each in SAFEGUARDS]}


def _moves(is_on: IsOn) -> dict[str, object]:
    """Those of the descent, and those of the annealer."""
    neighbours, mix_for = moves.neighbours, annealing_moves.mix_for
    # A move's number comes after any imported constant of the same value.
    names = {value: name.lower() for name, value in vars(annealing_moves).items() if type(value) is int}

    def fewer_neighbours(draft: Any, given: Iterable[moves.Move], *rest: Any) -> object:
        return neighbours(draft, [m for m in given if is_on(f"move {getattr(m, 'func', m).__name__}")], *rest)

    def smaller_mix(*arguments: Any) -> object:
        mix = mix_for(*arguments)
        return mix._replace(moves=mix.moves[np.array([is_on(f"annealing {names[move]}") for move in mix.moves])])

    return {"neighbours": fewer_neighbours, "mix_for": smaller_mix}


def _pruning(is_on: IsOn) -> dict[str, object]:
    def with_a_switch(family: Callable[..., Any], slots: object) -> object:
        return family(slots) if is_on(f"pruning {family.__name__}") else ()

    families = (each for each in vars(pruning).values() if getattr(each, "__module__", "") == pruning.__name__)
    return {f.__name__: partial(with_a_switch, f) for f in families if f.__annotations__["return"] == "Clauses"}
