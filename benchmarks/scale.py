"""How time and memory grow with the number of traces, and with irrelevant propositions.

python benchmarks/scale.py

The task has five states: a and b in any order, then c. Each case is timed beside the first of its table.
"""

from __future__ import annotations

import json
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import FIT, timed

import rmlearn

Draw = Callable[[random.Random], list[str]]


def one_event(propositions: int) -> Draw:
    """Half of the steps are empty, and the others have one proposition."""
    others = [f"x{number}" for number in range(propositions - 3)]

    def draw(rng: random.Random) -> list[str]:
        chance = rng.random()
        return [rng.choice("abc")] if chance < 0.08 else [rng.choice(others)] if chance < 0.5 else []

    return draw


def independent(propositions: int) -> Draw:
    """Each proposition holds by itself, so with many of them nearly every label is new."""
    others = [f"x{number}" for number in range(propositions - 3)]
    return lambda rng: [rng.choice("abc")] * (rng.random() < 0.3) + [name for name in others if rng.random() < 0.1]


def write(path: Path, draw: Draw, traces: int, horizon: int) -> int:
    rng, steps = random.Random(0), 0
    with path.open("w") as file:
        for _ in range(traces):
            trace: list[list[str]] = []
            missing, outcome, length = {"a", "b"}, "incomplete", rng.randint(1, horizon)
            while len(trace) < length and outcome != "goal":
                trace.append(label := draw(rng))
                outcome = "goal" if not missing and "c" in label else outcome
                missing.difference_update(label)
            steps += len(trace)
            print(json.dumps({"outcome": outcome, "trace": trace}), file=file)
    return steps


def table(cases: list[tuple[Draw, int, int, int]], path: Path) -> None:
    print("| Traces | Steps | Propositions | Size | Lower bound | MiB | Seconds | Ratio |\n" + "|--:" * 8 + "|")
    first = None
    for draw, propositions, traces, horizon in cases:
        steps = write(path, draw, traces, horizon)
        run = timed([*FIT, path, "--json"])
        (task,) = (report := json.loads(run.output))["tasks"].values()
        machines = rmlearn.from_json(json.dumps(report["library"])).machines.values()
        size = sum(rule.size for machine in machines for rule in machine.fit.rules)
        first = first or run.seconds
        figures = f"{size} | {task['lower_bound']} | {run.mebibytes:.0f} | {run.seconds:.1f}"
        print(f"| {traces:,} | {steps:,} | {propositions} | {figures} | {run.seconds / first:.1f} |", flush=True)
    print()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "task.jsonl"
        table([(one_event(10), 10, traces, 215) for traces in (3_000, 30_000, 300_000)], path)
        table([(one_event(count), count, 1_000, 215) for count in (10, 100)], path)
        table([(independent(count), count, 1_000, 60) for count in (10, 100)], path)


if __name__ == "__main__":
    main()
