"""Accuracy on clean test traces, after learning from what unreliable detectors would have logged.

    python benchmarks/sensors.py [targets] [prob-irm] [bursts] [shapes] [lit] [sweep] [--seeds N] [--plot FILE]

- targets: craft tasks under both options, with states, seconds as a whole process, and the worst estimated rate.
- prob-irm: the office tasks with the sensors of Parac et al. (KR 2024).
- bursts: errors that last several steps, at the same overall rates.
- shapes: other worlds, and tasks from families.py.
- lit: rules that depend on propositions that last, from lit_tasks.py.
- sweep: ever more noise, beside `--noise`.

Outcomes stay as they were. The seed draws the noise, and is given to `fit` as well.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lit_tasks
from families import drawn
from measure import FIT, corpus_files, timed

import rmlearn

TARGETS = {f"craft/{name}": (0.2, 0.03) for name in ("quill", "book", "milk-bucket-and-sugar")}
TARGETS |= {f"craft-lava/{name}": (0.1, 0.02) for name in ("quill", "book")}
SHAPES = ["office/coffee-mail", "office/visit-abcd", "water/rg-and-bc", "water-black/rgb", "craft/map"]
SHAPES += ["sequence-15", "any-order-4", "lock-6", "cue-4"]
SWEPT = "craft/book", "craft-lava/quill"
SWEEP = 0.0, 0.1, 0.2, 0.3, 0.4, 0.5
"""Rates of misses. False alarms are a fifth as common."""
OPTIONS = {"--probabilities": [], "--label-noise": [], "--noise": [0.49, "--flat", "--time-limit", 8]}


class Sensors(NamedTuple):
    misses: float
    false_alarms: float
    burst: int = 1
    """Whether a detector errs is drawn afresh only every so many steps, on average."""
    priors: dict[str, float] | None = None
    """What the detectors assume for their probabilities. By default, how often each proposition is true."""

    def logged(self, records: list[dict], as_probabilities: bool, seed: int) -> list[dict]:
        rng, counts = random.Random(seed), Counter(name for r in records for label in r["trace"] for name in label)
        steps = sum(len(record["trace"]) for record in records)
        priors = {name: self.priors[name] if self.priors else counts[name] / steps for name in sorted(counts)}
        draws = dict.fromkeys(priors, 1.0)

        def step(label: list[str]) -> dict[str, float] | list[str]:
            draws.update({name: rng.random() for name in priors if self.burst == 1 or rng.random() < 1 / self.burst})
            fired = [n for n, draw in draws.items() if draw < (1 - self.misses if n in label else self.false_alarms)]
            if not as_probabilities:
                return fired
            rates = (rmlearn.Rates(name, self.misses, self.false_alarms, prior) for name, prior in priors.items())
            return {each.name: round(each.probability(each.name in fired), 5) for each in rates}

        return [record | {"trace": [step(label) for label in record["trace"]]} for record in records]


class Result(NamedTuple):
    accuracy: float
    """0 if there is no machine."""
    states: int
    seconds: float
    rate_error: float
    """The largest, as a share of the true rate."""
    verdict: str


def episodes(task: str) -> list[list[dict]]:
    if task in lit_tasks.TASKS:
        return [lit_tasks.episodes(task, 1000, random.Random(part)) for part in ("train", "test")]
    if "/" not in task:
        return list(drawn(task)[1:])
    return [list(map(json.loads, gzip.decompress(file.read_bytes()).splitlines())) for file in corpus_files(task)]


def measured(task: str, sensors: Sensors, option: str, seed: int) -> Result:
    train, test = episodes(task)
    with tempfile.TemporaryDirectory() as folder:
        noisy, output = Path(folder) / "noisy.jsonl", Path(folder) / "machine.json"
        noisy.write_text("\n".join(map(json.dumps, sensors.logged(train, option == "--probabilities", seed))))
        seconds = timed([*FIT, noisy, option, *OPTIONS[option], "--seed", seed, "-o", output], (0, 2, 3)).seconds
        if not output.exists():
            return Result(0, 0, seconds, 0, "no machine")
        library = rmlearn.load(output)
    traces = [rmlearn.Trace(record["trace"], record["outcome"]) for record in test]
    [tally] = rmlearn.verify(library, traces, label_noise=False).tasks.values()
    [machine] = library.machines.values()
    rates = machine.fit.sensing.rates if machine.fit.sensing and sensors.misses else ()
    errors = [abs(ratio - 1) for r in rates for ratio in (r.misses / sensors[0], r.false_alarms / sensors[1])]
    accuracy = tally.fitting.total() / len(traces)
    return Result(accuracy, len(machine.states), seconds, max(errors, default=0), machine.fit.verdict or "-")


def table(column: str, cases: list[tuple[str, str, Sensors, str]], seeds: int) -> list[float]:
    """Prints a row for each task, setting and option, and returns the mean accuracies."""
    print(f"\n| Task | {column} | Option | Lowest accuracy | Mean | Most states | Longest, s | Worst rate | Verdicts |")
    print("|---|---|---|--:|--:|--:|--:|--:|---|")
    means = []
    for task, setting, sensors, option in cases:
        accuracies, states, seconds, errors, verdicts = zip(
            *(measured(task, sensors, option, s) for s in range(seeds)), strict=True
        )
        means.append(statistics.mean(accuracies))
        cells = [f"{min(accuracies):.1%}", f"{means[-1]:.1%}", max(states) or "-", f"{max(seconds):.1f}"]
        cells.append(f"{max(errors):.1%} off" if any(errors) else "-")
        cells.append(", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items()))
        print("|", " | ".join(map(str, [task, setting, f"`{option}`", *cells])), "|", flush=True)
    return means


def case(task: str, misses: float, false_alarms: float, option: str) -> tuple[str, str, Sensors, str]:
    return task, f"{misses:.0%}, {false_alarms:.0%}", Sensors(misses, false_alarms), option


def office_sensors(task: str, posterior: float) -> Sensors:
    """One rate for both errors of all detectors, which gives that posterior to a detection of the task's first object.

    The prior is that of standing on a random one of the 108 cells. Two of them hold coffee.
    """
    priors = dict.fromkeys(["a", "b", "c", "d", "decoration", "mail", "office"], 1 / 108) | {"coffee": 2 / 108}
    prior = priors["coffee" if "coffee" in task else "a"]
    error = prior * (1 - posterior) / (prior * (1 - posterior) + (1 - prior) * posterior)
    return Sensors(error, error, priors=priors)


def plot(means: list[float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure, accuracies = Figure(figsize=(9, 3.5), layout="constrained"), iter(means)
    for task, panel in zip(SWEPT, figure.subplots(1, len(SWEPT), sharey=True), strict=True):
        for option, marker in zip(OPTIONS, "o^s", strict=True):
            panel.plot(SWEEP, [100 * next(accuracies) for _ in SWEEP], marker=marker, label=option, fillstyle="none")
        panel.set_xticks(SWEEP, [f"{misses:.0%}\n{misses / 5:.0%}" for misses in SWEEP])
        panel.set(title=task, xlabel="misses, and false alarms")
    figure.axes[0].set_ylabel("accuracy on clean traces, %")
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    both, rates = list(OPTIONS)[:2], "Misses, false alarms"
    office = [(f"office/{name}", p) for name in ("coffee", "coffee-mail", "visit-abcd") for p in (0.9, 0.8, 0.5)]
    lasting = [(task, Sensors(*TARGETS[task], burst)) for task in SWEPT for burst in (3, 10)]
    parts = {
        "targets": (rates, [case(task, *noise, option) for task, noise in TARGETS.items() for option in both]),
        "prob-irm": ("Posterior", [(task, p, office_sensors(task, p), both[0]) for task, p in office]),
        "bursts": ("Steps", [(task, sensors.burst, sensors, option) for task, sensors in lasting for option in both]),
        "shapes": (rates, [case(task, 0.1, 0.02, "--label-noise") for task in SHAPES]),
        "lit": (rates, [case(task, 0.1, 0.02, option) for task in lit_tasks.TASKS for option in both]),
        "sweep": (rates, [case(task, m, m / 5, option) for task in SWEPT for option in OPTIONS for m in SWEEP]),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["targets"], metavar="|".join(parts))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="Of the sweep.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}")
    for part in options.parts:
        means = table(*parts[part], options.seeds)
        if part == "sweep" and options.plot:
            plot(means, options.plot)


if __name__ == "__main__":
    main()
