"""`rmlearn fit --flat --minimize size` beside AALpy's state merging and dfa-identify: time, states and test accuracy.

    pip install ".[benchmarks]"
    python benchmarks/flat.py [WORLD/TASK...] [--timeout SECONDS] [--plot FILE]

With --draws N it instead runs rmlearn alone, on N fresh splits of each task's episodes, each with its own seed.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path

import peer
from learners import Result, with_peer, with_rmlearn
from measure import corpus_files

import rmlearn

TASKS = (
    *("craft/quill", "craft/book", "water/rg-and-bc", "craft/milk-bucket-and-sugar", "craft/map"),
    *("water/rgb-and-cmy", "craft/cake", "craft-lava/cake", "craft/book-and-quill", "craft/ten-papers"),
)
FLAT = "--flat", "--minimize", "size"
"""Like the peers, it then looks for a small automaton, and makes no use of what the agent does next."""


def compare(tasks: list[str], timeout: float) -> dict[str, list[Result]]:
    print(f"| Task | rmlearn | {' | '.join(peer.NAMES)} |\n|---|---|---|---|")
    results = {}
    for task in tasks:
        train, test_file = corpus_files(task)
        test = rmlearn.read_traces(test_file)
        results[task] = [
            with_rmlearn(train, test, *FLAT),
            *(with_peer(name, train, test, timeout) for name in peer.NAMES),
        ]
        print(f"| {task} | {' | '.join(map(str, results[task]))} |", flush=True)
    return results


def redraw(tasks: list[str], draws: int, train: Path) -> None:
    print(
        "| Task | Proved | Most states | Lowest test accuracy | Median seconds | Most seconds |\n|---"
        + "|--:" * 5
        + "|"
    )
    for task in tasks:
        episodes, results = rmlearn.read_traces(*corpus_files(task)), []
        for seed in range(1, draws + 1):
            random.Random(seed).shuffle(episodes)
            half = len(episodes) // 2
            records = (
                {"task": t.task, "outcome": t.outcome, "trace": list(map(sorted, t.labels))} for t in episodes[:half]
            )
            train.write_text("".join(json.dumps(record) + "\n" for record in records))
            results.append(with_rmlearn(train, episodes[half:], *FLAT, "--seed", seed))
        seconds, states, accuracies, remarks, _ = zip(*results, strict=True)
        quality = f"{remarks.count('proved')}/{draws} | {max(states)} | {min(accuracies):.1%}"
        print(f"| {task} | {quality} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |", flush=True)


def plot(results: dict[str, list[Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    times, accuracies = figure.subplots(1, 2, sharey=True)
    for column, name in enumerate(("rmlearn", *peer.NAMES)):
        rows = {n + 0.27 * (column - 1): row[column] for n, row in enumerate(results.values())}
        done = {y: result for y, result in rows.items() if result.states}
        times.barh(list(done), [result.seconds for result in done.values()], 0.25, label=name, color=f"C{column}")
        accuracies.barh(list(done), [100 * result.accuracy for result in done.values()], 0.25, color=f"C{column}")
        for y in rows.keys() - done.keys():
            times.text(0.2, y, rows[y].remark, va="center", fontsize=6, color=f"C{column}")
    times.set(xlabel="seconds", yticks=range(len(results)), yticklabels=list(results), ylim=(len(results) - 0.5, -0.5))
    accuracies.set(xlabel="test accuracy, %", xlim=(0, 100))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--timeout", type=float, default=25, help="for each peer")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--draws", type=int)
    options = parser.parse_args()
    if options.draws:
        with tempfile.TemporaryDirectory() as folder:
            redraw(options.tasks, options.draws, Path(folder) / "train.jsonl")
        return
    results = compare(options.tasks, options.timeout)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
