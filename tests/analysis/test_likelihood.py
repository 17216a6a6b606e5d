import json
import math
from dataclasses import replace

import pytest
from support import library, paying, write_traces

import rmlearn
from rmlearn import InputError, Trace
from rmlearn.model.reading_options import ReadingOptions

WORLD = replace(library(task="u0 u1 key; u1 accept door"), reading=ReadingOptions(probabilities=True))
GOAL = Trace([{"key": 0.8}, {"door": 0.1}, {"door": 0.9}], "goal")
WAITING = Trace([{"door": 0.9}, {"key": 0.5}, {}], "incomplete")


def likelihood(world, traces, **options):
    return rmlearn.verify(world, traces, **options).tasks["task"].likelihood


def test_the_outcome_must_come_on_the_last_step_and_on_none_before():
    found, (goal, waiting) = likelihood(WORLD, [GOAL, WAITING]), ((5 / 6) ** 2 / 6, (5 / 6) ** 3)
    assert found.baseline == pytest.approx(math.log(goal * waiting))
    mixed = (0.99 * 0.8 * 0.9 * 0.9 + 0.01 * goal) * (0.99 + 0.01 * waiting)
    assert found.log_likelihood == pytest.approx(math.log(mixed))
    assert (found.beats_the_baseline, found.unexplained) == (True, ())


def test_a_trace_that_cannot_be_explained_is_named_with_its_step(cli, tmp_path):
    rmlearn.save(WORLD, tmp_path / "m.json")
    goes_on = Trace([{"key": 1}, {"door": 0.9999}, {}], "incomplete")
    write_traces(tmp_path / "t.jsonl", [*[GOAL] * 9, goes_on])
    result = cli("verify", "m.json", "t.jsonl")
    assert result.exit_code == 0
    assert "t.jsonl:10: step 2 of 3: the trace goes on, which the machine gives a chance of 0.0001" in result.stdout
    report = json.loads(cli("verify", "m.json", "t.jsonl", "--json").stdout)["tasks"]["task"]
    assert (report["fitting"], [trace["line"] for trace in report["unexplained"]]) == (9, [10])


def test_a_machine_that_is_no_better_than_the_baseline_is_exit_3(cli, tmp_path):
    rmlearn.save(library(task="u0 u1 door; u1 accept key"), tmp_path / "m.json")
    write_traces(tmp_path / "t.jsonl", [GOAL, WAITING] * 5)
    result = cli("verify", "m.json", "t.jsonl", "--probabilities")
    assert (result.exit_code, "no better than the baseline" in result.stdout) == (3, True)


def test_rewards_count_as_evidence():
    world = replace(paying("u0 u1 key; u1 accept door", [2, 5]), reading=WORLD.reading)
    paid, unpaid = (replace(GOAL, rewards=rewards) for rewards in ([2, 0, 5], [0, 0, 5]))
    assert [trace.origin.line for trace in likelihood(world, [paid, unpaid]).unexplained] == [2]


def test_at_a_fixed_horizon_the_outcome_may_come_on_any_step_unless_a_reward_shows_which():
    def chance(trace):
        found = likelihood(WORLD, [trace], fixed_horizon=True)
        return (math.exp(found.log_likelihood) - 0.01 * math.exp(found.baseline)) / 0.99

    assert chance(GOAL) == pytest.approx(0.8 * (0.1 + 0.9 * 0.9))
    assert chance(replace(GOAL, rewards=[0, 0, 1])) == pytest.approx(chance(GOAL))
    assert chance(replace(GOAL, rewards=[0, 1, 0])) == pytest.approx(0.8 * 0.1)


def test_at_a_fixed_horizon_the_baseline_is_the_likeliest_of_its_kind():
    found = likelihood(WORLD, [GOAL, WAITING, WAITING], fixed_horizon=True)
    assert found.baseline == pytest.approx(math.log(1 / 3 * (2 / 3) ** 2))


def test_a_fixed_horizon_is_refused_where_a_reward_need_not_mark_the_end():
    world = replace(paying("u0 u1 key; u1 accept door", [2, 5]), reading=WORLD.reading)
    with pytest.raises(InputError, match="rewards on its edges, --fixed-horizon does not work"):
        likelihood(world, [GOAL], fixed_horizon=True)


def test_clean_labels_are_judged_exactly():
    verification = rmlearn.verify(WORLD, [Trace(["door"], "goal")])
    assert (verification.ok, len(verification.mismatches)) == (False, 1)


@pytest.mark.parametrize("option", [{"noise": 0.1}, {"label_noise": True}])
def test_options_that_make_no_sense_are_refused_by_name(option):
    with pytest.raises(InputError, match="--" + min(option).replace("_", "-")):
        likelihood(WORLD, [GOAL], **option)


def test_label_noise_needs_recorded_rates():
    with pytest.raises(InputError, match="has none"):
        likelihood(WORLD, [Trace(["door"], "goal")], label_noise=True)


def test_a_long_task_is_not_buried_by_doubts_about_each_of_its_steps():
    names = [f"p{index}" for index in range(12)]
    edges = (f"u{index} {'accept' if index == 11 else f'u{index + 1}'} {name}" for index, name in enumerate(names))
    world = replace(library(task=";".join(edges)), reading=WORLD.reading)
    found = likelihood(world, [Trace([{name: 0.6} for name in names], "goal")] * 30)
    assert (found.beats_the_baseline, found.favour > 1) == (True, True)
