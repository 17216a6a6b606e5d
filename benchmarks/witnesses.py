"""`fit(ask=..., flat=True, minimize="states")`: whether the answers prove the fewest states, and what that costs.

    python benchmarks/witnesses.py [--episodes N] [--time-limit SECONDS] [TASK...]

A task is one of families.py, or else one of the craft corpus. The judge plays each question on the true task.
"""

import argparse
import time
import warnings
from pathlib import Path

import families

import rmlearn

CRAFT = Path(__file__).parent / "corpus" / "craft"
TASKS = "cake", "lock-12", "cue-10", "tangle-25", "count-30", "any-order-6", "sequence-80"


def of_a_family(name, episodes):
    task, records, _ = families.drawn(name, 0, episodes)
    traces = [rmlearn.Trace(record["trace"], record["outcome"], name) for record in records]
    return traces, lambda labels: rmlearn.Trace(*task.judged(labels), name)


def of_the_corpus(name):
    truth = rmlearn.load(CRAFT / "truth" / f"{name}.json")

    def play(labels):
        runner, steps = rmlearn.Runner(truth, name), []
        for label in labels:
            steps.append(label)
            if runner.step(label).done:
                break
        return rmlearn.Trace(steps, runner.outcome, name)

    return list(rmlearn.read_traces(CRAFT / "train" / f"{name}.jsonl.gz")), play


def row(name, episodes, time_limit):
    traces, play = of_a_family(name, episodes) if name in families.FAMILIES else of_the_corpus(name)
    answers, for_the_witness = [], 0

    def judge(question):
        nonlocal for_the_witness
        for_the_witness += "proof" in question.explanation
        answers.append(play(question.labels))
        return answers[-1]

    started = time.process_time()
    result = rmlearn.fit(traces, ask=judge, flat=True, minimize="states", jobs=1, time_limit=time_limit)
    fitted = time.process_time()
    check = rmlearn.verify(result.library, traces + answers).tasks[name].witness
    bound = check.witness.states if check and check.is_backed else "-"
    seconds = f"{fitted - started:.1f}", f"{time.process_time() - fitted:.2f}"
    return name, len(result.library.machines[name].states), bound, len(answers), for_the_witness, *seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=TASKS)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--time-limit", type=float)
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", rmlearn.InputWarning)
    print("| Task | States | Bound | Questions | For the witness | CPU seconds | To verify |\n|---|" + "--:|" * 6)
    for name in options.names:
        print("| " + " | ".join(map(str, row(name, options.episodes, options.time_limit))) + " |", flush=True)


if __name__ == "__main__":
    main()
