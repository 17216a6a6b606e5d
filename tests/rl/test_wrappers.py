"""The Gymnasium wrappers, and shaping."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from corridor import LEFT, RIGHT, TO_THE_GOAL, WORLD, Corridor, corridor, optimum, play, soft_max, value_iteration
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from support import ROOT, library, steps
from worlds import Meddling

import rmlearn
from rmlearn import InputError, Library, Runner, Trace
from rmlearn.model.flat import unfold
from rmlearn.rl import Episode, RecordTraces, RunBelief, RunMachine, Shaping, Task
from rmlearn.rl.table import MachineTable

START, HAS_KEY = 0, Runner(WORLD).step("key").state


def trace(text, outcome, task=None, rewards=None):
    return Trace(steps(text), outcome, task, rewards)


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.jsonl.gz"])
def test_each_way_of_ending_is_recorded(name, tmp_path):
    env = RecordTraces(TimeLimit(corridor(), 4), tmp_path / name, task="escape")
    for actions in (TO_THE_GOAL, [LEFT, LEFT], [RIGHT] * 6, [LEFT], [], [RIGHT]):
        play(env, actions)
    env.close()
    env.close()
    assert list(rmlearn.read_traces(tmp_path / name)) == [
        trace("key - - door", "goal", "escape"),  # Truncated as well.
        trace("key lava", "dead-end", "escape"),
        trace("- door door door", "incomplete", "escape"),
        trace("key", "incomplete", "escape"),
        trace("-", "incomplete", "escape"),
    ]


def test_rewards_and_another_test_of_goals(tmp_path):
    env = RecordTraces(corridor(), tmp_path / "t.jsonl", is_goal=lambda reward, info: reward == 0, rewards=True)
    play(env, [LEFT, LEFT])
    play(env, TO_THE_GOAL)
    expected = [trace("key lava", "goal", rewards=[0, 0]), trace("key - - door", "dead-end", rewards=[0, 0, 0, 1])]
    assert list(rmlearn.read_traces(tmp_path / "t.jsonl")) == expected


def test_earlier_traces_are_kept_even_without_a_last_line_break(tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"outcome": "incomplete", "trace": [["door"]]}')
    play(RecordTraces(corridor(), path), [LEFT, LEFT])
    assert list(rmlearn.read_traces(path)) == [trace("door", "incomplete"), trace("key lava", "dead-end")]


def test_a_crash_loses_no_finished_episode(tmp_path):
    script = f"""
import os
from corridor import TO_THE_GOAL, corridor, play
from rmlearn.rl import RecordTraces
env = RecordTraces(corridor(), {str(tmp_path / "t.jsonl")!r})
play(env, TO_THE_GOAL)
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests" / "helpers", timeout=120).returncode == 9
    assert list(rmlearn.read_traces(tmp_path / "t.jsonl")) == [trace("key - - door", "goal")]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        RecordTraces(corridor(), tmp_path / "missing" / "t.jsonl")
    with pytest.raises(InputError, match="give a labelling function"):
        play(RunMachine(gymnasium.make("FrozenLake-v1"), WORLD), [0])
    with pytest.raises(InputError, match="collection of proposition names"):
        play(RecordTraces(corridor(), tmp_path / "t.jsonl", lambda *_: None), [0])
    with pytest.raises(TypeError, match="expected a Library"):
        RunMachine(corridor(), "machine.json")


def test_the_machine_is_observed_pays_and_ends_the_episode():
    results = play(RunMachine(corridor(judge=None), WORLD), TO_THE_GOAL)
    assert results[0][0] == {"observation": 1, "machine": HAS_KEY}
    assert [result[1:3] for result in results] == [(0, False)] * 3 + [(1, True)]
    assert (results[-1][4]["outcome"], results[-1][4]["env_reward"]) == ("goal", 0)


def test_advice_follows_the_state_through_calls():
    world = library(fetch="u0 u1 key; u1 accept door", task="u0 u1 !lava fetch; u0 reject lava; u1 accept key")
    env = RunMachine(corridor(judge=None), world)
    infos = [env.reset()[1], *(env.step(action)[4] for action in TO_THE_GOAL)]
    key, door, lava = ((frozenset([name]),) for name in ("key", "door", "lava"))
    assert [info["progress"] for info in infos] == [key, door, door, door, key]
    assert [info["dead_ends"] for info in infos] == [lava, (), (), (), ()]


def test_a_step_back_is_no_progress():
    env = RunMachine(corridor(judge=None), library(task="u0 u1 key; u1 u0 drop&!door; u1 accept door"))
    assert play(env, [LEFT])[0][4]["progress"] == (frozenset(["door"]),)


def test_counterfactual_experience_is_what_each_state_would_have_met():
    runner, (*_, info) = Runner(WORLD), play(RunMachine(corridor(), WORLD), [RIGHT, RIGHT])[-1]
    experience = info["counterfactual"]
    assert list(np.flatnonzero(experience["valid"])) == [START, HAS_KEY]
    for state in (START, HAS_KEY):
        result = runner.transition(state, "door")
        assert [experience[key][state] for key in ("next_state", "reward", "terminated")] == [*result[:2], result.done]


def test_an_ending_caused_by_the_task_says_nothing_about_other_states():
    *_, info = play(RunMachine(corridor(), WORLD), TO_THE_GOAL)[-1]
    assert list(np.flatnonzero(info["counterfactual"]["valid"])) == [HAS_KEY]


def test_a_machines_verdicts_are_never_recorded_as_the_truth(tmp_path):
    hasty, path = library(escape="u0 accept key"), tmp_path / "t.jsonl"
    with pytest.raises(InputError, match="the other way round"):
        RecordTraces(TimeLimit(RunMachine(corridor(), hasty), 9), path)
    with pytest.raises(InputError, match="the other way round: RunBelief"):
        RecordTraces(RunBelief(corridor(), hasty), path)
    assert not path.exists()
    play(env := RunMachine(RecordTraces(corridor(), path), hasty), [LEFT])
    env.close()
    assert rmlearn.read_traces(path) == [trace("key", "incomplete")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", None),
        ("new.tsv.gz", None),
        ("machine.json", rmlearn.export(WORLD, "json").encode()),
        ("array.json", b'[{"outcome": "goal", "trace": [["door"]]}]'),
        ("examples.json", b'{"goal_examples": [[["door"]]]}'),
        ("steps.txt", b"episode,label,outcome\n1,door,goal\n"),
        ("plain.jsonl.gz", b'{"outcome": "goal", "trace": [["door"]]}'),
        ("picture", b"\x89PNG\xff"),
    ],
)
def test_only_json_lines_are_appended_to(name, content, tmp_path):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="JSON Lines"):
        RecordTraces(corridor(), tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content] * bool(content)


def test_success_is_a_goal_without_termination(tmp_path):
    env = Meddling(corridor(None), lambda _, step: (*step[:4], step[4] | {"is_success": step[0] == 4}))
    play(RecordTraces(env, tmp_path / "t.jsonl"), [*TO_THE_GOAL, LEFT])
    episode = Episode(Task("escape", env))
    for action in TO_THE_GOAL:
        episode.step(action)
    assert rmlearn.read_traces(tmp_path / "t.jsonl") == [trace("key - - door", "goal")]
    assert (episode.outcome, episode.is_over) == ("goal", True)


@pytest.mark.parametrize(
    ("edges", "is_goal", "is_success"),
    [
        ("u0 accept end", None, True),
        ("u0 accept end", lambda *_: False, False),
        ("u0 accept unicorn", None, False),
        ("u0 accept unicorn", lambda *_: True, True),
    ],
)
def test_success_where_every_step_costs(edges, is_goal, is_success):
    cliff = gymnasium.make("CliffWalking-v1")
    env = RunMachine(cliff, library(cliff=edges), lambda cell, *_: {"end": cell == 47}, is_goal=is_goal)
    assert play(env, [0, *[1] * 11, 2])[-1][4]["is_success"] is is_success


def test_an_ending_that_the_machine_does_not_see_ends_the_episode_and_its_potential():
    unaware, shaping = library(escape="u0 u1 key; u1 accept door"), Shaping(0.95)
    _, reward, terminated, _, info = play(RunMachine(corridor(), unaware, shaping=shaping), [LEFT, LEFT])[-1]
    assert (terminated, info["outcome"]) == (True, "incomplete")
    assert reward == pytest.approx(-shaping.potentials(unaware)[Runner(unaware).step("key").state])


def test_vector_environments_whose_resets_give_labels_as_mappings():
    class Mapped(Corridor):
        def reset(self, **options):
            return super().reset(**options)[0], {"label": {"key": False}}

    envs = SyncVectorEnv([lambda: RunMachine(Mapped("lava key - - door", 2, WORLD), WORLD)] * 2)
    envs.reset()
    infos = [envs.step([LEFT, action])[4] for action in (RIGHT, LEFT, LEFT)]
    assert list(infos[-1]["label"]) == [set(), {"key"}]


def wrapped(path):
    return RunMachine(RecordTraces(TimeLimit(corridor(), 8), path), WORLD)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_vector_environments_share_a_file(vector, mode, tmp_path):
    envs, rng = vector([partial(wrapped, tmp_path / "t.jsonl")] * 3, autoreset_mode=mode), np.random.default_rng(0)
    envs.reset(seed=0)
    goals = ends = 0
    for _ in range(60):
        observations, rewards, terminated, truncated, infos = envs.step(rng.integers(2, size=3))
        assert observations in envs.observation_space
        goals, ends = goals + rewards.sum(), ends + terminated.sum()
        for state, progress in zip(observations["machine"], infos["progress"], strict=True):
            assert progress == {START: ({"key"},), HAS_KEY: ({"door"},)}.get(state, ())
        if "counterfactual" in infos:
            assert infos["counterfactual"]["reward"].shape == (3, Runner(WORLD).n_states)
        if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            envs.reset(options={"reset_mask": terminated | truncated})
    envs.close()
    traces = list(rmlearn.read_traces(tmp_path / "t.jsonl"))
    outcomes = [trace.outcome for trace in traces]
    assert (outcomes.count("goal"), outcomes.count("dead-end")) == (goals, ends - goals)
    assert goals > 0
    assert rmlearn.verify(WORLD, traces).ok


def test_shaped_returns_differ_by_the_first_potential_alone():
    shaping = Shaping(0.95)
    env, first = RunMachine(corridor(), WORLD, shaping=shaping), shaping.potentials(WORLD)[START]
    for actions, plain in ((TO_THE_GOAL, 0.95**3), ([LEFT, LEFT], 0)):
        rewards = [result[1] for result in play(env, actions)]
        assert rewards[0] > 0
        assert sum(0.95**step * reward for step, reward in enumerate(rewards)) == pytest.approx(plain - first)


@pytest.mark.parametrize("temperature", [0, 0.05])
@pytest.mark.parametrize("idle_reward", [0, -0.02])
def test_shaping_keeps_the_optimal_policy(temperature, idle_reward):
    world = Library({"escape": replace(WORLD.machines["escape"], idle_reward=idle_reward)})
    table = MachineTable(unfold(world), shaping=Shaping(0.9, temperature=temperature))

    def shaped_step(state, label):
        return [column[state] for column in table.experience(state, frozenset(label), False)[:3]]

    def advantages(q):
        """They decide the policy: greedy takes those of 0, and soft takes each in proportion to exp(A / T)."""
        return (q - soft_max(q, temperature, 1)[:, None])[..., table.inner]

    plain = optimum(corridor(), world, None, 0.9, temperature)
    shaped = value_iteration(corridor(), table.n_states, shaped_step, 0.9, temperature)
    assert np.abs(plain - shaped).max() > 0.1
    assert advantages(shaped) == pytest.approx(advantages(plain), abs=1e-9)


@pytest.mark.parametrize("discount", [0.8, 0.9, 0.99])
def test_potentials_discount_an_edge_like_many_steps_unless_told(discount):
    assert Shaping(discount).potentials(WORLD)[START] == pytest.approx(discount**20)
    assert Shaping(discount, machine_discount=0.5).potentials(WORLD)[START] == pytest.approx(0.5)
    assert Shaping(1).potentials(WORLD)[START] == pytest.approx(0.9)
