"""Explaining, comparing, sampling and running machines with counters."""

import json
import warnings
from collections import Counter
from dataclasses import replace

import pytest
from counter_samples import (
    SMALL,
    counting,
    each_world,
    first_times,
    kitchen,
    oven,
    pickaxe,
    random_episodes,
    replayed,
    savings,
    stock,
    workshop,
)
from support import library, paying, steps, write_traces

import rmlearn
from rmlearn import BeliefRunner, InputError, Runner, Trace
from rmlearn.analysis import charts, counted_differences
from rmlearn.model.renaming import with_counters_renamed


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(charts, "_STEPS_TO_SWEEP", 5000)
    monkeypatch.setattr(counted_differences, "_MOST_STEPS", 3000)
    monkeypatch.setattr(counted_differences, "_STEPS_TO_SWEEP", 10_000)


def all_flags(count):
    """The goal needs every one of them."""
    needs = "&".join(f"had{n}>=1" for n in range(count))
    flags = {f"had{n}": 1 for n in range(count)}
    return counting(library(task=f"u0 accept go&{needs}"), ";".join(f"a{n}: had{n}+1" for n in range(count)), **flags)


def smelter():
    """Five stocks with no maximum, and tools that each need the one before."""
    effects = (
        "tree: wood+1; table: wood-2 bench+1; make1&bench>=1: wood-1 tool1+1; rock&tool1>=1: stone+1;"
        "make2&bench>=1: wood-1 stone-1 tool2+1; seam&tool1>=1: coal+1; vein&tool2>=1: iron+1; build: stone-4 oven+1;"
        "make3&oven>=1: wood-1 coal-1 iron-1 tool3+1; glint&tool3>=1: gem+1"
    )
    return counting(library(task="u0 accept sell&gem>=2"), effects)


@pytest.mark.parametrize(
    ("world", "fewest"), [(savings(), 7), (workshop(), 10), (oven(), 18), (pickaxe(), 8), (SMALL["errands"], 5)]
)
def test_the_shortest_ways_are_real_episodes(world, fewest):
    task = rmlearn.explain(world).tasks["task"]
    assert (task.steps, task.value, task.exhaustive_to) == (fewest, pytest.approx(0.9 ** (fewest - 1)), None)
    assert task.shortest_ways and {len(way) for way in task.shortest_ways} == {fewest}
    assert rmlearn.verify(world, [Trace(way, "goal") for way in task.shortest_ways]).ok


@pytest.mark.parametrize(("world", "fewest"), [(all_flags(22), 23), (smelter(), 20)])
def test_a_way_is_found_among_more_values_than_can_be_listed(little_room, world, fewest):
    task = rmlearn.explain(world).tasks["task"]
    assert task.exhaustive_to < fewest <= task.steps <= fewest + 3
    assert rmlearn.verify(world, [Trace(task.shortest_ways[0], "goal")]).ok


def test_the_best_play_of_a_task_that_pays_for_ever(little_room):
    bakery, flags = (rmlearn.explain(world).tasks["task"] for world in (stock(), first_times()))
    assert (bakery.best_play.repeated, bakery.value) == (({"bake"}, {"sell"}), pytest.approx(0.9 / (1 - 0.81)))
    assert flags.value == pytest.approx(sum(0.9**n for n in range(22)))
    soup = rmlearn.explain(kitchen()).tasks["task"].best_play.repeated
    assert (len(soup), soup.count(frozenset()), replayed(kitchen(), soup)[-1][0]) == (28, 19, 20)


def test_ways_count_on_the_labels_given():
    assert rmlearn.explain(savings(), labels=["tip", "bike"]).tasks["task"].steps == 13
    assert rmlearn.explain(savings(), labels=[["tip", "wage"], "bike"]).tasks["task"].steps == 5
    assert rmlearn.explain(savings(), labels=["rent", "bike"]).tasks["task"].steps is None


def test_the_command_says_what_things_cost(cli, tmp_path):
    rmlearn.save(pickaxe(), tmp_path / "m.json")
    assert "try_table takes 2 wood, adds 1 table" in " ".join(cli("explain", "m.json").stdout.split())
    assert json.loads(cli("explain", "m.json", "--json").stdout)["effects"][1]["take"] == {"wood": 2}
    write_traces(tmp_path / "t.jsonl", [Trace(steps("hit_tree try_table hit_tree try_table"), "incomplete")])
    account = json.loads(cli("explain", "m.json", "t.jsonl", "--line", "1", "--json").stdout)["steps"]
    assert [(step["counters"]["wood"], step["steps_left"]) for step in account] == [(1, 7), (1, 7), (2, 6), (0, 5)]
    assert "wood = 0, table = 1" in cli("explain", "m.json", "t.jsonl", "--line", "1").stdout


def test_the_command_words_rewards_for_the_labels_seen(cli, tmp_path):
    edges = "u0 u0 big&stock>=2; u0 u0 small&!big&stock>=1|small&stock>=1&!stock>=2"
    world = counting(paying(edges, [5, 2]), "fill: stock+1", stock=2)
    rmlearn.save(replace(world, exclusive=(("big", "small"),)), tmp_path / "m.json")
    assert ": 2 for small when stock >= 1\nGuards are shortened" in cli("explain", "m.json").stdout


@each_world
def test_a_machine_is_equivalent_to_its_unrolled_form_up_to_the_bound(world):
    with warnings.catch_warnings(record=True, action="always") as cut_short:
        flat = rmlearn.flatten(world)
    labels = world.propositions if len(world.propositions) > 5 else None
    comparison = rmlearn.compare(world, flat, labels=labels)
    assert comparison.equivalent == (not cut_short)
    assert comparison.equivalent or len(comparison.trace) == 21


@pytest.mark.parametrize(
    ("a", "b", "length"),
    [
        (savings(4), savings(5), 3),
        (oven(3), oven(4), 6),
        (stock(), paying("u0 u1 bake; u1 u0 sell", [0, 1]), 4),
        (library(task="u0 u1 bake; u1 accept sell"), stock(), 2),
    ],
)
def test_a_difference_is_a_shortest_real_episode(a, b, length):
    [found] = rmlearn.compare(a, b, labels=sorted({*a.propositions, *b.propositions})).differences
    assert (len(found.trace), found.is_shortest) == (length, True)
    (*ours, x), (*theirs, y) = replayed(a, found.trace), replayed(b, found.trace)
    assert ours == theirs and (found.a.reward, found.a.outcome) == x != y == (found.b.reward, found.b.outcome)


@pytest.mark.parametrize("world", [stock(), first_times(), smelter()])
def test_counters_that_differ_only_in_name_need_not_be_listed(little_room, world):
    other = with_counters_renamed(world, {name: f"my {name}" for name in world.counters.maxima})
    machine = other.machines["task"]
    edges = tuple(replace(edge, source="s", target=edge.target.replace("u0", "s")) for edge in machine.edges)
    machine = replace(machine, states=("s", *machine.states[1:]), initial="s", edges=edges)
    other = replace(other, machines={"task": machine})
    assert rmlearn.compare(world, other) and rmlearn.compare(world, other, labels=world.propositions)


def test_on_given_labels_the_order_of_effects_that_never_meet_does_not_matter():
    other = counting(stock(), "sell&loaves>=1: loaves-1; bake&!sell: loaves+1")
    assert rmlearn.compare(stock(), other, labels=["bake", "sell", []])
    assert len(rmlearn.compare(stock(), other, labels=["bake", "sell", ["bake", "sell"]]).trace) == 3


def test_beyond_what_can_be_listed_a_difference_is_still_found_or_the_limit_is_named(little_room):
    [found] = rmlearn.compare(all_flags(22), all_flags(21)).differences
    assert not found.is_shortest and replayed(all_flags(21), found.trace)[-1][1] == "goal"
    doubled = counting(paying("u0 u0 sell&loaves>=2", [1]), "bake: loaves+2; sell: loaves-2")
    with pytest.raises(InputError, match=r"too large to compare.*agree on all traces of up to \d+ steps"):
        rmlearn.compare(stock(), doubled)


@pytest.mark.parametrize("world", [*SMALL.values(), all_flags(12)])
def test_a_sample_fits_and_shows_every_ending(little_room, world):
    traces, machine = rmlearn.sample(world, 40), world.machines["task"]
    assert rmlearn.verify(world, traces).ok and traces == rmlearn.sample(world, 40)
    assert all(label <= set(world.propositions) for trace in traces for label in trace.labels)
    outcomes = Counter(trace.outcome for trace in traces)
    assert (outcomes["goal"] > 0, outcomes["dead-end"] > 0) == (bool(machine.accepting), bool(machine.rejecting))
    assert machine.accepting or sum(max(trace.rewards) > 0 for trace in traces) > 20


def test_a_sample_tells_a_machine_from_those_with_another_price_or_time():
    for make, number in ((savings, 12), (oven, 15), (kitchen, 20)):
        traces = rmlearn.sample(make(number), 150)
        assert not any(rmlearn.verify(make(other), traces).ok for other in (number - 1, number + 1))


@each_world
def test_the_runner_counts(world):
    runner = Runner(world)
    for labels in random_episodes(world, count=10):
        runner.reset()
        for label, expected in zip(labels, replayed(world, labels), strict=True):
            foreseen = runner.transition(runner.state, label)
            assert runner.step(label) == foreseen and foreseen[1:] == expected


def test_the_runner_shows_its_counters_and_can_suppose_others():
    runner = Runner(savings())
    runner.step("wage")
    assert runner.counters == {"coin": 2}
    assert [runner.transition(0, "bike", {"coin": coins}).done for coins in (11, 12)] == [False, True]
    for wrong in ({"coins": 1}, {"coin": -1}, {"coin": 37}, {"coin": 1.5}):
        with pytest.raises(InputError, match="counter"):
            runner.transition(0, "bike", wrong)


@pytest.mark.parametrize(("world", "most"), [(pickaxe(), 8), (oven(), 18), (kitchen(), 28), (smelter(), 23)])
def test_following_onward_reaches_the_prize(little_room, world, most):
    runner = Runner(world)
    assert any(runner.step(runner.onward()[-1]).reward for _ in range(most))


def test_a_timer_needs_the_empty_steps_that_a_file_left_out():
    trace = Trace(steps("knead bake"), "incomplete", empty_steps_removed=True)
    assert "after step 2 of 2, in state u0 of task: empty steps" in str(rmlearn.verify(oven(), [trace]).mismatches[0])
    assert rmlearn.verify(savings(), [replace(trace, labels=steps("wage tip"))]).ok


@pytest.mark.parametrize("use", [BeliefRunner, rmlearn.state_values])
def test_what_needs_every_state_listed_refuses_counters_by_name(use):
    with pytest.raises(InputError, match=r"counter.*flat"):
        use(savings())
    assert use(rmlearn.flatten(savings()))
