"""How often fitting a sample of a machine gives that machine back.

    python benchmarks/round_trip.py [WORLD...] [--seed N] [--flat]

Each true machine of the corpus is sampled, fitted and compared twice: over all labels, and over those of the world's
training traces. Its callees are sampled too, unless --flat.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from measure import CORPUS

import rmlearn


def comes_back(path: Path, labels: set[rmlearn.Label] | None, seed: int, flat: bool) -> bool:
    truth = rmlearn.load(path)
    traces = rmlearn.sample(truth, seed=seed, labels=labels, with_callees=not flat)
    learned = rmlearn.fit(traces, jobs=1).library
    return truth.root in learned.machines and rmlearn.compare(truth, learned, task=truth.root, labels=labels).equivalent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--flat", action="store_true")
    options = parser.parse_args()
    for world in options.worlds or sorted(path.parent.name for path in CORPUS.glob("*/truth")):
        truths = sorted((CORPUS / world / "truth").glob("*.json"))
        seen = {label for trace in rmlearn.read_traces(CORPUS / world / "train") for label in trace.labels}
        for scope, labels in (("all labels", None), ("seen labels", seen)):
            missed = [path.stem for path in truths if not comes_back(path, labels, options.seed, options.flat)]
            print(f"{world}, {scope}: {len(truths) - len(missed)} of {len(truths)}", *missed, flush=True)


if __name__ == "__main__":
    main()
