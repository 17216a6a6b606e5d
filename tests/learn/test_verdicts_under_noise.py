"""Runs on unreliable labels get a verdict, and a machine that leaves much unexplained is not kept."""

import json
import random

import pytest
from support import write_traces

import rmlearn
from rmlearn import Trace

NAMES = "abcd"


def detected(episodes, misses=0.1, false_alarms=0.02):
    rng = random.Random(0)

    def step(event):
        return [name for name in NAMES if rng.random() < (1 - misses if name == event else false_alarms)]

    return [Trace(list(map(step, events)), outcome) for events, outcome in episodes]


def episodes(count, needed="ab", act=lambda rng: rng.choices([*NAMES, "", "", ""], k=14)):
    rng = random.Random(1)
    for _ in range(count):
        events, rest = [], needed
        for event in act(rng):
            events.append(event)
            if not (rest := rest.removeprefix(event)):
                break
        yield events, "incomplete" if rest else "goal"


def test_enough_traces_settle_a_right_machine_under_heavy_noise(cli, tmp_path):
    write_traces(tmp_path / "task.jsonl", detected(episodes(400), 0.25, 0.05))
    result = cli("fit", "task.jsonl", "--label-noise", "-o", "m.json")
    assert (result.exit_code, " settled " in result.stdout, "way is a, b." in result.stdout) == (0, True, True)
    assert rmlearn.load(tmp_path / "m.json").machines["task"].fit.verdict == "settled"


def test_a_step_that_may_be_only_a_habit_leaves_it_open_with_a_doubt_about_that_step(cli, tmp_path):
    def with_a_habit(rng):
        route = ["a", *["c"] * (rng.random() < 0.85), "b"] if rng.random() < 0.7 else rng.choices("bcd", k=3)
        return [step for event in route for step in [*[""] * rng.randint(1, 4), event]]

    write_traces(tmp_path / "task.jsonl", detected(episodes(400, act=with_a_habit)))
    task = json.loads(cli("fit", "task.jsonl", "--label-noise", "--json").stdout)["tasks"]["task"]
    assert task["verdict"] == "open"
    assert [["a"], ["b"]] in [doubt["trace"] for doubt in task["doubts"]]


def test_a_machine_that_beats_the_baseline_but_leaves_much_unexplained_is_not_kept(cli, tmp_path):
    """Some goals come on an event that no detector sees."""
    rng = random.Random(2)
    unseen = [([*rng.choices(["c", "d", ""], k=rng.randint(3, 12)), "e"], "goal") for _ in range(110)]
    traces = detected([*episodes(200), *unseen], 0.02, 0.005)
    write_traces(tmp_path / "task.jsonl", traces)
    result = cli("fit", "task.jsonl", "--label-noise", "--json", "-o", "m.json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["solved"], document["tasks"]["task"]["beats_the_baseline"]) == (3, False, True)
    assert "of the uncertainty about the outcomes" in result.stderr
    assert not (tmp_path / "m.json").exists()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_traces_never_settles_it(count):
    task = rmlearn.fit(detected(episodes(count)), label_noise=True).tasks["task"]
    assert task.machine is None or task.machine.fit.verdict == "open"
