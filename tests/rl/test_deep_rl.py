"""What deep RL libraries ask of the wrappers: plain observations, and specs that can be saved."""

import gymnasium
import numpy as np
import pytest
from corridor import LEFT, TO_THE_GOAL, WORLD, Corridor, corridor, play
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TransformObservation
from machine_samples import any_order
from support import library

from rmlearn import InputError, Runner
from rmlearn.rl import RecordTraces, RunMachine, Shaping

pytestmark = pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")

HAS_KEY = Runner(WORLD).step("key").state


def lake_label(observation, action, info):
    return {"hole": observation in (5, 7, 11, 12), "gift": observation == 15}


def in_a_dict(key):
    return TransformObservation(corridor(), lambda cell: {key: cell}, spaces.Dict({key: spaces.Discrete(5)}))


def test_the_state_goes_beside_the_keys_of_a_dict():
    env = RunMachine(in_a_dict("cell"), WORLD, observe="beside")
    assert play(env, [LEFT])[0][0] == {"cell": 1, "machine": HAS_KEY}
    check_env(env, skip_render_check=True)


def test_the_state_goes_one_hot_after_a_box():
    box = TransformObservation(
        corridor(), lambda cell: np.full((2, 1), cell, np.uint8), spaces.Box(0, 4, (2, 1), np.uint8)
    )
    env = RunMachine(box, WORLD, observe="one-hot")
    assert play(env, [LEFT])[0][0].tolist() == [1, 1, *np.eye(4)[HAS_KEY]]
    assert env.observation_space.high.tolist() == [4, 4, 1, 1, 1, 1]
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("env", "observe", "message"),
    [
        (corridor(), "beside", "needs a Dict"),
        (in_a_dict("machine"), "beside", "without the key"),
        (corridor(), "x", "one of"),
    ],
)
def test_an_observation_that_cannot_be_made_is_refused(env, observe, message):
    with pytest.raises(InputError, match=message):
        RunMachine(env, WORLD, observe=observe)


def test_a_task_too_large_to_make_flat_runs():
    world, cells = any_order(14), " ".join(["lava", *(f"e{n:02}" for n in range(14))])
    steps = play(RunMachine(Corridor(cells, 0), world), [1] * 14)
    runner = Runner(world)
    assert [(s[0]["machine"], s[1], s[2]) for s in steps] == [
        ((move := runner.step(f"e{n:02}")).state, move.reward, move.done) for n in range(14)
    ]
    assert steps[0][4]["dead_ends"] == ({"lava"},)
    with pytest.raises(InputError, match="shaping needs"):
        RunMachine(corridor(), world, shaping=Shaping(0.9))


def test_one_hot_gives_each_machine_of_a_vast_task_bits_of_its_own():
    env = RunMachine(Corridor("- e00 e01", 0), world := any_order(70), observe="one-hot")
    assert [step[0][3:].sum() for step in play(env, [1, 1])] == [1 + 69, 1 + 68]
    assert env.observation_space.shape == (3 + 70 + 2 + 2,)
    with pytest.raises(InputError, match="give observe='one-hot'"):
        RunMachine(corridor(), world)


@pytest.mark.filterwarnings("error", "ignore:.*is different from the unwrapped version")
@pytest.mark.parametrize("order", ["record", "run", "record run"])
def test_the_wrappers_pass_gymnasiums_checks_and_are_remade_from_their_spec(order, tmp_path):
    lake, env = library(lake="u0 accept gift&!hole; u0 reject hole"), gymnasium.make("FrozenLake-v1")
    for wrapper in order.split():
        if wrapper == "record":
            env = RecordTraces(env, tmp_path / "lake.jsonl", lake_label)
        else:
            env = RunMachine(env, lake, lake_label, shaping=Shaping(0.9))
    check_env(env, skip_render_check=True)
    assert str(gymnasium.make(env.spec)) == str(env)


def test_specs_survive_json(tmp_path):
    lake = library(lake="u0 accept gift&!hole; u0 reject hole")
    env = RecordTraces(gymnasium.make("FrozenLake-v1"), tmp_path / "lake.jsonl", lake_label, readings="x")
    env = RunMachine(env, lake, lake_label, shaping=Shaping(0.9), labels=["hole"], observe="one-hot")
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.spec == env.spec

    def first_step(env):
        env.reset(seed=0)
        observation, reward, *_, info = env.step(1)
        return observation.tolist(), reward, info["dead_ends"]

    assert first_step(again) == first_step(env)


def test_a_function_can_be_named():
    env = RunMachine(corridor(), WORLD, "rmlearn.rl.labelling:label_in_info")
    assert play(env, TO_THE_GOAL)[-1][1] == 1
    with pytest.raises(InputError, match="does not name a function"):
        RunMachine(corridor(), WORLD, "rmlearn:nothing")
