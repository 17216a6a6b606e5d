"""`fit --chance` on families whose last step may fail, and on logs with outcomes beside two other predictors.

    python benchmarks/chance.py families [NAME...] [--agent NAME] [--chance 0.6] [--failure stay] [--seeds 3]
    python benchmarks/chance.py log FILE [--group KEY] [--relational] [--seeds 3]
    python benchmarks/chance.py log EVENTS.csv --goal ACTIVITY --cut PATTERN [--seeds 3]

A family is right if the machine has the true number of states, judges 99% of the test episodes when every draw
succeeds, and has every chance of the goal within 0.08. By default those of up to 25 states are run.

A log is a file of traces that each end in a goal or a dead end. With --goal it is instead a table whose first two
columns are a case and an activity, in the order of time. A case that has that activity is a goal. It is cut before the
first activity that matches --cut, and closed with `end`. The log is split into five folds, which keep together the runs
that share the unread key --group. Each predictor gives each held-out run a chance of the goal.
"""

from __future__ import annotations

import argparse
import copy
import csv
import random
import statistics
import tempfile
import warnings
from collections import Counter
from fnmatch import fnmatchcase
from itertools import islice, takewhile
from pathlib import Path

import families
import more_families
import recorders
from families import DEAD, GOAL
from measure import FIT, timed
from shapes import true_states

import rmlearn
from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.likelihood import mixed
from rmlearn.model import running
from rmlearn.model.chances import chances as chances_at
from rmlearn.model.chances import with_draws_settled

FAMILIES = families.FAMILIES | more_families.FAMILIES
AGENTS = recorders.AGENTS | recorders.MORE_AGENTS
MOST_STATES, TOLERANCE, FOLDS = 25, 0.08, 5


class ChancyRow(dict):
    """A state's moves, of which those to the goal may lead to `instead`."""

    def __init__(self, moves, instead, chance, rng):
        super().__init__(moves)
        self.instead, self.chance, self.rng = instead, chance, rng

    def __getitem__(self, label):
        target = super().__getitem__(label)
        return self.instead if target == GOAL and self.rng.random() > self.chance else target


def family_row(name: str, seed: int, options: argparse.Namespace) -> tuple[bool, str]:
    truth, _, test = families.drawn(name, seed, 0, FAMILIES)
    task, rng = copy.copy(truth), random.Random(seed)
    after = {state: {"stay": state, "restart": task.start, "die": DEAD}[options.failure] for state in task.moves}
    task.moves = {state: ChancyRow(row, after[state], options.chance, rng) for state, row in truth.moves.items()}
    task.step = lambda state, label: task.moves[state][label]
    episodes = islice(AGENTS[options.agent](task, rng), options.episodes)
    train = [{"outcome": outcome, "trace": list(map(sorted, labels))} for labels, outcome in episodes]
    with tempfile.TemporaryDirectory() as folder:
        (train_file, test_file), output = families.write(Path(folder), name, train, test), Path(folder) / "machine.json"
        run = timed([*FIT, train_file, "--chance", "--seed", seed, "-o", output], (0, 3))
        if not output.exists():
            return False, f"none | | | {run.seconds:.1f} | {run.cpu_seconds:.1f}"
        library = rmlearn.load(output)
        tally = rmlearn.verify(with_draws_settled(library), rmlearn.read_traces(test_file)).tasks[name]
    machine, accuracy = library.machines[name], tally.fitting.total() / tally.traces.total()
    states = len({*machine.states} - {machine.accepting, machine.rejecting})
    chances = {edge.chance or 1 for edge in with_goals(machine)}
    is_close = all(abs(each - options.chance) <= TOLERANCE for each in chances)
    fewest = true_states(truth) - len({to for row in truth.moves.values() for to in row.values()} & {GOAL, DEAD})
    cells = f"{states} of {fewest} | {accuracy:.1%} | {', '.join(map(str, sorted(chances)))}"
    is_right = states == fewest and accuracy >= 0.99 and is_close
    return is_right, f"{cells} | {run.seconds:.1f} | {run.cpu_seconds:.1f}"


def with_goals(machine: rmlearn.Machine) -> list[rmlearn.Edge]:
    return [edge for edge in machine.edges if edge.target == machine.accepting]


def run_families(options: argparse.Namespace) -> None:
    tasks = ((name, family(random.Random(f"{name} 0"), *sizes)) for name, (family, *sizes) in families.FAMILIES.items())
    names, right = options.names or [name for name, task in tasks if len(task.moves) <= MOST_STATES], []
    print("| Family | Seed | Right | States | Test accuracy | Chances | Seconds | CPU seconds |")
    print("|---|--:|---|--:|--:|---|--:|--:|")
    for name in names:
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            is_right, cells = family_row(name, seed, options)
            right.append(is_right)
            print(f"| {name} | {seed} | {'yes' if is_right else 'no'} | {cells} |", flush=True)
    print(f"\n{sum(right)} of {len(right)} are right.")


def cases(file: Path, goal: str, cut: str) -> list[rmlearn.Trace]:
    activities: dict[str, list[str]] = {}
    lines = file.read_text(encoding="utf-8-sig").splitlines()
    for case, activity, *_ in islice(csv.reader(lines, csv.Sniffer().sniff(lines[0], ",;\t")), 1, None):
        activities.setdefault(case, []).append(activity)
    return [
        rmlearn.Trace([*takewhile(lambda each: not fnmatchcase(each, cut), own), "end"], GOAL if goal in own else DEAD)
        for own in activities.values()
    ]


def by_a_machine(train: list[rmlearn.Trace], test: list[rmlearn.Trace], seed: int) -> tuple[list[float], int]:
    """With its number of states that are not final. As in `verify`, one run in a hundred follows the shares."""
    share = statistics.fmean(trace.outcome == GOAL for trace in train)
    library, chances = rmlearn.fit(train, chance=True, seed=seed, diagnose=False).library, []
    for task, trace in with_tasks(library, test):
        stack = running.start(library, task)
        for label in trace.labels[:-1]:
            stack = running.step(library, stack, label).stack
        own = chances_at(library, stack, trace.labels[-1])
        ends = own.get(GOAL, 0) + own.get(DEAD, 0)
        chances.append(mixed(own.get(GOAL, 0) / ends if ends else share, share))
    return chances, len(library.machines[task].states) - 2


def by_counts(train: list[rmlearn.Trace], test: list[rmlearn.Trace]) -> list[float]:
    """Its penalty is chosen by cross-validation within the training runs."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    counts = [[Counter(name for label in trace.labels for name in label) for trace in part] for part in (train, test)]
    regression = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    model = make_pipeline(DictVectorizer(sparse=False), StandardScaler(), regression)
    return list(model.fit(counts[0], [trace.outcome == GOAL for trace in train]).predict_proba(counts[1])[:, 1])


def run_log(options: argparse.Namespace) -> None:
    from sklearn.metrics import log_loss, roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold

    warnings.simplefilter("ignore")
    plain = cases(options.file, options.goal, options.cut) if options.goal else rmlearn.read_traces(options.file)
    traces = rmlearn.read_traces(options.file, relational=True) if options.relational else plain
    goals = [trace.outcome == GOAL for trace in traces]
    groups = [dict(trace.ignored_fields)[options.group] if options.group else n for n, trace in enumerate(traces)]
    scores: dict[str, list[tuple[float, float]]] = {}
    states = []
    for seed in range(options.seeds):
        for kept, held in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(goals, goals, groups):
            own, size = by_a_machine([traces[n] for n in kept], [traces[n] for n in held], seed)
            predictions = {
                "Majority class": [statistics.fmean(goals[n] for n in kept)] * len(held),
                "Logistic regression": by_counts([plain[n] for n in kept], [plain[n] for n in held]),
                "Machine": own,
            }
            states.append(size)
            for name, chances in predictions.items():
                truth = [goals[n] for n in held]
                scores.setdefault(name, []).append((-log_loss(truth, chances), roc_auc_score(truth, chances)))
    print(f"{len(traces)} runs, {sum(goals)} goals. States in each fold: {states}\n")
    print("| Predictor | Log-likelihood per run | AUROC |\n|---|--:|--:|")
    for name, folds in scores.items():
        likelihood, area = map(statistics.fmean, zip(*folds, strict=True))
        print(f"| {name} | {likelihood:.3f} | {area:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.set_defaults(run=lambda _: parser.print_help())
    commands = parser.add_subparsers()
    generated, log = commands.add_parser("families"), commands.add_parser("log")
    generated.add_argument("names", nargs="*")
    generated.add_argument("--agent", choices=list(AGENTS), default="skilled")
    generated.add_argument("--chance", type=float, default=0.6)
    generated.add_argument("--failure", choices=["stay", "restart", "die"], default="stay")
    generated.add_argument("--episodes", type=int, default=2000)
    generated.add_argument("--first-seed", type=int, default=0)
    log.add_argument("file", type=Path)
    log.add_argument("--relational", action="store_true")
    for option in ("--group", "--goal", "--cut"):
        log.add_argument(option, default="")
    for command, run in ((generated, run_families), (log, run_log)):
        command.add_argument("--seeds", type=int, default=3)
        command.set_defaults(run=run)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
