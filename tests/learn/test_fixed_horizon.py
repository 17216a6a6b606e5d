"""Logs that go on past the end of their episodes: `--fixed-horizon`."""

import random
import warnings
from dataclasses import replace

import pytest
from brute_force import LABELS, judge, smallest_tables
from support import (
    CRAFTING,
    crafting_world,
    equivalent,
    library,
    logged_on,
    mislabelled,
    paying,
    record,
    single_labels,
    steps,
    write_traces,
)

import rmlearn
from rmlearn import InputError, Trace

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

TRUTH = library(task="u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava")
SEEN = single_labels(["key", "door", "lava", "coin"])
RUN_ON = logged_on(record(TRUTH, SEEN, count=200), SEEN, 12)


def test_fit_and_verify_take_the_option(cli, tmp_path):
    runs = write_traces(tmp_path / "runs.jsonl", RUN_ON)
    assert cli("fit", runs, "--fixed-horizon", "-o", "m.json").exit_code == 0
    assert equivalent(TRUTH, rmlearn.load("m.json"), SEEN)
    assert cli("verify", "m.json", runs, "--fixed-horizon").exit_code == 0
    assert cli("verify", "m.json", runs, "--no-fixed-horizon").exit_code == 1


@pytest.mark.parametrize(
    ("text", "outcome", "fits"),
    [
        ("key door lava", "goal", True),
        ("key door", "goal", True),
        ("key door lava", "dead-end", False),
        ("key door -", "incomplete", False),
        ("key - -", "goal", False),
        ("lava key door", "dead-end", True),
    ],
)
def test_the_first_ending_counts(text, outcome, fits):
    assert rmlearn.verify(TRUTH, [Trace(steps(text), outcome)], fixed_horizon=True).ok is fits


@pytest.mark.parametrize(
    ("rewards", "fits"), [([0, 1, 0], True), ([0, 1, 1], True), ([0, 0, 1], True), ([1, 0, 0], False)]
)
def test_the_goal_may_be_paid_when_it_comes_or_at_the_horizon(rewards, fits):
    trace = Trace(steps("key door -"), "goal", rewards=rewards)
    assert rmlearn.verify(TRUTH, [trace], fixed_horizon=True).ok is fits


def test_a_reward_at_the_horizon_changes_nothing():
    paid = [replace(t, rewards=[0] * (len(t.labels) - 1) + [float(t.outcome == "goal")]) for t in RUN_ON]
    assert rmlearn.fit(paid, fixed_horizon=True).library == rmlearn.fit(RUN_ON, fixed_horizon=True).library


def test_any_prize_and_penalty_at_the_horizon_are_paid_by_the_edges_that_end():
    last = {"goal": 10, "dead-end": -5, "incomplete": -1}
    traces = [replace(t, rewards=[-1] * (len(t.labels) - 1) + [last[t.outcome]]) for t in RUN_ON]
    learned = rmlearn.fit(traces, fixed_horizon=True).library
    text = "u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava"
    assert equivalent(paying(text, [-1, 10, -5, -5], idle=-1), learned, SEEN)
    assert not rmlearn.verify(paying(text, [-1, 9, -5, -5], idle=-1), traces, fixed_horizon=True).ok
    with warnings.catch_warnings():
        warnings.simplefilter("error", rmlearn.InputWarning)  # As it would if it took the traces to be misjudged.
        rmlearn.suggest(learned, traces, fixed_horizon=True)


def test_a_prize_at_the_horizon_among_other_rewards_is_refused():
    traces = [Trace(steps("a b -"), "goal", rewards=[2, 0, 10]), Trace(steps("b a"), "incomplete", rewards=[0, 2])]
    with pytest.raises(InputError, match="paid for their outcome on their last step"):
        rmlearn.fit(traces, fixed_horizon=True)


def test_goals_alone_say_nothing_of_when():
    with pytest.warns(rmlearn.InputWarning, match="Record incomplete ones too"):
        rmlearn.fit([trace for trace in RUN_ON if trace.outcome == "goal"], fixed_horizon=True)


@pytest.mark.usefixtures("brief_searches")
def test_it_works_with_noise():
    task = rmlearn.fit(mislabelled(RUN_ON, [5, 50, 120]), fixed_horizon=True, noise=0.05).tasks["task"]
    assert [origin.line for origin in task.set_aside] == [6, 51, 121]


def test_it_works_in_a_curriculum():
    world = crafting_world()
    labels = single_labels(world.propositions)
    traces = rmlearn.read_traces(CRAFTING / "ingot.jsonl", CRAFTING / "nails.jsonl")
    learned = rmlearn.fit(logged_on(traces, labels, 18), fixed_horizon=True).library
    assert learned.machines["nails"].callees == ("ingot",)
    assert equivalent(world, learned, labels, "nails")


def test_a_trace_that_goes_on_from_a_goal_names_the_option():
    traces = [Trace(steps("key door"), "goal"), Trace(steps("key door -"), "goal")]
    with pytest.raises(InputError, match=r"traces:1 ends as a goal at step 2(.|\n)*--fixed-horizon"):
        rmlearn.fit(traces)
    with pytest.raises(InputError, match="traces:1 ends as a goal by step 2, but traces:3"):
        rmlearn.fit([*traces, Trace(steps("key door coin"), "incomplete")], fixed_horizon=True)


def test_fit_proves_the_size_that_enumeration_finds():
    tables, sizes = smallest_tables(5, False, False), set()
    for seed in range(40):
        rng = random.Random(seed)
        truth = rng.choice(tables)[0]
        words = [rng.choices(LABELS, k=rng.randint(1, 5)) for _ in range(20)]
        traces = [Trace(word, judge(truth, word)[0]) for word in words]
        least = next(size for table, size in tables if all(judge(table, t.labels)[0] == t.outcome for t in traces))
        fit = rmlearn.fit(traces, minimize="size", fixed_horizon=True, diagnose=False).library.machines["task"].fit
        assert (fit.value, fit.lower_bound) == (least, least), seed
        sizes.add(least)
    assert {2, 3, 4, 5} <= sizes
