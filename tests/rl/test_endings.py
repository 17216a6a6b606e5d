"""How the wrappers and tasks tell where an environment's episodes end, and whether in a goal."""

import gymnasium
import numpy as np
import pytest
from chancy import door, gamble
from corridor import LEFT, RIGHT, TO_THE_GOAL, WORLD, corridor, play
from gymnasium.wrappers import Autoreset, TimeLimit
from support import library

import rmlearn
from rmlearn import InputError
from rmlearn.rl import Episode, RecordTraces, RunMachine, Task

BLIND = library(task="u0 accept unicorn")


class Script(gymnasium.Env):
    """Pays these rewards and ends. `infos` are by step."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, rewards, infos=(), terminates=True):
        self.rewards, self.infos, self.terminates = rewards, dict(enumerate(infos)), terminates

    def reset(self, **_):
        self.time = -1
        return 0, {}

    def step(self, action):
        self.time += 1
        ends, info = self.time == len(self.rewards) - 1, {"label": "a"} | self.infos.get(self.time, {})
        return 0, self.rewards[self.time], ends and self.terminates, ends and not self.terminates, info


@pytest.fixture(params=["recorder", "task"])
def judged(request, tmp_path):
    def judge(env, **options):
        if request.param == "recorder":
            play(RecordTraces(env, tmp_path / "t.jsonl", **options), [0] * len(env.rewards))
            trace = rmlearn.read_traces(tmp_path / "t.jsonl")[-1]
        else:
            episode = Episode(Task("task", env, **options))
            while not episode.is_over:
                episode.step(0)
            trace = episode.trace()
        return trace.outcome, len(trace.labels)

    return judge


@pytest.mark.parametrize(
    ("rewards", "outcome"),
    [([0, 1], "goal"), ([0, 0], "dead-end"), ([0, -1], "dead-end"), ([-1, 20], "goal"), ([-0.1, -1], "dead-end")],
)
def test_the_sign_decides_where_it_is_unambiguous(judged, rewards, outcome):
    assert judged(Script(rewards)) == (outcome, 2)


@pytest.mark.parametrize("rewards", [[1, 1], [0.2, 0], [0.2, -100], [-1, -1], [-1, 0], [0, np.nan]])
def test_an_ambiguous_sign_asks_for_is_goal(judged, rewards):
    with pytest.raises(InputError, match=r"ordinary steps have paid.*is_goal"):
        judged(Script(rewards))
    assert judged(Script(rewards), is_goal=lambda *_: False) == ("dead-end", 2)


@pytest.mark.parametrize("key", ["success", "is_success"])
def test_success_is_read_under_either_name_whatever_the_rewards(judged, key):
    no, yes = {key: np.float32(0)}, {key: 1.0}
    assert judged(Script([2, 3, 4], [no, yes, no], terminates=False)) == ("goal", 2)
    assert judged(Script([2, 3], [no, no], terminates=False)) == ("incomplete", 2)
    assert judged(Script([2, 3], [no, no])) == ("dead-end", 2)
    for value in (0.03, np.nan, "false"):
        with pytest.raises(InputError, match="not true or false"):
            judged(Script([0], [{key: value}]))


def test_cartpoles_fall_is_neither_recorded_as_a_goal_nor_a_success(tmp_path):
    env = RecordTraces(gymnasium.make("CartPole-v1"), tmp_path / "t.jsonl", lambda *_: "up")
    with pytest.raises(InputError, match="is_goal"):
        play(env, [0] * 20)
    env.close()
    assert (tmp_path / "t.jsonl").read_text() == ""
    assert play(RunMachine(Script([1, 1]), BLIND), [0, 0])[-1][4]["is_success"] is False


def test_what_earlier_episodes_paid_is_remembered():
    task = Task("task", env := Script([1], terminates=False))
    Episode(task).step(0)
    env.terminates = True
    with pytest.raises(InputError, match="is_goal"):
        Episode(task).step(0)


@pytest.fixture(params=["recorder", "machine"])
def wrap(request, tmp_path):
    if request.param == "recorder":
        return lambda env: RecordTraces(env, tmp_path / "t.jsonl")
    return lambda env: RunMachine(env, WORLD)


@pytest.mark.parametrize("value", [0.03, np.float32(0.03), np.nan])
def test_a_measurement_is_no_truth_value(wrap, value):
    env = Script([0], [{"label": {"tilt": value}}])
    with pytest.raises(InputError, match="tilt"):
        play(wrap(env), [0])
    with pytest.raises(InputError, match="tilt"):
        Episode(Task("task", env)).step(0)


def test_resets_that_a_wrapper_cannot_see_are_refused(wrap):
    with pytest.raises(InputError, match=r"other way round: Autoreset\("):
        wrap(TimeLimit(Autoreset(corridor()), 9))
    env = wrap(inner := corridor())
    play(env, TO_THE_GOAL)
    inner.reset()
    with pytest.raises(InputError, match="went on after its episode had ended"):
        env.step(LEFT)


def test_autoreset_outside_keeps_every_episode(tmp_path):
    env = Autoreset(RunMachine(RecordTraces(corridor(), tmp_path / "t.jsonl"), WORLD))
    results = play(env, [*TO_THE_GOAL, LEFT] * 3)
    assert [result[2] for result in results] == [False, False, False, True, False] * 3
    assert [trace.outcome for trace in rmlearn.read_traces(tmp_path / "t.jsonl")] == ["goal"] * 3


@pytest.mark.parametrize("limit", ["inside", "outside"])
def test_truncated_episodes_count_in_the_success_rate(limit):
    env = (
        RunMachine(TimeLimit(corridor(), 4), WORLD)
        if limit == "inside"
        else TimeLimit(RunMachine(corridor(), WORLD), 4)
    )
    ends = [play(env, actions)[-1] for actions in [TO_THE_GOAL, *[[RIGHT] * 4] * 4]]
    assert [end[4]["is_success"] for end in ends] == [True] + [False] * 4


@pytest.mark.parametrize("key", ["success", "is_success"])
def test_the_environments_own_success_is_handed_on(key):
    env = RunMachine(Script([1, 1], [{key: 0.0}, {key: 1.0}], terminates=False), BLIND)
    assert [result[4]["is_success"] for result in play(env, [0, 0])] == [False, True]


@pytest.mark.parametrize(("paid", "outcome"), [(1, "goal"), (0, "incomplete")])
def test_the_environment_decides_an_ending_that_is_left_to_chance(paid, outcome):
    script = Script([0, 0, paid], [{"label": name} for name in ("key", "door", "door")], terminates=bool(paid))
    (env := RunMachine(script, door(0.7))).reset()
    steps = [env.step(0) for _ in range(3)]
    assert [(reward, info["outcome"]) for _, reward, _, _, info in steps[1:]] == [(0, "incomplete"), (paid, outcome)]
    assert (steps[0][4]["progress"], steps[2][4]["is_success"]) == (({"door"},), bool(paid))


def test_a_draw_that_another_state_would_have_made_is_no_experience():
    (env := RunMachine(Script([0, 0, 0], [{"label": "door"}, {"label": "key"}]), door(0.7))).reset()
    assert [env.step(0)[4]["counterfactual"]["valid"][:2].tolist() for _ in range(2)] == [[True, False], [True, True]]


def test_a_dead_end_that_is_left_to_chance_is_the_environments_too():
    (env := RunMachine(Script([-1], [{"label": "roll"}]), gamble())).reset()
    assert env.step(0)[4]["outcome"] == "dead-end"
