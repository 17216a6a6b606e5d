"""Inspecting hierarchies with parallel calls, checked against going through every position."""

import json
import random
from collections import Counter
from dataclasses import replace

import pytest
from machine_samples import any_order, tech_tree
from strategies import PROPOSITIONS, parallel_hierarchy
from support import all_labels, equivalent, library, reached, run, single_labels, steps, write_traces

import rmlearn
from rmlearn import InputError, Outcome, Trace, compare, explain, explain_trace, flatten, sample
from rmlearn.model.machines import Tariff

LABELS = all_labels(PROPOSITIONS)
TREE = tech_tree({"wood": [], "ore": [], "table": ["wood"], "axe": ["table", "wood"], "pick": ["ore", "table"]})


def random_cases(count):
    """Each hierarchy over all labels, and over some."""
    for seed in range(count):
        yield (world := parallel_hierarchy(seed)), None
        yield world, random.Random(seed).sample(LABELS, 4)


def with_changed(world, name, **changes):
    return replace(world, machines={**world.machines, name: replace(world.machines[name], **changes)})


def test_distances_and_values_are_those_of_the_flat_machine():
    for world, labels in random_cases(20):
        task, flat = (explain(each, labels=labels).tasks["top"] for each in (world, flatten(world)))
        assert task.steps == reached(world, labels or LABELS).get("goal")
        assert all(run(world, way) == ("goal", task.steps) for way in task.shortest_ways)
        assert task.value == pytest.approx(flat.value)
        if play := task.best_play:
            runner, played = rmlearn.Runner(world), [*play.first, *play.repeated * 150][:150]
            paid = sum(runner.step(label).reward * 0.9**n for n, label in enumerate(played))
            assert paid == pytest.approx(task.value, abs=1e-4)


def test_compare_agrees_with_trying_every_label():
    for world, labels in random_cases(15):
        assert compare(world, flatten(world), labels=labels)
        other = with_changed(world, "left", edges=world.machines["left"].edges[1:])
        found = compare(world, other, labels=labels)
        assert found.equivalent == equivalent(world, other, labels or LABELS)


def test_samples_fit_keep_to_the_labels_and_reach_the_goal():
    for world, labels in random_cases(15):
        traces = sample(world, 10, labels=labels)
        assert rmlearn.verify(world, traces).ok
        assert {label for trace in traces for label in trace.labels} <= set(labels or LABELS)
        assert any(trace.outcome == "goal" for trace in traces) == ("goal" in reached(world, labels or LABELS))


def test_a_sample_misses_each_prerequisite_and_holds_no_invented_part():
    world = with_changed(TREE, "table", invented=True)
    assert "table" not in {trace.task for trace in sample(world, 1, with_callees=True)}
    traces = sample(world, 200)
    assert min(Counter(trace.outcome for trace in traces)[outcome] for outcome in Outcome) >= 15
    hasty = tech_tree({"wood": [], "ore": [], "table": ["wood"], "axe": ["table", "wood"], "pick": ["table"]})
    assert not rmlearn.verify(hasty, traces).ok


def test_one_event_serves_every_branch_that_waits_for_it():
    labels = single_labels(TREE.propositions)
    account = explain_trace(TREE, Trace(steps("wood axe table ore pick axe"), "goal"), labels=labels)
    assert [(step.steps_left, step.returns) for step in account.steps] == [
        (4, ("wood",)), (4, ()), (3, ("table",)), (2, ("ore",)), (1, ("pick",)), (0, ("axe",)),
    ]  # fmt: skip
    assert explain(TREE).tasks["top"].steps == 3


def test_branches_that_ruin_each_other_have_no_way_to_the_goal():
    world = library(x="u0 accept a&!b; u0 reject b", y="u0 accept b&!a; u0 reject a", top="u0 accept true x y")
    assert explain(world).tasks["top"].steps is None


def test_thirty_things_in_any_order_need_nothing_flat():
    world = with_changed(any_order(30), "top", tariff=Tariff(-0.1, 5, -2))
    explanation = explain(world)
    assert explanation.one_at_a_time and explanation.tasks["top"].steps == 30
    assert explanation.tasks["top"].value == pytest.approx(-1 + 6 * 0.9**29)
    assert {trace.outcome for trace in sample(world, 10)} == set(Outcome)
    with pytest.raises(InputError, match="too large to compare: 'top' runs so many"):
        compare(world, any_order(30))
    renamed = {f"part{n}": f"u0 accept e{n:02}" for n in range(30)}
    assert compare(any_order(30, fatal=None), library(**renamed, top=f"u0 accept true {' '.join(renamed)}"))


def test_the_report_reads_like_a_recipe(cli, tmp_path):
    world = with_changed(with_changed(TREE, "table", invented=True), "top", tariff=Tariff(-1, 10, -5))
    rmlearn.save(world, "m.json")
    write_traces(tmp_path / "t.jsonl", [Trace(steps("wood table lava"), "dead-end")])

    def lines(*options):
        return {" ".join(line.split()) for line in cli("explain", "m.json", "t.jsonl", *options).stdout.splitlines()}

    assert lines() >= {
        "top: do axe and pick in any order",
        "pick: first do ore and table in any order; then see pick",
        "table (invented): first do wood; then see table",
        "everywhere: 10 for reaching the goal",
        "everywhere: -1 for any other step",
        "table u0 -> u1 1 a call to wood, starting on any step without lava (only t.jsonl:1)",
    }
    assert "2 {table} -1 2 top > axe u1, ore u0 completes table" in lines("--line", 1)
    report = json.loads(cli("explain", "m.json", "t.jsonl", "--line", 1, "--json").stdout)
    assert [branch[0]["machine"] for branch in report["steps"][0]["stack"][0]["branches"]] == ["axe", "pick"]
    assert json.loads(cli("explain", "m.json", "--json").stdout)["parts"]["table"]["invented"]


def test_questions_about_a_parallel_call_are_predicted_rightly():
    traces = [Trace(steps("wood table ore pick axe"), "goal"), Trace(steps("lava"), "dead-end")]
    questions = rmlearn.suggest(TREE, traces)
    assert len(questions) == 10
    assert all(run(TREE, question.labels) == (question.prediction, len(question.labels)) for question in questions)


def test_distances_do_not_count_on_things_that_never_happened_together():
    learned = replace(TREE, exclusive=(TREE.propositions,))
    assert (explain(learned).tasks["top"].steps, explain(learned).one_at_a_time) == (5, True)
    together = library(x="u0 accept a; u0 reject b&!a", y="u0 accept b; u0 reject a&!b", top="u0 accept true x y")
    assert explain(replace(together, exclusive=(("a", "c"),))).tasks["top"].steps == 1
