"""What the recorder makes of rewards that are arrays, and of bookkeeping among a step's keys."""

import numpy as np
import pytest

from rmlearn import InputError, InputWarning, Trace, read_traces

gymnasium = pytest.importorskip("gymnasium")
from rmlearn.rl.recording import RecordTraces  # noqa: E402


class TwoSteps(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, shape=(), key="b"):
        self.shape, self.key = shape, key

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, np.full(self.shape, 2.0 * action), action == 1, False, {"label": {"a": 1, self.key: action}}


def record(path, **settings):
    for _ in range(2):
        env = RecordTraces(TwoSteps(**settings), path, rewards=True)
        env.reset()
        env.step(0)
        env.step(1)
    return path


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_reward_may_be_an_array_of_one(tmp_path, shape):
    assert read_traces(record(tmp_path / "a.jsonl", shape=shape))[1] == Trace(["a", ["a", "b"]], "goal", rewards=[0, 2])


def test_several_rewards_are_refused(tmp_path):
    with pytest.raises(InputError, match="reward is one number"):
        record(tmp_path / "a.jsonl", shape=(2,))


@pytest.mark.parametrize("key", ["return", "done", "t", "step"])
def test_bookkeeping_does_not_become_a_proposition(tmp_path, key):
    with pytest.warns(InputWarning, match=f"'{key}'"):
        assert read_traces(record(tmp_path / "a.jsonl", key=key))[1].labels == ({"a"}, {"a"})


def test_a_score_needs_an_option_but_red_does_not(tmp_path):
    with pytest.raises(InputError, match="--column proposition=score"):
        read_traces(record(tmp_path / "a.jsonl", key="score"))
    assert read_traces(record(tmp_path / "b.jsonl", key="r"))[1].labels[1] == {"a", "r"}
