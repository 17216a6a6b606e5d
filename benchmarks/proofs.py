"""Long proofs, with one worker beside two.

    python benchmarks/proofs.py [WORLD/TASK...] [--jobs N...]

Each run is `rmlearn fit --flat --minimize size` on a task of the corpus, as a whole process with no time limit.
The exit code is 1 if the number of workers changes a byte of the machine file.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from measure import FIT, corpus_files, timed

import rmlearn

TASKS = ["craft-random/book", "craft/map"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="WORLD/TASK")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2], metavar="N")
    options = parser.parse_args()
    columns = ["Size", "Lower bound", *(f"Seconds, `--jobs {jobs}`" for jobs in options.jobs), "First to last"]
    print(f"| Task | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for task in options.tasks:
        with tempfile.TemporaryDirectory() as folder:
            files = {jobs: Path(folder, f"{jobs}.json") for jobs in options.jobs}
            command = [*FIT, corpus_files(task)[0], "--flat", "--minimize", "size"]
            seconds = [timed([*command, "--jobs", jobs, "-o", file]).seconds for jobs, file in files.items()]
            [machine] = rmlearn.load(files[options.jobs[-1]]).machines.values()
            assert machine.fit is not None
            times = " | ".join(f"{each:.1f}" for each in seconds)
            ratio = seconds[0] / seconds[-1]
            print(f"| {task} | {machine.fit.value} | {machine.fit.lower_bound} | {times} | {ratio:.2f} |", flush=True)
            if len({file.read_bytes() for file in files.values()}) > 1:
                sys.exit("The machine files differ. That is a fault, unless the default time limit cut a run.")


if __name__ == "__main__":
    main()
