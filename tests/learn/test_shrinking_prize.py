"""A prize that shrinks with time is recognised, and no other is taken for one."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

import rmlearn
from rmlearn import InputWarning, Trace
from rmlearn.learn.data.shrinking_prize import shrinking_prize
from rmlearn.model.leniency import Leniency

LIMITS = itertools.cycle([50, 100, 200])
ANY_LIMITS = itertools.cycle(range(60, 157))


def minigrid(steps, limit=100):
    return 1 - 0.9 * steps / limit


def goal(steps, prize, route=("door",), step=0.0):
    return Trace([[]] * (steps - len(route)) + list(route), "goal", rewards=[step] * (steps - 1) + [prize])


def episodes(prize=minigrid, step=0.0, penalty=0.0, for_the_key=None, seed=0):
    rng, traces = random.Random(seed), []
    for _ in range(120):
        labels, rewards, outcome = [], [], "incomplete"
        while outcome == "incomplete" and len(labels) < 40:
            (name,) = rng.choices(["", "key", "door", "lava"], [30, 5, 5, 1])
            is_new_key = name == "key" and "key" not in labels
            outcome = "dead-end" if name == "lava" else "goal" if name == "door" and "key" in labels else outcome
            labels.append(name)
            paid = {"goal": prize(len(labels)), "dead-end": penalty}
            rewards.append(paid.get(outcome, for_the_key if for_the_key and is_new_key else step))
        traces.append(Trace(labels, outcome, rewards=rewards))
    return traces


def shrinks(traces, **leniency):
    return shrinking_prize("task", traces, Leniency(**leniency)) is not None


def amounts(traces, **leniency):
    steady = shrinking_prize("task", traces, Leniency(**leniency)).traces
    return {trace.rewards[-1] for trace in steady if trace.outcome == "goal"}


@pytest.mark.parametrize("paying", [{}, {"step": -0.01, "penalty": -1}, {"for_the_key": 0.25}])
def test_the_file_lets_verify_agree_about_all_rewards_but_the_prize(paying):
    with pytest.warns(InputWarning, match="the prize of 'task' shrinks with time"):
        library = rmlearn.from_json(rmlearn.to_json(rmlearn.fit(episodes(**paying)).library))
    machine, unseen = library.machines["task"], episodes(**paying, seed=1)
    assert (machine.fit.value, machine.has_own_rewards) == (6, bool(paying))
    assert rmlearn.verify(library, unseen).ok
    won = next(trace for trace in unseen if trace.outcome == "goal")
    assert not rmlearn.verify(library, [replace(won, rewards=(0.5, *won.rewards[1:]))]).ok


def test_a_log_that_runs_on_shows_the_step_of_its_goal():
    traces = [replace(t, labels=[*t.labels, *[[]] * 5], rewards=[*t.rewards, *[0] * 5]) for t in episodes()]
    with pytest.warns(InputWarning, match="shrinks with time"):
        library = rmlearn.fit(traces, fixed_horizon=True).library
    assert (library.machines["task"].fit.value, rmlearn.verify(library, traces).ok) == (6, True)


@pytest.mark.parametrize(
    "prize",
    [
        lambda steps: float(np.float32(minigrid(steps))),
        lambda steps: round(minigrid(steps, 245), 2),
        lambda steps: round(minigrid(steps, 1000), 2),
        lambda steps: 10 * 0.97**steps,
        lambda steps: max(20 - steps, 1),
        lambda steps: minigrid(steps, next(LIMITS)),
        lambda steps: minigrid(steps, next(ANY_LIMITS)),
        lambda steps: 1 / steps,
    ],
    ids=["single precision", "rounded", "rounded to a few", "discounted", "with a floor", "a few limits",
         "each with its own limit", "no formula"],
)  # fmt: skip
def test_it_is_recognised_whatever_its_formula(prize):
    assert amounts(episodes(prize)) == {1}


@pytest.mark.parametrize("lengths", [(6, 53), (7, 7, 30), (5, 19, 44), (3, 4, 5, 9, 20)])
def test_a_few_goals_are_enough_if_they_follow_a_formula(lengths):
    assert shrinks([goal(steps, minigrid(steps, 245)) for steps in lengths])


def test_wrong_traces_within_the_noise_do_not_hide_it():
    traces = [*(goal(steps, minigrid(steps), (f"a{steps}", "door")) for steps in range(2, 22)), goal(9, 0), goal(30, 1)]
    assert (len(amounts(traces)), amounts(traces, noise=0.1)) == (3, {1})


@pytest.mark.parametrize(
    "traces",
    [
        [goal(9, 0.93)],
        [goal(4, 10, ["lift"]), goal(9, 5, ["stairs"])],
        [goal(1, 3, "a"), goal(2, 2, "bc"), goal(3, 1, "def")],
        [goal(steps, 10 if steps < 8 else 5, ["lift" if steps < 8 else "stairs", "door"]) for steps in range(2, 30)],
        [goal(steps, 20 - steps, [f"exit{steps}"]) for steps in range(1, 12)] * 2,
        [goal(steps, 2 if steps == 1 else 1) for steps in range(1, 30)],
        [goal(12 + mud + wait, 20 - mud, ["mud"] * mud + ["door"]) for mud in range(12) for wait in range(3)],
        [goal(steps, 0.1 * steps) for steps in range(1, 60)],
        [goal(steps, random.Random(steps).gauss(1, 0.05)) for steps in range(1, 90)],
        [goal(steps, random.Random(steps).gauss(10 if steps < 45 else 5, 0.05)) for steps in range(1, 90)],
    ],
    ids=["one goal", "two routes", "round amounts", "a quick route", "many exits", "at once or later", "mud", "growing",
         "measured", "two routes, measured"],
)  # fmt: skip
def test_other_prizes_are_left_to_the_learner(traces):
    assert not shrinks(traces)


def test_rewards_that_are_ignored_need_no_remark():
    assert not shrinks(episodes(), reward_tolerance=float("inf"))


def test_routes_keep_their_prizes_though_the_longer_ones_pay_less_and_one_is_rare():
    paid = dict(zip("abcdef", (100, 50, 20, 10, 5, 1), strict=True))
    traces = [goal(steps, paid[name], name) for steps, name in enumerate(paid, 1)]
    for copies in (traces, traces[:5] * 20 + traces[5:]):
        runner = rmlearn.Runner(rmlearn.fit(copies, minimize="size", diagnose=False).library)
        assert {name: (runner.reset(), runner.step([name]))[1].reward for name in paid} == paid


def two_exits(gold, wood, woods=range(3, 40), golds=range(2, 45), seed=0):
    rng = random.Random(seed)

    def episode(exit, prize, steps):
        return goal(steps, prize(steps), [*rng.choices(["", "x", "y"], [6, 1, 1], k=steps - 1), exit])

    return [episode("gold", gold, n) for n in golds] + [episode("wood", wood, n) for n in woods]


@pytest.mark.parametrize(
    ("traces", "gold", "wood"),
    [
        (two_exits(minigrid, lambda n: minigrid(n) / 2), 1, 0.5),
        (two_exits(minigrid, lambda n: minigrid(n) * 0.98), 1, 0.98),
        (two_exits(lambda n: round(minigrid(n), 2), lambda n: round(minigrid(n) / 2, 2)), 1, 0.5),
        (two_exits(lambda n: 10 * 0.95**n, lambda n: 3 * 0.95**n), 10, 3),
        (two_exits(lambda n: 100 - n, lambda n: 70 - n), 100, 70),
        (two_exits(minigrid, lambda n: 0.2), 1, 0.2),
        (two_exits(minigrid, lambda n: minigrid(n) / 2, range(30, 50), range(2, 20)), 1, 0.5),
        (two_exits(minigrid, lambda n: minigrid(n) * 5, [17]), 1, 5),
        (two_exits(lambda n: 100 - n, lambda n: 70 - n, [8, 31]), 100, 70),
        (two_exits(lambda n: minigrid(n, 245), lambda n: minigrid(n, 245) / 2, [5, 9, 30], [4, 12, 21]), 1, 0.5),
        (two_exits(lambda n: minigrid(n, (50, 200)[n % 2]), lambda n: minigrid(n, (50, 200)[n % 2]) / 2), 1, 0.5),
        (two_exits(lambda n: 6 / n, lambda n: 3 / n), 2, 1),
        (two_exits(lambda n: 10 - n / 2, lambda n: 20 - n), 10, 20),
        (two_exits(minigrid, lambda n: 0.82), 1, 0.82),
        (two_exits(minigrid, minigrid), 1, 1),
        (two_exits(lambda n: 1 / n, lambda n: 1 / n), 1, 1),
    ],
    ids=["half", "nearly alike", "rounded", "discounted", "less a cost", "one is steady", "the slower pays less",
         "one goal", "two goals", "three of each", "two limits", "no formula", "crossing", "crossing a steady one",
         "alike", "alike with no formula"],
)  # fmt: skip
def test_exits_keep_their_own_prizes(traces, gold, wood):
    steady = shrinking_prize("task", traces, Leniency()).traces
    assert {(*trace.labels[-1], trace.rewards[-1]) for trace in steady} == {("gold", gold), ("wood", wood)}


def test_the_machine_learns_which_route_earns_which_prize():
    def doubled(trace):
        """For the key before the door has been tried."""
        events = [name for label in trace.labels for name in label]
        factor = 2 if trace.outcome == "goal" and events[0] == "key" else 1
        return replace(trace, rewards=[factor * reward for reward in trace.rewards])

    with pytest.warns(InputWarning, match="2 prizes, which the machine pays: 2, 1"):
        library = rmlearn.fit(map(doubled, episodes()), minimize="size").library
    assert rmlearn.verify(library, map(doubled, episodes(seed=1))).ok
    for route, prize in ((["key", "door"], 2), (["door", "key", "door"], 1)):
        runner = rmlearn.Runner(library)
        assert [runner.step([name]).reward for name in route][-1] == prize


def test_exits_whose_prizes_shrink_at_different_rates_stay_apart():
    def paid(slow_exit):
        pairs = ("door", 0.03), (slow_exit, 0.01)
        return amounts([goal(steps, 1 - rate * steps, [name]) for name, rate in pairs for steps in range(5, 20)])

    assert sorted(paid("gate")) == pytest.approx([0.85, 0.95])
    assert paid("door") == {1}
