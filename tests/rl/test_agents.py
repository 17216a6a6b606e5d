"""The tabular agents, against exact solutions, and the craft world."""

import gymnasium
import numpy as np
import pytest
from corridor import Corridor, Room, optimum, soft_max
from gymnasium.utils.env_checker import check_env
from machine_samples import any_order, tech_tree, two_stop_patrol
from support import library, run
from worlds import SPILL, WAY_ROUND

from rmlearn import InputError, Runner, verify
from rmlearn.rl import Episode, HierarchicalAgent, Learning, QAgent, Shaping, SoftQAgent, Task, craft
from rmlearn.rl.craft_world import THINGS, true_machines

WORLD = library(
    plank="u0 u1 wood; u1 accept saw",
    nails="u0 u1 ore; u1 accept saw",
    crate="u0 u1 true plank; u0 u2 !wood nails; u1 accept true nails; u2 accept true plank",
)
CELLS = "wood - saw - - ore"
THOROUGH = Learning(discount=0.8, rate=1, epsilon=1)


def task(name, start=None, judge=WORLD, cells=CELLS):
    return Task(name, Corridor(cells, start, judge, name), max_steps=60)


def trained(agent, task, episodes):
    for seed in range(episodes):
        agent.play(Episode(task, seed))
    return agent


def greedy(agent, task):
    agent.play(episode := Episode(task, 0), learn=False)
    return episode.outcome, len(episode.labels)


def table_of(values):
    return np.array([values(cell) for cell in range(len(CELLS.split()))])


@pytest.mark.parametrize("shaping", [None, Shaping(0.8)])
@pytest.mark.parametrize("counterfactual", [False, True])
def test_q_learning_finds_the_shortest_way(counterfactual, shaping):
    agent = QAgent(task("crate"), WORLD, THOROUGH, counterfactual=counterfactual, shaping=shaping)
    trained(agent, task("crate"), 150)
    assert greedy(agent, task("crate", start=1)) == ("goal", 9)
    assert greedy(agent, task("crate", start=4)) == ("goal", 8)


def test_counterfactual_experience_teaches_states_that_were_never_entered():
    no_wood, has_wood = task("plank", cells="- - saw"), Runner(WORLD, "plank").step("wood").state
    for counterfactual, value in ((False, 0), (True, 1)):
        agent = trained(QAgent(no_wood, WORLD, THOROUGH, counterfactual=counterfactual), no_wood, 3)
        assert agent.values(1)[1, has_wood] == value


def test_counterfactual_q_learning_reaches_the_exact_values():
    agent = trained(QAgent(task("crate"), WORLD, THOROUGH), task("crate"), 100)
    assert table_of(agent.values) == pytest.approx(optimum(agent.task.env, WORLD, "crate", 0.8), abs=1e-6)


def soft_agent(name, episodes, subtasks=()):
    agent = SoftQAgent(task(name), WORLD, THOROUGH, temperature=0.05, subtasks=subtasks)
    return trained(agent, task(name), episodes)


@pytest.mark.parametrize("episodes_per_subtask", [2, 100])
def test_combination_plus_correction_is_the_soft_optimum(episodes_per_subtask):
    agent = soft_agent("crate", 150, [soft_agent(name, episodes_per_subtask) for name in ("plank", "nails")])
    exact, combination = optimum(agent.task.env, WORLD, "crate", 0.8, 0.05), table_of(agent.combination)
    assert combination.max() > 0.1
    assert np.abs(combination - exact).max() > 0.01
    assert combination + table_of(agent.learned.get) == pytest.approx(exact, abs=1e-6)


def test_the_correction_solves_the_papers_corrective_task():
    agent = soft_agent("crate", 150, [soft_agent(name, 100) for name in ("plank", "nails")])
    env, runner, f, k = agent.task.env, Runner(WORLD), table_of(agent.combination), table_of(agent.learned.get)
    value_of_f = soft_max(f, 0.05, 1)
    policy_of_f = np.exp((f - value_of_f[:, None]) / 0.05) / 2
    value_of_k = 0.05 * np.log((policy_of_f * np.exp(k / 0.05)).sum(1))
    for cell, action, state in np.ndindex(f.shape):
        after = env.after(cell, action)
        move = runner.transition(state, env.labels[after])
        discount = 0 if move.done else 0.8
        corrective_reward = move.reward + discount * value_of_f[after, move.state] - f[cell, action, state]
        expected = corrective_reward + discount * value_of_k[after, move.state]
        assert k[cell, action, state] == pytest.approx(expected, abs=1e-6)


def test_a_composed_agent_does_the_task_before_it_has_learned():
    agent = soft_agent("crate", 0, [soft_agent(name, 100) for name in ("plank", "nails")])
    assert greedy(agent, task("crate", start=1)) == ("goal", 9)


def test_options_carry_over_to_a_task_that_was_never_played():
    agent = HierarchicalAgent(task("plank"), WORLD, Learning(epsilon=0.5))
    for name in ("plank", "nails"):
        trained(agent, task(name), 60)
    assert greedy(agent, task("crate", start=1)) in [("goal", 9), ("goal", 11)]


def test_the_hierarchical_agent_learns_which_call_to_make_first():
    agent = trained(HierarchicalAgent(task("crate"), WORLD, Learning(discount=0.9, epsilon=0.2)), task("crate"), 600)
    assert greedy(agent, task("crate", start=1)) == ("goal", 9)
    assert greedy(agent, task("crate", start=4)) == ("goal", 8)


def test_the_hierarchical_agent_follows_a_changed_callee():
    agent = trained(HierarchicalAgent(task("crate"), WORLD, Learning(epsilon=0.5)), task("crate"), 60)
    other = library(plank="u0 accept wood", crate="u0 u1 true plank; u1 accept ore")
    agent.use(other)
    assert greedy(agent, task("crate", start=1, judge=other)) == ("goal", 6)


def test_an_edge_whose_label_never_comes_is_not_waited_for():
    world = library(task="u0 accept unicorn; u0 u1 wood&!unicorn; u1 accept ore")
    agent = trained(HierarchicalAgent(task("task", judge=world), world), task("task", judge=world), 60)
    assert greedy(agent, task("task", start=1, judge=world)) == ("goal", 6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "world",
    [
        SPILL,
        library(carry="u0 u1 cup; u1 u2 bump&!desk; u1 accept desk; u2 accept unicorn"),
        library(back="u0 accept bump", carry="u0 u1 cup; u1 u0 !desk back; u1 accept desk"),
    ],
)
def test_an_option_goes_round_what_would_take_another_edge(world, seed):
    carry = Task("carry", Room(WAY_ROUND, world, "carry"), max_steps=100)
    assert greedy(trained(HierarchicalAgent(carry, world, Learning(seed=seed)), carry, 300), carry)[0] == "goal"


def test_a_way_round_is_known_at_once_from_the_steps_of_another_task():
    world = library(visit="u0 accept desk", carry="u0 u1 cup; u1 reject bump&!desk; u1 accept desk")
    visit, carry = (Task(name, Room(WAY_ROUND, world, name)) for name in ("visit", "carry"))
    agent = trained(HierarchicalAgent(visit, world, Learning(discount=0.6, rate=1, epsilon=1)), visit, 100)
    assert (greedy(agent, visit), greedy(agent, carry)) == (("goal", 4), ("goal", 10))


def test_an_option_goes_round_any_other_event_unless_that_is_much_longer():
    world = library(visit="u0 accept desk")
    visit = Task("visit", Room("- bump desk / - - -", world))
    for discount, steps in ((0.9, 4), (0.4, 2)):
        agent = HierarchicalAgent(visit, world, Learning(discount, rate=1, epsilon=1))
        assert greedy(trained(agent, visit, 50), visit) == ("goal", steps)


def test_an_ending_caused_by_the_task_teaches_no_other_state():
    plank = task("plank", start=1, cells="wood - saw")
    agent = trained(QAgent(plank, WORLD, THOROUGH), plank, 20)
    exact = optimum(plank.env, WORLD, "plank", 0.8)
    for seed in range(20):
        agent.play(Episode(plank, seed))
        assert agent.values(1)[1, 0] == pytest.approx(exact[1, 1, 0])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Task("swing", gymnasium.make("Pendulum-v1")), "need Discrete actions"),
        (lambda: Task("plank", task("plank").env, 100), "must be functions, not 100"),
        (lambda: Task("plank", task("plank").env, max_steps=None), "at least 1, not None"),
        (lambda: QAgent(task("crate"), WORLD, shaping=True), "such as Shaping"),
        (lambda: Learning(discount=1), "the discount must be"),
        (lambda: QAgent(task("crate"), WORLD, shaping=Shaping(0.5)), "the agent's discount"),
        (lambda: SoftQAgent(task("crate"), WORLD, temperature=0), "above 0"),
        (lambda: soft_agent("plank", 0, [soft_agent("nails", 0)]), "does not call 'nails'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_tasks_settings_must_be_named():
    with pytest.raises(TypeError, match="positional"):
        Task("plank", task("plank").env, lambda *_: [], 100)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lava", [False, True])
def test_craft_is_a_sound_environment_in_which_every_thing_can_be_reached(lava):
    tasks, truth = craft(lava), true_machines(lava)
    check_env(tasks[0].env, skip_render_check=True)
    agent, traces = HierarchicalAgent(tasks[0], truth), []
    for seed, lesson in enumerate(tasks * 8):
        agent.play(episode := Episode(lesson, seed))
        traces.append(episode.trace())
    assert verify(truth, traces).ok
    assert set().union(*agent.options.labels) == {*THINGS, *["lava"] * lava}
    assert greedy(agent, tasks[-1])[0] == "goal"


def test_the_recipe_for_cake():
    cake = "chicken wheat table iron table cow sugarcane table workbench"
    assert run(true_machines(), cake, "cake") == ("goal", 9)
    assert run(true_machines(lava=True), "chicken wheat table iron lava", "cake") == ("dead-end", 5)


def test_the_hierarchical_agent_takes_the_nearest_callee_of_a_parallel_call():
    world = any_order(3)
    errands = task("top", judge=world, cells="lava e00 - - e01 e02")
    agent = trained(HierarchicalAgent(errands, world, Learning(epsilon=0.3)), errands, 150)
    assert greedy(agent, task("top", 2, world, "lava e00 - - e01 e02")) == ("goal", 5)
    assert greedy(agent, task("top", 3, world, "lava e00 - - e01 e02")) == ("goal", 6)


def test_the_hierarchical_agent_climbs_a_tech_tree_that_has_no_flat_form():
    events = [f"e{n:02}" for n in range(14)]
    world = tech_tree({**{event: [] for event in events}, "x": events[:2], "y": ["e00", "x"]})
    climb = Task("top", Corridor(" ".join(["lava", *events, "y", "x"]), 8, world), max_steps=300)
    assert greedy(trained(HierarchicalAgent(climb, world), climb, 15), climb)[0] == "goal"


def test_a_composed_agent_does_a_parallel_call_before_it_has_learned():
    world = library(
        plank="u0 u1 wood; u1 accept saw", nails="u0 u1 ore; u1 accept saw", crate="u0 accept true plank nails"
    )
    agent = SoftQAgent(task("crate", 1, world), world, subtasks=[soft_agent(name, 100) for name in ("plank", "nails")])
    assert greedy(agent, agent.task)[0] == "goal"


def test_the_hierarchical_agent_refuses_a_task_that_pays_for_ever():
    patrol = Task("patrol", Corridor(CELLS, None, WORLD, "plank"))
    with pytest.raises(InputError, match="aims only for a goal: use QAgent"):
        HierarchicalAgent(patrol, two_stop_patrol()).play(Episode(patrol))
