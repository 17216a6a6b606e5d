"""Tasks about objects: learn with `--relational`, and judge on objects that training never had."""

from __future__ import annotations

import argparse
import json
import random
import resource
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from measure import FIT, REAL, timed
from object_tasks import FORM, SHAPES, Rooms, Task, drawn_at_random, haystack

import rmlearn

TRAINING, TESTS = 400, 300
Episodes = Iterable[dict[str, Any]]
Case = tuple[str, Path, Path, Sequence[object]]
"""A name, the files to learn from and to judge on, and further options."""


def written(path: Path, episodes: Episodes) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(each) + "\n" for each in episodes)
    return path


def case(
    folder: Path, name: str, tasks: Mapping[str, Task | Rooms], training: Episodes | None = None, *options: object
) -> Case:
    training = training or chain.from_iterable(task.episodes(each, TRAINING, 0) for each, task in tasks.items())
    tests = chain.from_iterable(task.episodes(each, TESTS, 1, is_test=True) for each, task in tasks.items())
    return name, written(folder / "train.jsonl", training), written(folder / "test.jsonl", tests), options


def recorded(_: Path) -> Iterator[Case]:
    for name in ("doors", "taxi", "blocks"):
        yield name, REAL / "train" / f"{name}.jsonl.gz", REAL / "new-objects" / f"{name}.jsonl.gz", ()


def each_of(tasks: Mapping[str, Task | Rooms]) -> Callable[[Path], Iterator[Case]]:
    return lambda folder: (case(folder, name, {name: task}) for name, task in tasks.items())


def scale(folder: Path) -> Iterator[Case]:
    """More facts in each step, and then more episodes."""
    for clutter, episodes in ((10, 400), (160, 400), (10, 1600), (10, 4800)):
        task = haystack(clutter)
        training = task.episodes("haystack", episodes, 0)
        yield case(folder, f"{episodes} episodes, clutter {clutter}", {"haystack": task}, training)


def logs(folder: Path) -> Iterator[Case]:
    """Other kinds of evidence, for tasks that are learned from clean traces above."""
    rng = random.Random(0)
    several = {name: SHAPES[name] for name in ("cold-chain", "fragile", "my-van", "start-over")}
    yield case(folder, "four tasks at once", several)
    for name in ("my-van", "five-stages", "all-at-the-dock"):
        task = SHAPES[name]
        expert = replace(task, skill=0.9, confusion=0)
        goals = (each for each in expert.episodes(name, 10**6, 0) if each["outcome"] == "goal")
        yield case(folder, f"{name}, 100 successes of an expert", {name: task}, islice(goals, 100))
        other = {"goal": "incomplete", "incomplete": "goal"}
        noisy = [
            e | {"outcome": other[e["outcome"]]} if rng.random() < 0.05 else e for e in task.episodes(name, TRAINING, 0)
        ]
        yield case(folder, f"{name}, 5% wrong", {name: task}, noisy, "--noise", 0.1)
        late = [
            e | {"trace": e["trace"] + rng.choices(e["trace"], k=10) * (e["outcome"] == "goal")}
            for e in task.episodes(name, TRAINING, 0)
        ]
        yield case(folder, f"{name}, fixed horizon", {name: task}, late, "--fixed-horizon")


GROUPS = {
    "recorded": recorded,
    "form": each_of(FORM),
    "shapes": each_of(SHAPES),
    "random": each_of({f"random-{seed}": drawn_at_random(seed) for seed in range(100, 112)}),
    "logs": logs,
    "scale": scale,
}


def measure(folder: Path, name: str, training: Path, tests: Path, options: Sequence[object], show: bool) -> None:
    (machine := folder / "machine.json").unlink(missing_ok=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run = timed([*FIT, "--relational", training, *options, "-o", machine], exit_codes=range(4))
    cpu, right, library = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before, "no machine", None
    facts = sum(len(step) for trace in rmlearn.read_traces(training, relational=True) for step in trace.facts)
    if machine.exists():
        library = rmlearn.load(machine)
        traces = list(rmlearn.read_traces(tests, like=library))
        verdict = rmlearn.verify(library, traces, noise=0, fixed_horizon=False)
        right = f"{1 - len(verdict.mismatches) / len(traces):.1%}"
    print(f"| {name} | {facts:,} | {right} | {run.seconds:.1f} | {cpu:.1f} | {run.mebibytes:.0f} |", flush=True)
    if show and library:
        print(timed([*FIT[:-1], "export", machine, "--format", "text"]).output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--show", action="store_true", help="print the machines")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    print("| Task | Facts | Right on new objects | Seconds | CPU seconds | MiB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for group in arguments.groups or GROUPS:
            for name, training, tests, options in GROUPS[group](Path(scratch)):
                measure(Path(scratch), name, training, tests, [*options, "--jobs", arguments.jobs], arguments.show)


if __name__ == "__main__":
    main()
