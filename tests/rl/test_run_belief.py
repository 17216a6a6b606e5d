import gymnasium
import pytest
from corridor import RIGHT, TO_THE_GOAL, WORLD, corridor, play
from gymnasium.utils.env_checker import data_equivalence

from rmlearn import InputError
from rmlearn.rl import RunBelief, RunMachine, Shaping


def blurred(observation, action, info):
    return {name: 0.9 if name in info["label"] else 0.05 for name in ("key", "door", "lava")}


def test_on_certain_labels_it_pays_and_ends_as_the_machine_does():
    sure, exact = (
        play(wrap(corridor(None), WORLD, shaping=Shaping(0.9)), TO_THE_GOAL) for wrap in (RunBelief, RunMachine)
    )
    for (seen, reward, ended, *_), (state, paid, over, *_) in zip(sure, exact, strict=True):
        assert (seen["belief"][state["machine"]], reward, ended) == (1, pytest.approx(paid), over)


def test_false_alarms_do_not_drain_an_episode_that_goes_on():
    env = RunBelief(corridor(), WORLD, blurred)
    *before, last = play(env, TO_THE_GOAL)
    assert [(reward, ended, info["dead_end"]) for _, reward, ended, _, info in before] == [(0, False, 0)] * 3
    assert last[1] == last[4]["goal"] > 0.9
    assert last[0] in env.observation_space


@pytest.mark.parametrize(("judge", "ends_at"), [(WORLD, None), (None, 0.8)])
def test_shaping_adds_up_to_the_first_potential(judge, ends_at):
    shaping = Shaping(0.9)
    episode = play(RunBelief(corridor(judge), WORLD, blurred, shaping=shaping, ends_at=ends_at), TO_THE_GOAL)
    assert [step[2] for step in episode] == [False, False, False, True]
    total = sum(0.9**time * step[4]["shaping"] for time, step in enumerate(episode))
    assert total == pytest.approx(-shaping.potentials(WORLD)[0])


def test_it_can_be_made_again_from_its_spec(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Hall", gymnasium.envs.registration.EnvSpec("Hall", "corridor:corridor"))
    env = RunBelief(gymnasium.make("Hall"), WORLD, shaping=Shaping(0.9), ends_at=0.9)
    again = gymnasium.make(type(env.spec).from_json(env.spec.to_json()))
    assert data_equivalence(play(env, [RIGHT]), play(again, [RIGHT]))


def test_a_threshold_that_is_no_probability_is_refused():
    with pytest.raises(InputError, match="ends_at"):
        RunBelief(corridor(), WORLD, ends_at=95)
