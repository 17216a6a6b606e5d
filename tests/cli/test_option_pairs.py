"""Each pair of `fit`'s options either gives a file that verifies with no options, or is refused by name."""

import json
import random
import shlex
import sys
from itertools import combinations
from pathlib import Path

import pytest

import rmlearn
from rmlearn.learn import tuning
from rmlearn.learn.curriculum import proposers

OPTIONS = [
    "--flat",
    "--minimize size",
    "--minimize states",
    "--minimize description",
    "--fatal lava",
    "--ignore debug",
    "--noise 0.05",
    "--fixed-horizon",
    "--reward-tolerance 0.05",
    "--holdout 0.2",
    "--start start.txt",
    "--library library.txt",
    "--task door",
    "--time-limit 30",
    "--relational",
    "--readings heat",
    "--probabilities",
    "--label-noise",
    "--ask judge",
    "--chance",
]
SENSORS = ["--probabilities", "--label-noise"]
NOT_WITH_SENSORS = ["--relational", "--readings", "--noise", "--minimize", "--ask"]
REFUSED = [
    {"--flat", "--library"},
    set(SENSORS),
    *({"--chance", other} for other in [*SENSORS, "--noise", "--minimize", "--ask", "--fixed-horizon"]),
    *({sensor, other} for sensor in SENSORS for other in NOT_WITH_SENSORS),
]
PAIRS = [pair for pair in combinations(OPTIONS, 2) if pair[0].split()[0] != pair[1].split()[0]]
MACHINE = "0\n[1]\n(0,1,'{0}',ConstantRewardFunction(1))\n(0,0,'!{0}',ConstantRewardFunction(0))\n"
JUDGE = """
import json, sys
for question in map(json.loads, sys.stdin):
    answer = question | {"outcome": "incomplete"}
    for step, label in enumerate(question["trace"], 1):
        if label:
            outcome = "goal" if all("open" in name for name in label) else "dead-end"
            answer |= {"trace": question["trace"][:step], "outcome": outcome}
            break
    print(json.dumps(answer), flush=True)
"""


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    """These go on looking for a better machine, though two rules cannot be bettered."""
    uses = [use._replace(work=use.work / 50) for use in proposers.FOR_A_DESCRIPTION]
    monkeypatch.setattr(proposers, "FOR_A_DESCRIPTION", uses)
    monkeypatch.setattr(tuning, "PATIENCE_WITH_A_FIT", (1, tuning.PATIENCE_WITH_A_FIT[1]))


def step_for(names, event, door, rng):
    """The event as a log would have it that needs these options."""
    # A search for both kinds of definition takes seconds, and test_fit_options.py has one.
    only_heat_tells = "--readings" in names and names.isdisjoint({"--fatal", "--relational"})
    step = {"lava": event == "lava" and not only_heat_tells}
    if "--relational" in names:
        step[f"open({door if event == 'open' else rng.choice([other for other in 'abc' if other != door])})"] = True
    else:
        step["open"] = event == "open"
    if "--probabilities" in names:
        step = {name: 0.98 if is_true else 0.01 for name, is_true in step.items()}
    if "--readings" in names:
        step["heat"] = rng.choice([8, 9] if event == "lava" else [2, 3])
    if "--ignore" in names:
        step["debug"] = "text"
    return step


def episodes(names):
    """Open the door. Lava, or the heat that stands for it, is fatal. With chances, a first try may fail."""
    rng = random.Random(0)
    for number in range(24):
        ending, outcome = [("open", "goal"), ("lava", "dead-end"), (None, "incomplete")][number % 3]
        events, door = [None] * rng.randrange(3) + [ending], rng.choice("abc")
        if "--chance" in names and number % 2:
            events = ["open", *events]
        rewards = [-1] * (len(events) - 1) + [2 if ending == "open" else -1]
        if "--fixed-horizon" in names:
            events += [None] * rng.randrange(2)
            rewards += [-1] * (len(events) - len(rewards))
        record = {"task": "door", "outcome": outcome, "trace": [step_for(names, e, door, rng) for e in events]}
        if "--relational" in names:
            record["params"] = {"door": door}
        if "--reward-tolerance" in names:
            record["rewards"] = [reward + rng.uniform(-0.02, 0.02) for reward in rewards]
        if "--noise" in names and number == 2:
            record["outcome"] = "goal"
        yield record


@pytest.mark.parametrize("pair", PAIRS, ids=" ".join)
def test_a_pair_works_or_is_refused_by_name(cli, pair):
    names = {option.split()[0] for option in pair}
    Path("runs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in episodes(names)))
    Path("start.txt").write_text(MACHINE.format("lava"))
    Path("library.txt").write_text(MACHINE.format("open"))
    Path("judge.py").write_text(JUDGE)
    judge = [shlex.join([sys.executable, "-S", "judge.py"]), "--answers", "answers.jsonl"]
    words = [each for word in " ".join(pair).split() for each in (judge if word == "judge" else [word])]
    fitted = cli("fit", "runs.jsonl", "-o", "door.json", "--jobs", 1, *words)
    if any(refused <= names | set(pair) for refused in REFUSED):
        assert fitted.exit_code == 2, fitted.output
        assert all(name in fitted.stderr for name in names), fitted.stderr
        assert not Path("door.json").exists()
    else:
        assert fitted.exit_code == 0, fitted.output
        verified = cli("verify", "door.json", *Path().glob("*.jsonl"))
        assert verified.exit_code == 0, verified.output
        assert rmlearn.load("door.json").machines["door"].has_chances == ("--chance" in names)
