"""How often `rmlearn fit` finds the true machine from the logs of different agents, and how honest its verdict is.

    python benchmarks/true_machines.py [TASK...] [--agent NAME]... [--seeds N] [--first-seed N] [--minimize size]

Each task is recorded by each agent of recorders.py for 500 episodes, and learned by a whole process. A machine is right
if it judges 99% of the test episodes, and its plans work if all of its shortest ways to the goal do the true task.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import families
import recorders
from measure import FIT, timed
from shapes import FAMILIES

import rmlearn

AGENTS = recorders.AGENTS | recorders.MORE_AGENTS


class Result(NamedTuple):
    seconds: float
    accuracy: float = 0
    plans_work: bool = False
    is_settled: bool = False

    @property
    def is_right(self) -> bool:
        return self.accuracy >= 0.99


def learned(name: str, agent: str, seed: int, options: list[str], scratch: Path) -> Result:
    task, *records = recorders.recorded(name, AGENTS[agent], seed, table=FAMILIES)
    train, test_file = families.write(scratch, name, *records)
    run = timed([*FIT, train, "--json", *options], exit_codes=(0, 3))
    if not (document := json.loads(run.output))["solved"]:
        return Result(run.seconds)
    library, test = rmlearn.from_json(json.dumps(document["library"])), rmlearn.read_traces(test_file)
    accuracy = 1 - len(rmlearn.verify(library, test).mismatches) / len(test)
    is_settled = document["tasks"][name]["verdict"] == "settled"
    return Result(run.seconds, accuracy, recorders.plans_that_work(task, library) == 1, is_settled)


def show(name: str, results: list[Result]) -> None:
    right, plans, settled = (sum(getattr(r, key) for r in results) for key in ("is_right", "plans_work", "is_settled"))
    misled, seconds = sum(r.is_settled and not r.is_right for r in results), [r.seconds for r in results]
    times = f"{statistics.median(seconds):.1f} | {max(seconds):.1f}"
    print(f"| {name} | {len(results)} | {right} | {plans} | {settled} | {misled} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=recorders.TASKS)
    parser.add_argument("--agent", action="append", choices=list(AGENTS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--minimize", choices=["size", "description"], help="passed on to `rmlearn fit`")
    options = parser.parse_intermixed_args()
    agents, seeds = (
        options.agent or list(recorders.AGENTS),
        range(options.first_seed, options.first_seed + options.seeds),
    )
    objective = ["--minimize", options.minimize] if options.minimize else []
    print("| | Runs | Right | Plans work | Settled | Of them wrong | Median seconds | Most |\n|---" + "|--:" * 7 + "|")
    results: dict[tuple[int, str, str], Result] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            runs = [(seed, agent, name) for agent in agents for name in options.names]
            results |= {run: learned(run[2], run[1], seed, objective, Path(scratch)) for run in runs}
            show(f"Seed {seed}", [results[run] for run in runs])
    for agent in agents:
        show(agent, [result for run, result in results.items() if run[1] == agent])
    print()
    for (seed, agent, name), result in results.items():
        if not (result.is_right and result.plans_work):
            print(f"Seed {seed}, {name} by {agent}: {result.accuracy:.1%}" + ", a plan fails" * (not result.plans_work))


if __name__ == "__main__":
    main()
