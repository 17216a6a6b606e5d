"""Test accuracy and time of `rmlearn fit --noise` when some training outcomes are wrong.

    python benchmarks/noise.py [WORLD...] [--shares 0 0.05] [--draws N]

In each task that share of the outcomes is changed, each to one of the other two at random. `fit` is told that up to
twice as many may be wrong, and at least 10%. The test traces are clean. Each time is divided by that of a plain `fit`
on the clean traces, run just before it.
"""

from __future__ import annotations

import argparse
import random
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from measure import CORPUS, FIT, timed

import rmlearn
from rmlearn.formats.trace_lines import to_line


def write_noisy(train: Path, folder: Path, share: float, rng: random.Random) -> None:
    for file in sorted(train.iterdir()):
        traces = rmlearn.read_traces(file)
        for index in rng.sample(range(len(traces)), round(share * len(traces))):
            others = [outcome for outcome in rmlearn.Outcome if outcome is not traces[index].outcome]
            traces[index] = replace(traces[index], outcome=rng.choice(others), rewards=None)
        (folder / file.name.removesuffix(".gz")).write_text("".join(f"{to_line(trace)}\n" for trace in traces))


def row(world: Path, share: float, draws: int) -> str:
    test = rmlearn.read_traces(world / "test")
    accuracies, ratios, set_aside = [], [], []
    for draw in range(draws):
        with tempfile.TemporaryDirectory() as name:
            (noisy := Path(name) / "train").mkdir()
            write_noisy(world / "train", noisy, share, random.Random(draw))
            output = ["-o", Path(name) / "machines.json", "--seed", draw]
            clean = timed([*FIT, world / "train", *output]).seconds
            ratios.append(timed([*FIT, noisy, "--noise", max(2 * share, 0.1), *output], (0, 3)).seconds / clean)
            library = rmlearn.load(output[1])
        tallies = rmlearn.verify(library, test, tasks=library.tasks).tasks.values()
        accuracies += [tally.fitting.total() / tally.traces.total() for tally in tallies]
        accuracies += [0.0] * (len({trace.task for trace in test}) - len(tallies))
        set_aside += [library.machines[task].fit.set_aside for task in library.tasks]
    cells = [
        f"{sum(accuracy >= 0.99 for accuracy in accuracies)}/{len(accuracies)}",
        f"{min(accuracies):.2%}",
        f"{statistics.mean(accuracies):.2%}",
        f"{statistics.mean(set_aside):.1f}",
        f"{statistics.median(ratios):.1f}",
        f"{max(ratios):.1f}",
    ]
    return f"| {world.name} | {share:.0%} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=["craft", "craft-lava"])
    parser.add_argument("--shares", type=float, nargs="+", default=[0, 0.01, 0.05, 0.1, 0.2])
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    print("| World | Wrong | Tasks at 99% | Lowest accuracy | Mean | Set aside per task | Time ratio | Highest |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in options.worlds:
        for share in options.shares:
            print(row(CORPUS / name, share, options.draws), flush=True)


if __name__ == "__main__":
    main()
