"""`rmlearn train` from no traces: its time, its counterexamples, and whether it ends with the true machines."""

from __future__ import annotations

import argparse
import csv
import json
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from measure import CORPUS, timed

import rmlearn
from rmlearn.rl.craft_world import RECIPES

WORLDS = ("craft", "craft-lava")


def cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(world: str, seed: int, output: Path) -> dict[str, float]:
    before = cpu_of_children()
    run = timed([sys.executable, "-m", "rmlearn", "train", world, "--seed", seed, "-o", output, "--json"])
    cpu, report = cpu_of_children() - before, json.loads(run.output)
    library = rmlearn.load(output)
    truths = {task: rmlearn.load(CORPUS / world / "truth" / f"{task}.json") for task in report["tasks"]}
    seen = {label for trace in rmlearn.read_traces(report["traces"]) for label in trace.labels}
    comparisons = [rmlearn.compare(library, truth, task=task, labels=seen) for task, truth in truths.items()]
    return {
        "True machines, of 13": sum(comparison.equivalent for comparison in comparisons),
        "Seconds": run.seconds,
        "CPU seconds": cpu,
        "% of the time in `fit`": 100 * report["seconds"]["fit"] / run.seconds,
        "% of the time in `suggest`": 100 * report["seconds"]["suggest"] / run.seconds,
        "Fits": report["fits"],
        "Counterexamples": sum(task["counterexamples"] for task in report["tasks"].values()),
        "Episodes": report["episodes"],
        "Thousands of steps": report["steps"] / 1000,
    }


def plot(curves: list[Path], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, grid = plt.subplots(len(RECIPES), figsize=(9, 6.5), sharex=True, sharey=True, layout="constrained")
    panels = dict(zip(RECIPES, grid, strict=True))
    for seed, file in enumerate(curves):
        rows = list(csv.DictReader(file.read_text().splitlines()))
        for task, panel in panels.items():
            own = [row for row in rows if row["task"] == task]
            steps = [int(row["steps"]) / 1000 for row in own]
            panel.plot(steps, [float(row["average_return"]) for row in own], color=f"C{seed}", linewidth=1)
            refuted = [step for step, row in zip(steps, own, strict=True) if row["counterexample"] == "1"]
            panel.plot(refuted, [0] * len(refuted), "x", color=f"C{seed}", markersize=5)
    for task, panel in panels.items():
        panel.set(yticks=[], ylim=(-0.2, 1.15))
        panel.set_ylabel(task, rotation=0, ha="right", va="center")
    grid[0].set_title("Average return, from 0 to 1. One colour per seed. Crosses are counterexamples.")
    grid[-1].set_xlabel("thousands of steps, all tasks together")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Leave the files of each run here.")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="The learning curves of craft.")
    options = parser.parse_args()

    def cell(values: list[float]) -> str:
        spread = f" ({min(values):,.0f} to {max(values):,.0f})" if min(values) < max(values) else ""
        return f"{statistics.median(values):,.0f}{spread}"

    with tempfile.TemporaryDirectory() as scratch:
        folder, seeds = options.keep or Path(scratch), range(options.seeds)
        results = [[measure(world, seed, folder / f"{world}-{seed}.json") for seed in seeds] for world in WORLDS]
        print(f"| | {' | '.join(WORLDS)} |\n|---|{'---|' * len(WORLDS)}")
        for figure in results[0][0]:
            print(f"| {figure} | {' | '.join(cell([run[figure] for run in runs]) for runs in results)} |")
        if options.plot:
            plot([folder / f"craft-{seed}.curves.csv" for seed in seeds], options.plot)


if __name__ == "__main__":
    main()
