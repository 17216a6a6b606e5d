"""The table that a change to the learner must not worsen.

    python benchmarks/regression.py [GROUP|GROUP:CASE...] [--seeds N] [--first-seed N] [--against CHECKOUT]

Each case of cases.py is one `rmlearn fit`, as a whole process. A world, a WORLD/TASK, a family or a FAMILY@AGENT may be
named too. A row sums the tasks over the seeds, and has the mean accuracy with its range, and the median times.
It ends with the methods that found the machines, and a second table has what each method cost and won in all.
With `--against`, the other checkout runs on the same files, and its figures stand before each arrow. The exit code is
then 1 if a solution or a proof is lost, or if a case's accuracy falls by more than its spread between seeds.
`--keep` keeps its runs too, under the name of its folder.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import methods
from cases import Case, Quality, add_arguments, chosen
from measure import FIT, Run, timed

import rmlearn

THIS_CHECKOUT = Path(__file__).resolve().parents[1]
LEAST_SPREAD = 0.005
"""Of accuracy. Seeds that happen to agree would otherwise make a loss of a single test episode."""


class Result(NamedTuple):
    quality: Quality
    seconds: float
    cpu_seconds: float
    timed_out: bool
    log: list[methods.Entry]


Results = Sequence[Result]
"""Of one case in one checkout, by seed."""


def fitted(checkout: Path, arguments: Sequence[object]) -> Run:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return timed([*FIT, *arguments, "--json"], (0, 2, 3), cwd=checkout, env=environment)


def measured(case: Case, seed: int, checkout: Path, options: argparse.Namespace) -> Result:
    train, test = case.files(seed, options.keep)
    arguments = [*case.flags, f"--seed={seed}", *([f"--jobs={options.jobs}"] if options.jobs else [])]
    kept = train.with_name(f"{checkout.name}{''.join(arguments).replace('*', '')}.json")
    if checkout != options.against:
        run = fitted(checkout, [train, *arguments, "--verbose"])
    elif kept.exists():
        run = Run(*json.loads(kept.read_text()))
    else:
        kept.write_text(json.dumps(run := fitted(checkout, [train, *arguments])))
    document = json.loads(run.output or "{}")
    library = rmlearn.from_json(json.dumps(document["library"])) if document.get("library") else None
    quality, timed_out = case.quality(library, test), document.get("timed_out", False)
    return Result(quality, run.seconds, run.cpu_seconds, timed_out, methods.entries(run.log))


def accuracies(results: Results) -> list[float]:
    return [result.quality.accuracy for result in results]


def accuracy_cell(results: Results) -> str:
    values = accuracies(results)
    return f"{fmean(values):.1%}" + (f" ({min(values):.1%} to {max(values):.1%})" if min(values) < max(values) else "")


COLUMNS: dict[str, Callable[[Results], str]] = {
    "Solved": lambda results: str(sum(len(result.quality.solved) for result in results)),
    "Proved": lambda results: str(sum(len(result.quality.proved) for result in results)),
    "Size": lambda results: str(sum(result.quality.size for result in results)),
    "Test accuracy": accuracy_cell,
    "Seconds": lambda results: f"{median(r.seconds for r in results):.1f}" + "!" * any(r.timed_out for r in results),
    "CPU seconds": lambda results: f"{median(result.cpu_seconds for result in results):.1f}",
}


def show(name: str, checkouts: Sequence[Results], found_by: str = "") -> None:
    cells = (" → ".join(dict.fromkeys(map(cell, checkouts))) for cell in COLUMNS.values())
    print(f"| {name} | {' | '.join(cells)} | {found_by} |", flush=True)


def losses(seeds: range, before: Results, after: Results) -> Iterator[str]:
    for seed, old, new in zip(seeds, before, after, strict=True):
        yield from (f"the solution of {task}, seed {seed}" for task in sorted(old.quality.solved - new.quality.solved))
        yield from (f"the proof of {task}, seed {seed}" for task in sorted(old.quality.proved - new.quality.proved))
    spread = max(max(accuracies(before)) - min(accuracies(before)), LEAST_SPREAD)
    if (fall := fmean(accuracies(before)) - fmean(accuracies(after))) > spread:
        yield f"{fall:.1%} of accuracy, where the spread is {spread:.1%}"


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), metavar="CHECKOUT")
    parser.add_argument("--jobs", type=int, metavar="N", help="passed on to `rmlearn fit`")
    options = parser.parse_intermixed_args()
    if options.against and not (options.against / "rmlearn").is_dir():
        parser.error(f"{options.against} is no checkout of rmlearn")
    return options


def main() -> None:
    options = parsed()
    seeds, cases = range(options.first_seed, options.first_seed + options.seeds), chosen(options.cases)
    checkouts = [*filter(None, [options.against]), THIS_CHECKOUT]
    totals: list[list[Result]] = [[] for _ in checkouts]
    lost = []
    print(f"| Case | {' | '.join(COLUMNS)} | Found by |\n|---{'|--:' * len(COLUMNS)}|---|")
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        for group, case in cases:
            # The checkouts take turns, so that a change in the computer's load falls on both.
            by_seed = [[measured(case, seed, checkout, options) for checkout in checkouts] for seed in seeds]
            results = list(zip(*by_seed, strict=True))
            show(f"{group}:{case.name}", results, methods.summary(result.log for result in results[-1]))
            for total, own in zip(totals, results, strict=True):
                total.extend(own)
            if options.against:
                lost += [f"{group}:{case.name} lost {loss}" for loss in losses(seeds, *results)]
    show("all", totals)
    print(f"\n{methods.table([result.log for result in totals[-1]])}")
    if any(result.timed_out for total in totals for result in total):
        print("\n! A run was cut off by the clock, so its result depends on the computer's load.")
    if options.against:
        seconds = median(new.seconds / old.seconds for old, new in zip(*totals, strict=True))
        cpu_seconds = median(new.cpu_seconds / old.cpu_seconds for old, new in zip(*totals, strict=True))
        print(f"\nThe median ratio of times is {seconds:.2f}, and that of CPU times is {cpu_seconds:.2f}.")
        print("\n".join(lost) or "Nothing is lost.")
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
