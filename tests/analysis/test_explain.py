"""Landmarks, distances, hazards and accounts, checked against the hierarchy made flat over every label."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machine_samples import doubling, two_stop_patrol
from strategies import PROPOSITIONS, hierarchies
from support import all_labels, library, machine, paying, reached, run, steps, write_traces

import rmlearn
from rmlearn import InputError, Library, Outcome, Trace, explain, explain_trace
from rmlearn.analysis.values import state_values
from rmlearn.model import running

LABELS = all_labels(PROPOSITIONS)
alphabets = st.none() | st.lists(st.sampled_from(LABELS), min_size=1)
NAILS = library(
    ingot="u0 u1 ore&!lava; u1 accept furnace&!lava; u0 reject lava; u1 reject lava",
    nails="u0 u1 true ingot; u1 accept anvil&!lava; u1 reject lava",
)


@settings(max_examples=80)
@given(hierarchies(), alphabets)
def test_distances_and_hazards_are_those_of_enumeration(world, labels):
    explanation, places = explain(world, labels=labels), reached(world, labels or LABELS)
    task = explanation.tasks[world.root]
    assert task.steps == places.get("goal")
    assert bool(task.shortest_ways) == ("goal" in places)
    assert all(run(world, way) == ("goal", task.steps) for way in task.shortest_ways)
    if labels is None:
        assert task.value == pytest.approx(state_values(world)[0])
    met = {frame: state.hazards for frame, state in explanation.states.items() if state.reachable}
    assert met.keys() == {place[-1] for place in places if not isinstance(place, Outcome)}
    assert any(hazards.fatal or hazards.fatal_calls for hazards in met.values()) == ("dead-end" in places)
    for frame, hazards in met.items():
        for label in labels or LABELS:
            assert hazards.fatal.holds(label) == (running.step(world, (frame,), label).outcome == "dead-end")


@settings(max_examples=100)
@given(hierarchies(), alphabets)
def test_landmarks_are_exactly_what_cannot_be_avoided(world, labels):
    landmarks = explain(world, labels=labels).tasks[world.root].landmarks
    if "goal" not in reached(world, labels or LABELS):
        assert not landmarks
        return

    def needs(is_it):
        def avoids(stack, label):
            return not is_it(
                label, running.edges_taken(world, stack[-1], label).values(), running.step(world, stack, label)
            )

        return "goal" not in reached(world, labels or LABELS, avoids)

    states = world.machines[world.root].states
    assert {mark.state for mark in landmarks} == {
        state for state in states if state != "u0" and needs(lambda _, __, move, s=state: move.stack[0].state == s)
    }
    assert {name for mark in landmarks for name in mark.sees} == {
        name for name in PROPOSITIONS if needs(lambda label, *_, name=name: name in label)
    }
    assert {name for mark in landmarks for name in mark.completes} == {
        name for name in world.machines if needs(lambda _, taken, __, name=name: any(e.call == name for e in taken))
    }


def test_the_report_on_a_hierarchy_and_its_traces(cli, tmp_path):
    rmlearn.save(NAILS, "m.json")
    traces = [Trace(steps("ore furnace anvil"), "goal")] * 4 + [Trace(steps("ore lava"), "goal", "ingot")]
    write_traces(tmp_path / "t.jsonl", traces)
    result = cli("explain", "m.json", "t.jsonl")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert lines[:8] == [
        "Every successful episode of nails, in this order:",
        "1. reaches u1 by completing ingot, which needs furnace and ore",
        "2. reaches the goal after seeing anvil",
        "The shortest way takes 3 steps:",
        "{ore} {furnace} {anvil}",
        "",
        "Fatal:",
        "everywhere: lava",
    ]
    assert {
        "nails u0 3 0.81 {ore}",
        "ingot u0 -> u1 5 ore without lava",
        "u1 -> reject 1 lava (only t.jsonl:5)",
        "No trace takes 2 of these edges.",
    } <= set(lines)
    assert lines[-1].startswith("The machine misjudges 1 trace. The first is t.jsonl:5")
    report = json.loads(cli("explain", "m.json", "t.jsonl", "--task", "nails", "--json").stdout)
    assert (report["traces"], report["misjudged"]) == ({"nails": 4}, 0)
    assert [edge["traces"] for edge in report["edges"]] == [4, 4, 0, 4, 4, 0, 0]
    assert report["tasks"]["nails"]["shortest_ways"] == [[["ore"], ["furnace"], ["anvil"]]]
    assert report["states"][0]["fatal"] == [{"lava": True}]


def text_of(cli, world, *options):
    rmlearn.save(world, "m.json")
    result = cli("explain", "m.json", *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("world", "sentences"),
    [
        (library(t="u0 accept a|b"), ["reaches the goal on a or b", "ways take 1 step:\n  {a}\n  {b}"]),
        (library(t="u0 accept a; u0 trap b&!a; lost accept a"), ["goes on:\n  in u0: b without a", "no episode gets"]),
        (library(s="u0 u1 a; u1 accept b", t="u0 reject true s"), ["t has no goal", "in u0 of t: completing s"]),
        (library(t="u0 u1 zone; u1 accept !zone"), ["reaches the goal on any step without zone"]),
        (library(x="u0 accept a", t="u0 accept true x; u0 accept b&!a"), ["by completing x, or on b without a"]),
        (library(t="u0 u1 key; u1 accept door; u1 u0 drop&!door"), ["further away:\n  in u1: drop without door"]),
        (library(t="u1 accept a"), ["No episode of t can reach the goal", "Nothing is fatal"]),
        (Library({"x": machine("u0 accept a"), "y\x1b": machine("u0 accept b")}), ["of x reaches", r'of "y\x1b" rea']),
        (
            two_stop_patrol(),
            ["{a} {b} over and over", "everywhere: -1 for pit", "in u1: 2 for b without pit", "-0.25 for a"],
        ),
    ],
)
def test_odd_machines_in_words(cli, world, sentences):
    text = text_of(cli, world)
    assert [sentence for sentence in sentences if sentence not in text] == []
    assert list(json.loads(text_of(cli, world, "--json"))["tasks"]) == ([world.root] if world.root else ["x", "y\x1b"])


def test_values_follow_the_rewards_and_the_labels():
    assert explain(two_stop_patrol(), discount=0.5).tasks["patrol"].value == pytest.approx(0.5 * 2 / (1 - 0.25))
    stuck = explain(two_stop_patrol(), labels=steps("a pit"), discount=0.5).tasks["patrol"]
    assert (stuck.value, stuck.best_play) == (pytest.approx(-0.25), (({"a"},), ({"a"},)))
    paid_to_wait = Library({"t": replace(machine("u0 accept a"), idle_reward=1)})
    assert explain(paid_to_wait).tasks["t"].best_play == ((), (set(),))
    with pytest.raises(InputError, match="discount"):
        explain(two_stop_patrol(), discount=1)


def test_nothing_is_made_flat_or_enumerated(cli):
    task = explain(doubling(60)).tasks["m60"]
    assert (task.steps, task.shortest_ways, task.has_more_ways) == (2**60, [], True)
    assert [(mark.sees, len(mark.completes)) for mark in task.landmarks] == [(("a",), 60)] * 2
    wide = library(t="u0 u1 go; u1 accept " + "|".join(f"a{n}&b{n}" for n in range(100)))
    assert "take 2 steps. Among them:" in text_of(cli, wide)


def test_an_account_follows_calls_and_returns():
    account = explain_trace(NAILS, Trace(steps("anvil ore furnace lava anvil"), "goal"))
    assert [(step.stack[-1], step.returns, step.steps_left) for step in account.steps] == [
        (("nails", "u0"), (), 3),
        (("ingot", "u1"), (), 2),
        (("nails", "u1"), ("ingot",), 1),
        (("nails", "reject"), (), None),
    ]
    assert (account.mismatch.step, account.mismatch.found) == (4, "dead-end")


def test_the_command_goes_through_a_chosen_line(cli, tmp_path):
    for name in ("one", "two"):
        traces = [Trace([], "incomplete", "nails"), Trace(steps("ore - anvil furnace anvil"), "goal", "nails")]
        write_traces(tmp_path / f"{name}.jsonl", traces)
    lines = [" ".join(line.split()) for line in text_of(cli, NAILS, ".", "--line", "two.jsonl:2").splitlines()]
    assert lines == [
        "two.jsonl:2: 5 steps of nails, labelled goal.",
        "",
        "step label to goal call stack what happens",
        "1 {ore} 2 nails > ingot u1 starts ingot",
        "2-3 2 nails > ingot u1 ignores {anvil}",
        "4 {furnace} 1 nails u1 completes ingot",
        "5 {anvil} 0 nails accept reaches the goal",
        "",
        "The trace fits.",
    ]
    assert "0 steps" in text_of(cli, NAILS, "one.jsonl", "--line", 1)
    report = json.loads(text_of(cli, NAILS, "one.jsonl", "--line", 2, "--json"))
    assert report["fits"] and [frame["machine"] for frame in report["steps"][0]["stack"]] == ["nails", "ingot"]
    for arguments, message in {
        ". --line 2": "as in --line one.jsonl:2",
        "one.jsonl --line 3": "The last before it is on line 2",
        "one.jsonl --line 0": "The first is on line 1",
        ". --line three.jsonl:1": "no trace was read from a file named three.jsonl",
        ". --line x": "N or FILE:N",
        "- --labels-from -": "only once",
        "--line 1": "needs TRACES",
    }.items():
        result = cli("explain", "m.json", *arguments.split())
        assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_traces_are_judged_with_the_options_that_fit_got(cli, tmp_path):
    write_traces(tmp_path / "runs.jsonl", [Trace(steps("ore furnace - -"), "goal"), Trace(steps("ore"), "goal")])
    ingots = NAILS, "runs.jsonl", "--as", "ingot"
    assert "2 traces of ingot" in text_of(cli, *ingots) and "misjudges 2 traces." in text_of(cli, *ingots)
    assert "misjudges 1 trace." in text_of(cli, *ingots, "--fixed-horizon")
    assert "misjudges 1 trace, which the noise allows." in text_of(cli, *ingots, "--fixed-horizon", "--noise", 0.5)
    assert "does not fit" in text_of(cli, *ingots, "--line", 1)
    assert "fits. It runs on for 2 steps after the end." in text_of(cli, *ingots, "--line", 1, "--fixed-horizon")


def test_measured_rewards_fit_within_the_tolerance():
    trace = Trace(steps("ore furnace"), "goal", "ingot", [0.02, 0.97])
    for tolerance, fits in ((0, False), (0.05, True)):
        assert explain(NAILS, [trace], reward_tolerance=tolerance).evidence.verification.ok is fits
        assert (explain_trace(NAILS, trace, reward_tolerance=tolerance).mismatch is None) is fits


def test_any_row_of_an_episode_selects_it_unless_others_come_between(cli, tmp_path):
    rows = ["episode,outcome,event", "1,goal,ore", "1,goal,furnace", "2,goal,ore", "3,goal,ore", "2,goal,furnace"]
    (tmp_path / "ingot.csv").write_text("\n".join(rows))
    assert text_of(cli, NAILS, "ingot.csv", "--line", 3).startswith("ingot.csv:2: 2 steps")
    assert "no trace starts on line 6" in cli("explain", "m.json", "ingot.csv", "--line", 6).stderr


def test_the_cost_of_a_step_is_listed_once(cli):
    text = text_of(cli, paying("u0 u1 a; u1 u2 b; u2 accept c", [-0.1, 0, 1], idle=-0.1))
    assert "Rewards:\n  in u1: 0 for b\n  in u2: 1 for c\n  everywhere: -0.1 for any other step\n" in text
