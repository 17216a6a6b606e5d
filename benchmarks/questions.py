"""How many of `suggest`'s questions it takes to learn the true machines of the corpus.

    python benchmarks/questions.py [WORLD | WORLD/TASK]...

A world of the corpus is learned as one hierarchy, and WORLD/TASK is learned flat. Each round asks about every task,
answers from the truth, and fits again if an answer was not as predicted. The truth is used for nothing else but to
judge, so the loop goes on until nothing is left to ask or the limit is reached.
"""

from __future__ import annotations

import argparse
import random
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

from measure import CORPUS

import rmlearn
from rmlearn import InputWarning, Library, Question, Runner, Trace, compare, suggest


@dataclass
class Tally:
    asked: int = 0
    steps: int = 0
    surprises: int = 0
    right_since: int | None = None
    """The number of questions after which the machine was equivalent to the truth, and stayed so."""
    is_settled: bool = False


def answer(truth: Library, question: Question) -> Trace:
    runner, length = Runner(truth, question.task), 0
    for label in question.labels:
        length += 1
        if runner.step(label).done:
            break
    return Trace(question.labels[:length], runner.outcome, question.task)


def starting_traces(name: str, options: argparse.Namespace) -> dict[str, list[Trace]]:
    world, _, flat_task = name.partition("/")
    traces: dict[str, list[Trace]] = {}
    for part in ["train", "test"] if options.with_test else ["train"]:
        for trace in rmlearn.read_traces(CORPUS / world / part):
            if trace.task is not None and flat_task in ("", trace.task):
                traces.setdefault(trace.task, []).append(trace)
    if options.traces:
        return {task: random.Random(options.seed).sample(own, options.traces) for task, own in traces.items()}
    return traces


def question(name: str, options: argparse.Namespace) -> tuple[Library, dict[str, Tally], float]:
    """The last machines, what each task took, and the CPU seconds of a mean call to `suggest`."""
    traces = starting_traces(name, options)
    truths = {task: rmlearn.load(CORPUS / name.partition("/")[0] / "truth" / f"{task}.json") for task in traces}
    labels = {task: {label for trace in own for label in trace.labels} for task, own in traces.items()}
    if options.pool_labels:
        labels = dict.fromkeys(labels, set().union(*labels.values()))
    tallies = {task: Tally() for task in traces}
    library, is_stale, seconds = None, True, []
    while True:
        if library is None or is_stale:
            everything = [trace for own in traces.values() for trace in own]
            start = None if options.afresh else library
            result = rmlearn.fit(everything, flat="/" in name, start=start, seed=options.seed, jobs=1, diagnose=False)
            if not result.solved:
                raise SystemExit(f"{name}: fit found no machine after {sum(t.asked for t in tallies.values())} answers")
            library, is_stale = result.library, False
            for task, tally in tallies.items():
                tally.is_settled = False
                if not compare(library, truths[task], task=task, labels=labels[task]).equivalent:
                    tally.right_since = None
                elif tally.right_since is None:
                    tally.right_since = tally.asked
        open_tasks = [task for task, tally in tallies.items() if not tally.is_settled and tally.asked < options.limit]
        if not open_tasks:
            return library, tallies, sum(seconds) / max(len(seconds), 1)
        for task in open_tasks:
            tally, started = tallies[task], time.process_time()
            count = min(options.count, options.limit - tally.asked)
            questions = suggest(
                library, traces[task], count=count, seed=options.seed, labels=labels[task], solver=not options.no_solver
            )
            seconds.append(time.process_time() - started)
            tally.is_settled = not questions
            for asked in questions:
                traces[task].append(trace := answer(truths[task], asked))
                is_surprise = (trace.labels, trace.outcome) != (asked.labels, asked.prediction)
                tally.asked += 1
                tally.steps += len(asked.labels)
                tally.surprises += is_surprise
                is_stale |= is_surprise or options.afresh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["craft", "water", "office", "craft/book"])
    parser.add_argument("--limit", type=int, default=200, help="questions a task")
    parser.add_argument("--count", type=int, default=10, help="questions a task and round")
    parser.add_argument("--traces", type=int, help="start from only this many traces a task")
    parser.add_argument("--with-test", action="store_true", help="start from the traces in test/ too")
    parser.add_argument("--pool-labels", action="store_true", help="ask and judge over the labels of all the tasks")
    parser.add_argument("--afresh", action="store_true", help="fit after every round, and not from the last machines")
    parser.add_argument("--no-solver", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="where to write the last machines")
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    print("| World | Task | Until equivalent | Until nothing is left | Not as predicted | Mean steps |")
    print("|---|---|--:|--:|--:|--:|")
    notes = []
    for name in options.names:
        library, tallies, seconds = question(name, options)
        for task, tally in tallies.items():
            right = "never" if tally.right_since is None else tally.right_since
            settled = tally.asked if tally.is_settled else f"over {tally.asked}"
            mean = tally.steps / max(tally.asked, 1)
            print(f"| {name} | {task} | {right} | {settled} | {tally.surprises} | {mean:.0f} |", flush=True)
        notes.append(f"{name}: {seconds:.2f} CPU seconds a call")
        if options.save:
            rmlearn.save(library, options.save / f"{name.replace('/', '-')}.json")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
