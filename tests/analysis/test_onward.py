"""Which labels lead onward."""

import pickle
import random
from dataclasses import replace

import pytest
from machine_samples import any_order, braid, two_stop_patrol
from strategies import PROPOSITIONS, parallel_hierarchy
from support import ROOT, all_labels, library, paying, reached

import rmlearn
from rmlearn import InputError, Runner


def names(labels):
    return [",".join(sorted(label)) for label in labels]


def test_following_any_of_them_is_a_shortest_way():
    for seed in range(25):
        world, rng = parallel_hierarchy(seed), random.Random(seed)
        labels, runner, steps = rng.sample(all_labels(PROPOSITIONS), 6), Runner(world), 0
        if (fewest := reached(world, labels).get("goal")) is not None:
            while onward := runner.onward(labels):
                runner.step(rng.choice(onward))
                steps += 1
            assert (runner.outcome, steps) == ("goal", fewest)


def test_by_default_they_come_from_the_guards():
    runner = Runner(library(key="u0 accept key&!lava; u0 reject lava", task="u0 u1 true key; u1 accept door&push"))
    assert names(runner.onward()) == ["key"]
    runner.step("key")
    assert names(pickle.loads(pickle.dumps(runner)).onward()) == ["door,push"]


def test_a_short_cut_that_no_step_offers_is_not_counted_on():
    world = library(task="u0 accept a&b; u0 u1 a&!b; u1 accept b")
    assert names(Runner(world).onward()) == ["a,b"]
    assert Runner(world).onward(["a", "b"]) == ["a"]
    assert names(Runner(replace(world, exclusive=(("a", "b"),))).onward()) == ["a"]


def test_the_steps_at_hand_need_not_be_enough_for_the_goal():
    assert Runner(any_order(3)).onward(["e01", ["e02", "coin"], "lava", []]) == ["e01", ["e02", "coin"]]
    assert Runner(any_order(3)).onward([]) == []
    with pytest.raises(InputError, match="not the text"):
        Runner(any_order(3)).onward("e01")


def test_vast_hierarchies_are_not_made_flat():
    assert len(Runner(any_order(40)).onward()) == 40
    runner = Runner(braid(20))
    runner.step(["x00", "y00"])
    assert names(runner.onward()) == ["y01", "z00"]


def test_a_task_that_pays_for_ever_leads_round_to_each_reward():
    runner, seen = Runner(two_stop_patrol()), []
    for _ in range(4):
        seen += runner.onward(["a", "b", "pit", []])
        runner.step(seen[-1])
    assert seen == ["a", "b", "a", "b"]


def test_a_far_reward_leads_onward_and_a_dead_end_never_does():
    lap = "; ".join(f"u{n} u{(n + 1) % 400} {'ab'[n % 2]}&!lava" for n in range(400))
    assert names(Runner(paying(f"{lap}; u0 reject lava", [-1] * 399 + [0, 0], idle=-1)).onward()) == ["a"]


def test_raw_steps_are_labelled_by_the_definitions():
    runner = Runner(rmlearn.load(ROOT / "tests" / "data" / "version-3.json"))
    runner.reset(params={"first": "red"})
    idle = {"heat": 50, "draught": 0.1}
    steps = [idle, idle | {"open(green)": True}, idle | {"open(red)": True}]
    assert runner.onward(steps) == steps[2:]
