"""Machines with chances in every command, and how recorded episodes fared from each state of any machine."""

import io
import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from chancy import door, door_runs, gamble, logged_runs
from support import ROOT, library

import rmlearn
from rmlearn import InputError, Library, Runner, Trace, compare, verify
from rmlearn.formats.trace_lines import to_line


def test_edges_are_tried_in_order():
    runner = Runner(gamble())
    assert runner.chances("roll") == pytest.approx({"goal": 0.5, "dead-end": 0.1, "incomplete": 0.4})
    assert runner.chances(["roll", "fold"]) == {"dead-end": 1}
    assert runner.step("roll") == (runner.transition(0, "roll").state, 0, "incomplete")
    assert (runner.stack[-1].state, runner.step("roll", "dead-end").outcome) == ("u1", "goal")
    runner.reset()
    assert runner.step("roll", "goal")[1:] == (1, "goal")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"to": "u0"}, "only an edge into"),
        ({"chance": 0}, "above 0"),
        ({"chance": 1.5}, "at most 1"),
        ({"count": [3, 2]}, "the count"),
        ({"call": "other"}, "neither calls nor is called"),
    ],
)
def test_a_file_with_an_unsound_chance_is_refused(change, problem):
    document = json.loads(rmlearn.to_json(Library({**library(other="u0 accept a").machines, **door(0.7).machines})))
    document["machines"]["task"]["edges"][-1] |= change
    with pytest.raises(InputError, match=problem):
        rmlearn.from_json(json.dumps(document))


def test_the_stored_example_opens_and_is_written_as_it_is():
    text = (ROOT / "tests/data/version-4-chances.json").read_text()
    assert rmlearn.to_json(rmlearn.from_json(text)) == text
    assert rmlearn.from_json(text).machines["task"].edges[-1].count.tries > 100


def test_the_likelihood_and_the_calibration_are_those_worked_out_by_hand():
    traces = [Trace(["key", "door"], "goal")] * 3 + [Trace(["key", "door"], "incomplete"), Trace(["door"], "goal")]
    found = verify(door(0.5), traces).tasks["task"].likelihood
    by_baseline = [5 / 9 * 4 / 9] * 3 + [5 / 9 * 5 / 9, 4 / 9]
    assert found.baseline == pytest.approx(sum(map(math.log, by_baseline)))
    own = [0.99 * p + 0.01 * usual for p, usual in zip([0.5] * 4 + [0], by_baseline, strict=True)]
    assert found.log_likelihood == pytest.approx(sum(map(math.log, own)))
    assert [(each.origin.line, each.step) for each in found.unexplained] == [(5, 1)]
    assert [each.outcomes for each in found.draws] == [(3, 4)]
    assert found.calibration_errors == pytest.approx((0.25, 0.75 - 4 / 9))


def test_a_machine_that_only_reads_the_last_step_does_not_beat_the_baseline(cli):
    rmlearn.save(rmlearn.fit(logged_runs(200), chance=True, diagnose=False).library, "machine.json")
    for with_a_check, code in ((0.8, 0), (0.3, 3)):
        Path("runs.jsonl").write_text("".join(f"{to_line(t)}\n" for t in logged_runs(200, with_a_check, seed=1)))
        result = cli("verify", "machine.json", "runs.jsonl")
        assert (result.exit_code, "Calibration error" in result.stdout) == (code, True)
    assert "--noise does not work with chances" in cli("verify", "machine.json", "runs.jsonl", "--noise", 0.1).stderr


def test_a_machine_within_the_noise_must_beat_the_commonest_outcome(cli):
    rmlearn.save(library(task="u0 reject end"), "machine.json")
    Path("runs.jsonl").write_text("".join(f"{to_line(trace)}\n" for trace in logged_runs(50, 0.3)))
    result = cli("verify", "machine.json", "runs.jsonl", "--noise", 0.5)
    assert (result.exit_code, "no better than the baseline, which always says dead-end" in result.stdout) == (3, True)


@pytest.mark.parametrize("world", [door(0.7), gamble()])
def test_samples_draw_the_chances(world):
    found = verify(world, rmlearn.sample(world, 1500)).tasks["task"].likelihood
    assert not found.unexplained
    assert [taken / tries for _, (taken, tries), _ in found.draws] == pytest.approx(
        [edge.chance for edge in world.machines["task"].edges if edge.chance], abs=0.06
    )


def test_chances_are_compared():
    assert compare(door(0.7), door(0.72), chance_tolerance=0.05)
    assert compare(door(1), library(task="u0 u1 key; u1 accept door"))
    [difference] = compare(door(0.7), door(0.72)).differences
    assert (difference.trace, difference.b.chances["goal"]) == (({"key"}, {"door"}), 0.72)
    fold, *others = (machine := gamble().machines["task"]).edges
    reordered = Library({"task": replace(machine, edges=(*others, fold))})
    assert compare(gamble(), reordered).trace == ({"roll", "fold"},)


def test_explain_names_the_chances_and_counts_on_luck(cli):
    rmlearn.save(door(0.7), "door.json")
    Path("runs.jsonl").write_text(to_line(Trace(["key", "door", "door"], "goal")))
    text = cli("explain", "door.json", "runs.jsonl").stdout
    assert "in u1: door leads to accept with chance 0.7" in text
    assert "{key} {door}" in text
    assert "No trace takes" not in text
    account = rmlearn.explain_trace(door(0.7), Trace(["key", "door", "door"], "goal"))
    assert ([step.outcome for step in account.steps], account.mismatch) == (["incomplete"] * 2 + ["goal"], None)
    assert rmlearn.explain_trace(door(0.7), Trace(["door"], "goal")).mismatch.step == 1
    assert rmlearn.state_values(door(0.7)) == [0.9, 1, 0]


@pytest.mark.parametrize("format", ["icarte", "hoa", "pycrm", "python"])
def test_formats_without_chances_refuse_by_name(format):
    with pytest.raises(InputError, match=f"format {format} does not work with chances"):
        rmlearn.export(door(0.7), format)


@pytest.mark.parametrize("format", ["text", "dot", "mermaid", "json"])
def test_other_formats_show_them(format):
    assert "0.7" in rmlearn.export(door(0.7), format, flat=True)


@pytest.mark.parametrize(
    "use", [rmlearn.factor, rmlearn.BeliefRunner, lambda world: rmlearn.suggest(world, door_runs(5, 0.7))]
)
def test_what_needs_certain_endings_refuses(use):
    with pytest.raises(InputError, match="does not work with chances"):
        use(door(0.7))


def test_arrays_hold_the_chances():
    arrays, runner = np.load(io.BytesIO(rmlearn.export(gamble(), "npz"))), Runner(gamble())
    for label in ([], ["roll"], ["fold"], ["roll", "fold"]):
        node, holds = 0, np.isin(arrays["propositions"], label)
        for _ in range(arrays["depth"]):
            node = arrays["branches"][node, int(holds[arrays["tests"][node]])]
        found = Counter(dict(zip(("goal", "dead-end"), arrays["chances"][node], strict=True)))
        found[("incomplete", "goal", "dead-end")[arrays["endings"][arrays["transitions"][node]]]] += 1 - found.total()
        assert dict(+found) == pytest.approx(runner.chances(label))
        assert arrays["transitions"][node] == runner.transition(0, label).state
        assert arrays["chance_rewards"][node, 0] == (label == ["roll"])


RUNS = [Trace(["key", [], [], "door"], "goal"), Trace([[], "key", "door"], "goal")]
RUNS += [Trace(["key"], "incomplete"), Trace(["door"], "incomplete")]


@pytest.mark.parametrize("world", [door(0.7), library(key="u0 accept key", task="u0 u1 true key; u1 accept door")])
def test_each_state_has_the_outlook_of_the_episodes_that_got_there(world):
    expected = [(4, 2, 3.5), (3, 2, 2.0), (2, 2, 0.0)]
    runner = Runner(world, traces=RUNS)
    assert list(runner.outlooks.values()) == expected
    runner.step("key")
    assert runner.outlook.success == pytest.approx(2 / 3)
    assert list(rmlearn.explain(world, RUNS).evidence.outlooks.values()) == expected[:2]
    arrays = np.load(io.BytesIO(rmlearn.export(world, "npz", traces=RUNS)))
    assert [*zip(arrays["episodes"], arrays["success"], arrays["steps_to_go"], strict=True)] == [
        (episodes, goals / episodes, steps) for episodes, goals, steps in expected
    ]


def test_a_state_that_no_episode_got_to_has_no_figures(cli):
    rmlearn.save(door(0.7), "door.json")
    Path("runs.jsonl").write_text(to_line(RUNS[-1]))
    assert cli("export", "door.json", "-o", "door.npz", "--outlooks-from", "runs.jsonl").exit_code == 0
    assert np.isnan(np.load("door.npz")["success"]).tolist() == [False, True, True]
    assert "npz, not dot" in cli("export", "door.json", "--outlooks-from", "runs.jsonl").stderr
    with pytest.raises(InputError, match="traces="):
        _ = Runner(door(0.7)).outlook


def test_steps_to_go_stop_where_the_machine_does_if_logs_run_on():
    runner = Runner(library(task="u0 accept door"), traces=[Trace([[], "door", [], []], "goal")])
    assert runner.outlook.steps_to_go == 2
