"""Whether `rmlearn fit --readings '*'` finds the true thresholds, and what irrelevant readings cost.

    python benchmarks/readings.py [TASK...] [--seeds N] [--episodes N] [--irrelevant N]

The tasks are cartpole, kiln and memory from real/, and those of gauges.py. Memory has no readings, and is learned with
no options: its prize shrinks with time. A seed draws other episodes for a generated task, and seeds `fit`. Each column
has its worst case over the seeds. Half of the irrelevant readings are smooth, and half are drawn anew on each step.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
import tempfile
from pathlib import Path

import gauges
from learners import Result, with_rmlearn
from measure import REAL
from shapes import worst

import rmlearn

REAL_STATES = {"cartpole": 2, "kiln": 4, "memory": 4}


def episodes(name: str, part: str, number: int, seed: int) -> list[dict]:
    if name in gauges.TASKS:
        return gauges.TASKS[name].episodes(number, 2 * seed + (part == "test"))
    with gzip.open(REAL / part / f"{name}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def with_irrelevant(episode: dict, number: int, rng: random.Random) -> dict:
    signals = {f"other{n}": (gauges.smooth() if n % 2 else gauges.independent())(rng) for n in range(number)}
    steps = [step | {name: next(signal) for name, signal in signals.items()} for step in episode["trace"]]
    return episode | {"trace": steps}


def measured(name: str, seed: int, number: int, irrelevant: int, scratch: Path) -> Result:
    rng, files = random.Random(seed), {part: scratch / f"{part}.jsonl" for part in ("train", "test")}
    for part, path in files.items():
        drawn = episodes(name, part, number, seed)
        padded = (with_irrelevant(each, irrelevant, rng) if irrelevant else each for each in drawn)
        path.write_text("".join(f"{json.dumps({'task': name, **each})}\n" for each in padded))
    readings = [] if name == "memory" else ["*"]
    test = rmlearn.read_traces(files["test"], readings=readings)
    return with_rmlearn(files["train"], test, "--seed", seed, *(f"--readings={each}" for each in readings))


def main() -> None:
    names = [*REAL_STATES, *gauges.TASKS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TASK")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=400, help="of a generated task, to train on and to test on")
    parser.add_argument("--irrelevant", type=int, default=20, help="readings to add for a second run, or 0 for none")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"there is no task {unknown[0]!r}. Choose from {', '.join(names)}")
    columns = ["True states", "Learned states", "Test accuracy", "Seconds"]
    columns += [f"States with {options.irrelevant} more readings", "Accuracy", "Seconds"] * bool(options.irrelevant)
    print(f"| Task | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    with tempfile.TemporaryDirectory() as scratch:
        measured("kiln", 0, options.episodes, 0, Path(scratch))  # The first run compiles the search.
        for name in options.names or names:
            truth, cells = REAL_STATES.get(name) or gauges.TASKS[name].states, []
            for extra in sorted({0, options.irrelevant}):
                if extra and name == "memory":
                    cells.append("- | - | -")
                    continue
                results = [measured(name, s, options.episodes, extra, Path(scratch)) for s in range(options.seeds)]
                cells.append(worst([truth] * len(results), results)[1])
            print(f"| {name} | {truth} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
