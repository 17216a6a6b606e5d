import itertools
import pickle

import pytest
from corridor import LEFT, RIGHT, Corridor
from counter_samples import counting, first_times, stock
from gymnasium.utils.env_checker import check_env
from support import library

from rmlearn import InputError
from rmlearn.rl import Episode, HierarchicalAgent, Learning, QAgent, RunMachine, Shaping, SoftQAgent, Task

SHOP = counting(
    library(task="u0 accept buy&coin>=2; u0 reject pit&!coin>=1&!buy"), "work: coin+1; toll: coin-1", coin=3
)


def street(judge=None):
    return Corridor("pit work - toll buy", 2, judge)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_agent_sees_the_counters_as_a_vector():
    env = RunMachine(street(), SHOP)
    check_env(env, skip_render_check=True)
    assert env.reset()[1]["dead_ends"] == ({"pit"},)
    observation, *_, info = env.step(LEFT)
    assert (observation["counters"].tolist(), info["dead_ends"], info["progress"]) == ([1], (), ({"work"},))
    assert env.observation_space["counters"].high.tolist() == [3]
    flat = RunMachine(street(), SHOP, observe="one-hot")
    flat.reset()
    assert (observation := flat.step(LEFT)[0]) in flat.observation_space and observation[-1] == 1


def test_millions_of_states_are_never_listed():
    env = RunMachine(Corridor("a0 a1 a2", 1), first_times())
    env.reset()
    results = [env.step(action) for action in (LEFT, RIGHT, LEFT)]
    assert [result[1] for result in results] == [1, 1, 0] and results[-1][0]["counters"].sum() == 2
    with pytest.raises(InputError, match="4,194,304 states"):
        RunMachine(street(), first_times(), shaping=Shaping(0.9))


@pytest.mark.parametrize(("world", "cells"), [(SHOP, "pit work - toll buy"), (stock(), "- bake - sell")])
def test_shaping_leaves_the_best_policy_unchanged(world, cells):
    """What it adds to a return depends only on where the episode stands, and is the same for all that have ended."""
    shaped, plain = (RunMachine(Corridor(cells, 2), world, shaping=each) for each in (Shaping(0.9, 0.8), None))
    shaped, added = pickle.loads(pickle.dumps(shaped)), {}
    for actions in itertools.product((LEFT, RIGHT), repeat=8):
        shaped.reset(), plain.reset()
        total = 0
        for step, action in enumerate(actions):
            (seen, reward, ended, _, info), (_, own, *_) = shaped.step(action), plain.step(action)
            assert info["counterfactual"]["reward"][0] == reward
            total += 0.9**step * (reward - own)
            where = "ended" if ended else (step, *seen["counters"])
            assert added.setdefault(where, total) == pytest.approx(total)
            if ended:
                break
    assert added[0, 1] > added[0, 0]


@pytest.mark.parametrize("kind", [QAgent, SoftQAgent])
def test_a_tabular_agent_learns_on_the_unrolled_machine(kind):
    task = Task("task", street(SHOP), max_steps=30)
    agent = kind(task, SHOP, Learning(discount=0.9, epsilon=0.4))
    for _ in range(150):
        agent.play(Episode(task))
    agent.play(episode := Episode(task), learn=False)
    assert episode.outcome == "goal"


def test_the_hierarchical_agent_refuses_counters_by_name():
    task = Task("task", street(SHOP))
    with pytest.raises(InputError, match="has counters"):
        HierarchicalAgent(task, SHOP).play(Episode(task))
