"""Whether `rmlearn fit` finds the stocks, prices and clocks of resources.py, with no options.

    python benchmarks/counters.py [TASK...] [--seeds N] [--agent NAME]
    python benchmarks/counters.py --folder FOLDER TASK...

Each task is drawn once per seed, and each column has its worst case. A folder has train/ and test/ of its own.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import resources
from learners import Result, with_rmlearn

import rmlearn


def drawn(name: str, seed: int, agent: str, scratch: Path) -> tuple[Path, Path]:
    paths = scratch / f"{name}.jsonl", scratch / "test.jsonl"
    for path, records in zip(paths, resources.drawn(name, seed, agent), strict=True):
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return paths


def row(name: str, results: list[Result]) -> str:
    states, accuracy = max(each.states for each in results), min(each.accuracy for each in results)
    seconds = ", ".join(f"{each.seconds:.1f}" for each in results)
    return f"| {name} | {states or '-'} | {accuracy:.1%} | {seconds} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(resources.RESOURCES), metavar="TASK")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--agent", choices=list(resources.AGENTS), default="skilled")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    print("| Task | States | Test accuracy | Seconds |\n|---|--:|--:|--:|")
    for name in options.names:
        results = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as scratch:
                if options.folder:
                    train, test = (next((options.folder / part).glob(f"{name}.*")) for part in ("train", "test"))
                else:
                    train, test = drawn(name, seed, options.agent, Path(scratch))
                results.append(with_rmlearn(train, rmlearn.read_traces(test), "--seed", seed))
        print(row(name, results), flush=True)


if __name__ == "__main__":
    main()
