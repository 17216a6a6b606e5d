"""Switch off each of the learner's heuristics in turn, and see what it was worth.

    python benchmarks/ablation.py [HEURISTIC...]

Each is tried on the suites that it can affect, beside a run with everything on. All the work runs in this process, so
that the switch reaches it, and its counted work and CPU time are ratios to that run's. This takes a quarter of an hour.
"""

from __future__ import annotations

import argparse
import random
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import families

import rmlearn
from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.exact import pruning, runs, size_search
from rmlearn.learn.exact.states import search as states_search
from rmlearn.learn.exact.states import solving
from rmlearn.learn.hypothesis import problem
from rmlearn.learn.schedule import phases, proposers

CORPUS = Path(__file__).parent / "corpus"
Case = tuple[list[rmlearn.Trace], list[rmlearn.Trace], dict[str, Any]]


def corpus(world: str, task: str = "", **keywords: Any) -> Case:
    train, test = (rmlearn.read_traces(*(CORPUS / world / part).glob(f"{task or '*'}.*")) for part in ("train", "test"))
    return train, test, keywords


def family(name: str, **keywords: Any) -> Case:
    train, test = ([rmlearn.Trace(r["trace"], r["outcome"], name) for r in part] for part in families.drawn(name)[1:])
    return train, test, keywords


def noisy(world: str) -> Case:
    train, test, _ = corpus(world)
    rng = random.Random(0)
    for index in rng.sample(range(len(train)), len(train) // 20):
        train[index] = replace(
            train[index], outcome=rng.choice([o for o in rmlearn.Outcome if o != train[index].outcome])
        )
    return train, test, {"noise": 0.1}


def cluttered() -> Case:
    """Sixty more propositions that hold at random."""
    train, test, _ = corpus("craft", "quill")
    rng = random.Random(0)

    def extended(trace: rmlearn.Trace) -> rmlearn.Trace:
        return replace(trace, labels=[{*label, *(f"x{n}" for n in rng.sample(range(60), 3))} for label in trace.labels])

    return list(map(extended, train)), list(map(extended, test)), {}


SUITES: dict[str, Callable[[], list[Case]]] = {
    "curricula": lambda: [corpus(world) for world in ("craft", "craft-lava", "office", "water", "water-black")],
    "flat": lambda: [corpus("craft", "book"), corpus("craft-lava", "cake"), corpus("water", "rgb-and-cmy")],
    "proofs": lambda: [corpus("craft", "milk-bucket-and-sugar"), corpus("water", "rg-and-bc")],
    "families": lambda: [family(name) for name in ("lock-6", "any-order-4", "cue-4", "switches-3", "tangle-10")],
    "states": lambda: [corpus(world, minimize="states") for world in ("water", "office")],
    "noise": lambda: [noisy("craft-lava")],
    "clutter": lambda: [cluttered()],
}


def without(name: str, is_off: Callable[[proposers.Use], bool]) -> AbstractContextManager[Any]:
    return patch.object(proposers, name, [use for use in getattr(proposers, name) if not is_off(use)])


def no_proposer(name: str, proposer: Any) -> Callable[[], AbstractContextManager[Any]]:
    return partial(without, name, lambda use: use.proposer is proposer)


def setting(owner: object, **values: Any) -> Callable[[], AbstractContextManager[Any]]:
    return partial(patch.multiple, owner, **values)


def nothing(*_: object) -> Iterator[Any]:
    return iter(())


EASY, HARD = ["curricula"], ["flat", "families"]
HEURISTICS = {
    "sequences": (no_proposer("QUICK_GUESSES", proposers.propose_sequence), EASY),
    "fewer propositions": (no_proposer("QUICK_GUESSES", proposers.propose_with_fewer_propositions), ["clutter"]),
    "wider scopes in rounds": (setting(phases.Phases, _wider_scopes=lambda _: {}), HARD),
    "a look at empty steps": (setting(tuning, SHARE_FOR_EMPTY_STEPS=0), EASY),
    "a look at all callees": (setting(tuning, SHARE_FOR_ALL_CALLEES=0), EASY),
    "a look at both": (setting(tuning, SHARE_FOR_BOTH=0), EASY),
    "breaking ties": (setting(tuning, MOST_RIVALS=0), EASY),
    "a reserve for the next bound": (setting(tuning, RESERVE_FOR_A_BOUND=0), EASY),
    "CaDiCaL": (setting(size_search, _WORK_BEFORE_CADICAL=1e18), ["proofs"]),
    "shorter counterexamples": (setting(problem, _WORDS_TRIED_FOR_A_SHORTER_ONE=0), [*EASY, "proofs"]),
    "sorted neighbours": (setting(pruning, independent_neighbours_are_sorted=nothing), [*EASY, "proofs"]),
    "states numbered by visit": (setting(runs, _PREFIXES_THAT_NUMBER_THE_STATES=0), EASY),
    "annealing against noise": (setting(proposers, AGAINST_NOISE=[]), ["noise"]),
    "search without the noise": (setting(tuning, WORK_WITHOUT_THE_NOISE=0), ["noise"]),
    "views": (setting(solving, views=lambda *_: []), ["states"]),
    "more endings": (setting(solving, _MOST_CLAUSES_OF_ENDINGS=0), ["states"]),
    "shorter rules": (setting(states_search, _WORK_FOR_SHORTER_RULES=0), ["states"]),
}


@cache
def cases(suite: str) -> list[Case]:
    return SUITES[suite]()


def measured(suite: str) -> tuple[int, int, int, int, int, int, float]:
    """The tasks solved, proved, and proved among all machines, their size, test errors, work and time."""
    solved = proved = for_all = size = errors = 0
    seconds, work, charge = 0.0, [0], Budget.charge

    def counted(budget: Budget, amount: int) -> None:
        work[0] += amount
        charge(budget, amount)

    for train, test, keywords in cases(suite):
        started = time.process_time()
        with ThreadPoolExecutor(1) as executor, patch.object(Budget, "charge", counted):
            library = rmlearn.fit(train, **keywords, diagnose=False, executor=executor, jobs=1).library
        seconds += time.process_time() - started
        fits = {name: machine.fit for name, machine in library.machines.items() if machine.fit}
        size += sum(rule.size for fit in fits.values() for rule in fit.rules)
        for fit in map(fits.__getitem__, library.tasks):
            solved, proved = solved + 1, proved + fit.proved
            for_all += fit.proved and fit.machine_class == "all"
        if judged := [trace for trace in test if trace.task in library.machines]:
            errors += len(rmlearn.verify(library, judged).mismatches)
    return solved, proved, for_all, size, errors, work[0], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("heuristics", nargs="*", default=list(HEURISTICS))
    warnings.simplefilter("ignore", rmlearn.InputWarning)
    print(
        "| Off | Suite | Solved | Proved | In class all | Size | Test errors | Work | CPU |\n|---|---"
        + "|--:" * 7
        + "|"
    )
    baseline: dict[str, tuple[int, float]] = {}

    def show(name: str, suite: str) -> None:
        *counts, work, seconds = measured(suite)
        all_work, all_seconds = baseline.setdefault(suite, (work, seconds))
        ratios = f"{work / all_work:.2f} | {seconds / all_seconds:.2f}"
        print(f"| {name} | {suite} | {' | '.join(map(str, counts))} | {ratios} |", flush=True)

    for name in parser.parse_args().heuristics:
        switch, suites = HEURISTICS[name]
        for suite in suites:
            if suite not in baseline:
                show("nothing", suite)
            with switch():
                show(name, suite)


if __name__ == "__main__":
    main()
