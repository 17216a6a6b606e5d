import math
import random
from dataclasses import replace

import pytest
from support import all_labels, library, paying, steps

from rmlearn import BeliefRunner, Fit, InputError, Library, Rates, Runner, Sensing

KEY_DOOR = library(task="u0 u1 key&!lava; u0 reject lava; u1 accept door&!lava; u1 reject lava")


@pytest.mark.parametrize(
    "world",
    [
        library(task="u0 u1 a&b|a&c|b&c; u0 reject !a&!b&c; u1 accept a|b; u1 u0 !a&!b"),
        library(left="u0 u1 a; u1 accept b", right="u0 accept c", task="u0 u1 true left right; u1 accept a"),
        paying("u0 u1 a; u1 u1 b&!c; u1 accept c", [2, 0.5, 7], idle=-1),
    ],
    ids=["overlapping terms", "parallel calls", "rewards"],
)
def test_the_belief_is_the_average_over_all_true_labels(world):
    rng, exact, runner = random.Random(0), Runner(world), BeliefRunner(world)
    belief = runner.reset()
    for _ in range(5):
        chances = {name: rng.random() for name in "abc"}
        expected, reward = [0] * exact.n_states, 0
        for state, share in enumerate(belief):
            for label in all_labels("abc"):
                weight = share * math.prod(p if name in label else 1 - p for name, p in chances.items())
                expected[(move := exact.transition(state, label)).state] += weight
                reward += weight * move.reward
        belief, paid, *_ = runner.step(chances)
        assert (belief, paid) == (pytest.approx(expected), pytest.approx(reward))


def test_certain_labels_give_the_runners_states():
    runner, exact = BeliefRunner(KEY_DOOR), Runner(KEY_DOOR)
    for label in steps("door - key key door"):
        assert runner.step(label).belief[exact.step(label).state] == 1


def test_whether_the_episode_ended_is_evidence():
    runner = BeliefRunner(KEY_DOOR)
    assert runner.step({"key": 0.5, "lava": 0.2}).dead_end == pytest.approx(0.2)
    runner.reset()
    assert sorted(runner.step({"key": 0.5, "lava": 0.2}, ended=False).belief) == pytest.approx([0, 0, 0.5, 0.5])
    last = runner.step({"door": 1, "lava": 0.2}, ended=True)
    assert (last.goal, last.reward, last.dead_end) == pytest.approx((2 / 3, 2 / 3, 1 / 3))


def test_an_ending_that_the_machine_holds_impossible_is_passed_over():
    assert BeliefRunner(KEY_DOOR).step({"door": 0.9}, ended=True).belief == (1, 0, 0, 0)


def test_recorded_rates_weigh_plain_labels():
    sensing = Sensing("label-noise", 0, 0, (Rates("lava", misses=0, false_alarms=0.1, frequency=0.1),))
    fit = Fit("likelihood", 0, 0, "all", (), (), sensing=sensing)
    world = Library({"task": replace(KEY_DOOR.machines["task"], fit=fit)})
    assert BeliefRunner(world).step(["lava"]).dead_end == pytest.approx(0.1 / 0.19)
    assert BeliefRunner(world, label_noise=False).step(["lava"]).dead_end == 1
    assert BeliefRunner(world).step({"lava": True, "key": 0}).dead_end == pytest.approx(0.1 / 0.19)
    with pytest.raises(InputError, match="label_noise=False"):
        BeliefRunner(world).step({"lava": 0.9})


@pytest.mark.parametrize("value", [1.5, -0.1, math.nan, "high"])
def test_what_is_no_probability_is_refused(value):
    with pytest.raises(InputError, match="'key'"):
        BeliefRunner(KEY_DOOR).step({"key": value})
