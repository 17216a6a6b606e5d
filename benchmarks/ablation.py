"""Switch off each part of the learner in turn, and see what it was worth.

    python benchmarks/ablation.py [GROUP|GROUP:CASE...] [--off PATTERN]... [--together] [--set NAME=VALUE]... [--list]

The cases of cases.py first run with everything on, which shows the switches that each reaches. A switch is then tried
on just those cases. A pattern such as 'stage *' or 'move swap' selects switches, and `--set` changes a constant of the
learner instead, unless compiled code reads it. Two things can each stand in for the other, so before deleting several,
switch them off `--together`. All the work runs in this process.
Every switch on every case takes hours.
"""

from __future__ import annotations

import argparse
import ast
import logging
import tempfile
import time
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from logging.handlers import BufferingHandler
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cases import Case, Quality, add_arguments, chosen
from switches import replaced, switched

import rmlearn


class Trial(NamedTuple):
    case: Case
    seed: int
    train: Path
    test: Path


class Result(NamedTuple):
    trial: Trial
    quality: Quality
    work: int
    cpu_seconds: float
    switches: set[str]
    """Those that the run reached."""


def measured(trial: Trial, off: Collection[str] = ()) -> Result:
    reached, log, handler = set(), logging.getLogger("rmlearn"), BufferingHandler(capacity=10**9)

    def is_on(name: str) -> bool:
        reached.add(name)
        return name not in off

    case, traces = trial.case, trial.case.read(trial.train)
    log.setLevel(logging.INFO)
    log.handlers = [handler]
    with switched(is_on), ThreadPoolExecutor(1) as executor:
        started = time.process_time()
        library = rmlearn.fit(traces, **case.options, seed=trial.seed, executor=executor, jobs=1).library
        seconds = time.process_time() - started
    work = sum(record.work for record in handler.buffer if record.purpose == "fit")
    return Result(trial, case.quality(library, trial.test), work, seconds, reached)


def totals(results: Sequence[Result]) -> list[str]:
    qualities = [result.quality for result in results]
    return [
        str(sum(len(each.solved) for each in qualities)),
        str(sum(len(each.proved) for each in qualities)),
        str(sum(each.size for each in qualities)),
        f"{fmean(each.accuracy for each in qualities):.1%}",
    ]


def show(off: Sequence[str], before: Sequence[Result], change: AbstractContextManager[None]) -> None:
    with change:
        after = [measured(result.trial, off) for result in before]
    cells = [" → ".join(dict.fromkeys(pair)) for pair in zip(totals(before), totals(after), strict=True)]
    work = sum(result.work for result in after) / max(1, sum(result.work for result in before))
    seconds = sum(result.cpu_seconds for result in after) / sum(result.cpu_seconds for result in before)
    worse = {old.trial.case.name for old, new in zip(before, after, strict=True) if is_worse(new.quality, old.quality)}
    cells += [f"{work:.2f}", f"{seconds:.2f}", ", ".join(sorted(worse))]
    print(f"| {', '.join(off)} | {len(before)} | {' | '.join(cells)} |", flush=True)


def is_worse(new: Quality, old: Quality) -> bool:
    return bool(old.solved - new.solved or old.proved - new.proved) or new.accuracy < old.accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--off", action="append", default=[], metavar="PATTERN", help="default: every switch")
    parser.add_argument("--together", action="store_true", help="in one row, and not one by one")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--list", action="store_true", help="only name the switches that the cases reach")
    options = parser.parse_intermixed_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    warnings.simplefilter("ignore", rmlearn.InputWarning)
    with tempfile.TemporaryDirectory() as scratch:
        folder, cases = options.keep or Path(scratch), [case for _, case in chosen(options.cases)]
        baseline = [measured(Trial(case, seed, *case.files(seed, folder))) for case in cases for seed in seeds]
        switches = sorted({name for result in baseline for name in result.switches})
        patterns = options.off or ([] if options.set else ["*"])
        if options.list:
            return print(*switches, sep="\n")
        if idle := [pattern for pattern in patterns if not any(fnmatchcase(name, pattern) for name in switches)]:
            parser.error(f"these cases reach no switch like {idle[0]!r}. See --list")
        print("| Off | Runs | Solved | Proved | Size | Test accuracy | Work ratio | CPU ratio | Worse on |")
        print("|---" + "|--:" * 7 + "|---|")
        names = [name for name in switches if any(fnmatchcase(name, pattern) for pattern in patterns)]
        for off in [names] if options.together else [[name] for name in names]:
            show(off, [result for result in baseline if result.switches.intersection(off)], nullcontext())
        for setting in options.set:
            name, _, value = setting.partition("=")
            show([setting], baseline, replaced(name, ast.literal_eval(value)))


if __name__ == "__main__":
    main()
