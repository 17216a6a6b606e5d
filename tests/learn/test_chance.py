"""`fit --chance`: endings that the labels do not decide."""

import random

import pytest
from chancy import door_runs, logged_runs

import rmlearn
from rmlearn import InputError, Trace, fit, verify


def chances(result):
    return [edge for edge in result.tasks["task"].machine.edges if edge.chance]


def test_a_door_that_opens_seven_times_in_ten():
    result = fit(traces := door_runs(300, 0.7), chance=True)
    [door] = chances(result)
    tries = sum("door" in label for t in traces for n, label in enumerate(t.labels) if {"key"} in t.labels[:n])
    assert door.count == (sum(trace.outcome == "goal" for trace in traces), tries)
    assert door.chance == pytest.approx(0.7, abs=0.07)
    task = result.tasks["task"]
    assert (task.ways[0].labels, task.machine.fit.verdict) == (({"key"}, {"door"}), "settled")
    assert verify(rmlearn.from_json(rmlearn.to_json(result.library)), door_runs(300, 0.7, seed=1)).ok


def test_episodes_may_be_cut_off_at_the_first_try():
    rng = random.Random(0)
    traces = [Trace(t.labels, t.outcome if rng.random() < 0.6 else "incomplete") for t in door_runs(200, 1)]
    assert [edge.chance for edge in chances(fit(traces, chance=True))] == pytest.approx([0.6], abs=0.08)


def test_a_step_that_shifts_the_odds_gets_a_state_and_others_do_not():
    result = fit(logged_runs(400), chance=True)
    assert len(result.tasks["task"].machine.states) == 4
    assert [edge.chance for edge in chances(result)] == pytest.approx([0.3, 0.8], abs=0.08)


def test_outcomes_that_no_step_bears_on_give_no_machine():
    task = fit(logged_runs(400, with_a_check=0.3), chance=True).tasks["task"]
    assert task.machine is None
    assert task.likelihood.log_likelihood == pytest.approx(task.likelihood.baseline, abs=0.01)


def test_traces_without_chance_give_the_ordinary_machine():
    traces = door_runs(100, 1)
    assert fit(traces, chance=True).library == fit(traces).library


def test_clashes_that_gather_on_a_step_name_the_option_and_scattered_ones_do_not():
    with pytest.raises(InputError, match=r"end on 'door'.* --chance"):
        fit(door_runs(300, 0.7))
    rng = random.Random(0)
    scattered = [Trace(rng.choices("abcdefgh", k=2), rng.choice(["goal", "incomplete"])) for _ in range(200)]
    with pytest.raises(InputError) as error:
        fit(scattered)
    assert "--chance" not in str(error.value)
