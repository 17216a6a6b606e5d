"""Whether `rmlearn fit` finds the true machine on tasks of many shapes, and from successes alone.

    python benchmarks/shapes.py [FAMILY...] [--seeds N] [--minimize size|description] [--peer] [--timeout SECONDS]
    python benchmarks/shapes.py --successes [CASE...]

Each family is drawn once per seed, with 1,000 training episodes, and each column has its worst case over the seeds.
A seed can change the task, so the states, true and learned, are those of the seed on which they differ the most.
For a hierarchy, they are those of the seed with the largest machine.
The families are those of families.py and more_families.py.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import families
import more_families
from learners import Result, with_peer, with_rmlearn
from measure import REAL, corpus_files

import rmlearn
from rmlearn.formats.trace_lines import to_line

FAMILIES = families.FAMILIES | more_families.FAMILIES
GOAL_TRACES = 60
SUCCESSES = ("craft/quill", "craft/book", "craft/milk-bucket-and-sugar", "real/doors-demos", "real/taxi")


def true_states(task: families.Task) -> int:
    """The states of the smallest equivalent machine, final ones included, as `fit` counts them."""
    finals = {to: to for row in task.moves.values() for to in row.values() if to not in task.moves}
    # States are split into blocks by where their labels lead, until no block splits any further.
    blocks, count = dict.fromkeys(task.moves, 0) | finals, 0
    while count < (count := len(set(blocks.values()))):
        numbers: dict[tuple, int] = {}
        blocks = finals | {
            state: numbers.setdefault((blocks[state], *(blocks[to] for to in row.values())), len(numbers))
            for state, row in task.moves.items()
        }
    return count


def worst(truths: list[int], results: list[Result]) -> tuple[int, str]:
    """The true states, and the cells for the learned states, the accuracy and the seconds."""
    seconds = max(result.seconds for result in results)
    pairs = list(zip(truths, results, strict=True))
    if failed := [(truth, result) for truth, result in pairs if not result.states]:
        truth, result = failed[0]
        return truth, f"{result.remark} ({len(failed)}/{len(results)}) | - | {seconds:.1f}"
    truth, furthest = max(pairs, key=lambda p: p[1].states if p[1].machines > 1 else abs(p[1].states / p[0] - 1))
    return truth, f"{furthest.shape} | {min(result.accuracy for result in results):.1%} | {seconds:.1f}"


def shapes(names: list[str], options: argparse.Namespace, scratch: Path) -> None:
    columns = ["True states", "Learned states", "Test accuracy", "Seconds"]
    columns += ["AALpy states", "AALpy accuracy", "AALpy seconds"] * options.peer
    print(f"| Family | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    objective = ["--minimize", options.minimize] if options.minimize else []
    for name in names:
        truths, ours, theirs = [], [], []
        for seed in range(options.seeds):
            task, *records = families.drawn(name, seed, families=FAMILIES)
            train, test_file = families.write(scratch, name, *records)
            test = rmlearn.read_traces(test_file)
            truths.append(true_states(task))
            ours.append(with_rmlearn(train, test, *objective))
            if options.peer:
                theirs.append(with_peer("AALpy", train, test, options.timeout))
        truth, cells = worst(truths, ours)
        beside = f" | {worst(truths, theirs)[1]}" if options.peer else ""
        print(f"| {name} | {truth} | {cells}{beside} |", flush=True)


def successes(cases: list[str], scratch: Path) -> None:
    print("| Task | Training traces | Of them goals | States | Test accuracy | Seconds |\n|---" + "|--:" * 5 + "|")
    for case in cases:
        world, _, name = case.partition("/")
        if world == "real":
            train, test = (REAL / part / f"{name}.jsonl.gz" for part in ("train", "test"))
        else:
            recorded, test = corpus_files(case)
            first = [trace for trace in rmlearn.read_traces(recorded) if trace.outcome == "goal"][:GOAL_TRACES]
            (train := scratch / f"{name}.jsonl").write_text("".join(f"{to_line(trace)}\n" for trace in first))
        outcomes = [trace.outcome for trace in rmlearn.read_traces(train)]
        _, cells = worst([1], [with_rmlearn(train, rmlearn.read_traces(test))])
        print(f"| {case} | {len(outcomes)} | {outcomes.count('goal')} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="families, or with --successes WORLD/TASK and real/NAME")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--minimize", choices=["size", "description"], help="passed on to `rmlearn fit`")
    parser.add_argument("--peer", action="store_true", help="put AALpy's state merging beside it")
    parser.add_argument("--timeout", type=float, default=25, help="for the peer")
    parser.add_argument(
        "--successes",
        action="store_true",
        help=f"learn with no options from the first {GOAL_TRACES} goal traces of corpus tasks, and from real/",
    )
    options = parser.parse_intermixed_args()
    if options.successes and (options.minimize or options.peer or options.seeds != 1):
        parser.error("--successes runs `rmlearn fit` once, alone and with no options")
    if not options.successes and (unknown := [name for name in options.names if name not in FAMILIES]):
        parser.error(f"there is no family {unknown[0]!r}. Choose from {', '.join(FAMILIES)}")
    with tempfile.TemporaryDirectory() as scratch:
        if options.successes:
            successes(options.names or list(SUCCESSES), Path(scratch))
        else:
            shapes(options.names or list(FAMILIES), options, Path(scratch))


if __name__ == "__main__":
    main()
