"""The table that a change to the learner must not worsen.

    python benchmarks/regression.py [CASE...] [--repeats N]

Each case is one `rmlearn fit` with default options: a world of the corpus, a WORLD/TASK learned flat, or a family.
No row should lose a solved task or gain test errors, nor lose a proof or gain size unless it gets more accurate.
The time is also given as a ratio to a
reference process, run just before and after, which varies less than seconds do with the computer and its load.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import families
from measure import CORPUS, FIT, corpus_files, timed

import rmlearn

WORLDS = ("craft", "craft-lava", "craft-random", "office", "water", "water-black")
FLAT = ("craft/quill", "craft/book", "water/rg-and-bc", "craft/milk-bucket-and-sugar", "craft-lava/cake")
FAMILIES = ("lock-6", "any-order-4", "tech-tree-7", "switches-3", "cue-4")

# The reference uses only the standard library, so that no change to rmlearn can move it.
REFERENCE = """
import gzip, json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*.jsonl.gz"):
    for line in gzip.open(path, "rt"):
        json.loads(line)
"""


def reference_seconds() -> float:
    return timed([sys.executable, "-c", REFERENCE, CORPUS / "craft-random" / "train"]).seconds


def inputs(case: str, scratch: Path) -> tuple[list[object], Path]:
    """The arguments of `fit`, and the test traces."""
    if case in WORLDS:
        return [CORPUS / case / "train"], CORPUS / case / "test"
    if case in families.FAMILIES:
        train, test = families.write(scratch, case, *families.drawn(case)[1:])
    else:
        train, test = corpus_files(case)
    return [train, "--flat"], test


def quality(report: str, test: list[rmlearn.Trace]) -> list[int]:
    """The tasks, those solved, those proved, their total size, and the test errors."""
    document = json.loads(report)
    solved = {name: task for name, task in document["tasks"].items() if task["solved"]}
    judged = [trace for trace in test if trace.task in solved]
    # A task with no machine gets all of its test traces wrong.
    errors = len(test) - len(judged)
    if judged:
        errors += len(rmlearn.verify(rmlearn.from_json(json.dumps(document["library"])), judged).mismatches)
    proved = sum(task["proved"] for task in solved.values())
    machines = rmlearn.from_json(json.dumps(document["library"])).machines.values() if solved else ()
    size = sum(rule.size for machine in machines for rule in machine.fit.rules)
    return [len(document["tasks"]), len(solved), proved, size, errors]


def measured(case: str, repeats: int, scratch: Path) -> list[float]:
    arguments, test = inputs(case, scratch)
    runs, references = [], [reference_seconds()]
    for _ in range(repeats):
        runs.append(timed([*FIT, *arguments, "--json"], exit_codes=(0, 3)))
        references.append(reference_seconds())
    seconds = statistics.median(run.seconds for run in runs)
    return [*quality(runs[-1].output, rmlearn.read_traces(test)), seconds, seconds / statistics.median(references)]


def show(case: str, figures: list[float]) -> None:
    *counts, seconds, ratio = figures
    print(f"| {case} | {' | '.join(map(str, counts))} | {seconds:.1f} | {ratio:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[*WORLDS, *FLAT, *FAMILIES])
    parser.add_argument("--repeats", type=int, default=1, help="take the median time of this many runs")
    options = parser.parse_args()
    for case in options.cases:
        if "/" not in case and case not in (*WORLDS, *families.FAMILIES):
            parser.error(f"{case!r} is not a world, a WORLD/TASK or a family")
    print("| Case | Tasks | Solved | Proved | Size | Test errors | Seconds | Time ratio |\n|---" + "|--:" * 7 + "|")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.cases:
            rows.append(measured(case, options.repeats, Path(scratch)))
            show(case, rows[-1])
    show("all", [sum(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
