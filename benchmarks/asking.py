"""`fit(ask=...)` from 50 recorded episodes: whether it ends with the true machine, and the steps that it asks.

    python benchmarks/asking.py [--agent NAME]... [--seeds N] [--peer] [TASK...]

The judge plays each question on the true task, and stops where the episode ends. `--peer` puts AALpy's best active
learner beside it, with the same judge and episodes: see active_peer.py.
"""

import argparse
import time
import warnings
from statistics import fmean
from typing import NamedTuple

import families
import more_families
import recorders

import rmlearn

FAMILIES = families.FAMILIES | more_families.FAMILIES
AGENTS = recorders.AGENTS | recorders.MORE_AGENTS


class Run(NamedTuple):
    is_right: bool
    """On the task's labels."""
    is_right_where_seen: bool
    """On those that the recorded episodes hold. No learner can ask about the others."""
    is_settled: bool
    steps_until_right: int
    """Up to the last question that was a surprise, or helped to locate one. The rest only confirm the machine."""
    steps: int
    seconds: float
    """Of CPU, without the worker process."""


def agrees(task, library, labels):
    runner, pairs = rmlearn.Runner(library), [(task.start, 0)]
    seen = set(pairs)
    for state, ours in pairs:
        for label in labels:
            after, step = task.moves[state][label], runner.transition(ours, label)
            if step.outcome != (after if after in (families.GOAL, families.DEAD) else "incomplete"):
                return False
            if not step.done and (after, step.state) not in seen:
                seen.add((after, step.state))
                pairs.append((after, step.state))
    return True


def asked(task, records, time_limit):
    traces = [rmlearn.Trace(record["trace"], record["outcome"], record["task"]) for record in records]
    steps, steps_until_right = 0, 0

    def judge(question):
        nonlocal steps, steps_until_right
        answer = rmlearn.Trace(*task.judged(question.labels))
        steps += len(answer.labels) * ("proof" not in question.explanation)  # witnesses.py counts those.
        if (answer.labels, answer.outcome) != (
            question.labels,
            question.prediction,
        ) or "locate" in question.explanation:
            steps_until_right = steps
        return answer

    started = time.process_time()
    result = rmlearn.fit(traces, ask=judge, jobs=1, time_limit=time_limit)
    seconds, seen = time.process_time() - started, {label for trace in traces for label in trace.labels}
    right = [result.solved and agrees(task, result.library, each) for each in ([families.EMPTY, *task.labels], seen)]
    is_settled = result.solved and result.library.machines[records[0]["task"]].fit.verdict == "settled"
    return Run(*right, is_settled, steps_until_right, steps, seconds)


def peers(recordings):
    """The mean steps of whichever learner needs fewest, with a free perfect oracle and with one that tests."""
    import active_peer

    for oracle in (active_peer.PerfectOracle, active_peer.TestingOracle):
        means = {
            learner: fmean(active_peer.steps_asked(learner, oracle, *recording) for recording in recordings)
            for learner in active_peer.LEARNERS
        }
        best = min(means, key=means.get)
        yield f"{means[best]:,.0f} ({best})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(recorders.TASKS))
    parser.add_argument("--agent", action="append", choices=list(AGENTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--peer", action="store_true", help="put AALpy's L*, KV and L# beside it")
    parser.add_argument("--verbose", action="store_true", help="print each run")
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", rmlearn.InputWarning)
    columns = ["Task", "Runs", "True machines", "On the labels seen", "Settled", "Steps until right", "Steps in all"]
    columns += ["Most CPU seconds"]
    columns += ["AALpy, free oracle", "AALpy, testing"] * options.peer
    print("| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1))
    for name in options.names:
        recordings, runs = [], []
        for agent in options.agent or recorders.AGENTS:
            for seed in range(options.seeds):
                task, records, _ = recorders.recorded(name, AGENTS[agent], seed, options.episodes, FAMILIES)
                recordings.append((task, records, seed))
                runs.append(asked(task, records, options.time_limit))
                if options.verbose or not runs[-1].is_right:
                    print(f"{name}, {agent}, seed {seed}: {runs[-1]}", flush=True)
        *counts, until_right, steps, seconds = zip(*runs, strict=True)
        cells = [
            name,
            len(runs),
            *map(sum, counts),
            *(f"{fmean(each):,.0f}" for each in (until_right, steps)),
            f"{max(seconds):.1f}",
        ]
        print("| " + " | ".join(map(str, [*cells, *(peers(recordings) if options.peer else ())])) + " |", flush=True)


if __name__ == "__main__":
    main()
