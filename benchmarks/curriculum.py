"""Whole-process time and test accuracy of `rmlearn fit` on each world of a corpus.

    python benchmarks/curriculum.py CORPUS [WORLD...] [--repeats N]

A world is a folder with train/ and test/ in it. Beside each time stands its ratio to a process that only parses the
same files with the standard library, timed in turn with it, which varies less from one computer to the next.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measure import FIT, timed

import rmlearn

PARSE_ONLY = """
import gzip, json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*.jsonl*"):
    for line in (gzip.open if path.suffix == ".gz" else open)(path, "rt"):
        json.loads(line)
"""


def row(world: Path, repeats: int, output: Path) -> str:
    fits, parses = [], []
    for _ in range(repeats):
        fits.append(timed([*FIT, world / "train", "-o", output]).seconds)
        parses.append(timed([sys.executable, "-c", PARSE_ONLY, world / "train"]).seconds)
    library = rmlearn.load(output)
    tallies = rmlearn.verify(library, rmlearn.read_traces(world / "test")).tasks.values()
    worst = min(tally.fitting.total() / tally.traces.total() for tally in tallies)
    proved = sum(machine.fit is not None and machine.fit.proved for machine in library.machines.values())
    seconds = statistics.median(fits)
    ratio = seconds / statistics.median(parses)
    return f"| {world.name} | {proved}/{len(tallies)} | {worst:.2%} | {seconds:.1f} | {ratio:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("worlds", nargs="*")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    names = options.worlds or sorted(path.parent.name for path in options.corpus.glob("*/train"))
    print("| World | Tasks proved | Lowest test accuracy | Seconds | Ratio to parsing |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            print(row(options.corpus / name, options.repeats, Path(folder) / "machines.json"), flush=True)


if __name__ == "__main__":
    main()
