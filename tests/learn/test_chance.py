"""`fit --chance`: endings that the labels do not decide."""

import random
from dataclasses import replace
from itertools import permutations

import pytest
from chancy import door, door_runs, logged_runs
from support import guard, library, run, single_labels

import rmlearn
from rmlearn import InputError, Trace, compare, fit, verify
from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND
from rmlearn.model.chances import with_draws_settled
from rmlearn.model.traces import Origin


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    """These machines are found at once, and the searches would go on looking for better ones."""
    monkeypatch.setattr(tuning, "WORK_UNDER_CHANCE", 0.25 * SECOND)
    monkeypatch.setattr(tuning, "PATIENCE_UNDER_CHANCE", (2, 0.1 * SECOND))


def chances(result):
    return [edge for edge in result.tasks["task"].machine.edges if edge.chance]


def test_a_door_that_opens_seven_times_in_ten():
    result = fit(traces := door_runs(300, 0.7), chance=True)
    [edge] = chances(result)
    tries = sum("door" in label for t in traces for n, label in enumerate(t.labels) if {"key"} in t.labels[:n])
    assert edge.count == (sum(trace.outcome == "goal" for trace in traces), tries)
    assert edge.chance == pytest.approx(0.7, abs=0.07)
    task = result.tasks["task"]
    assert (task.ways[0].labels, task.machine.fit.verdict) == (({"key"}, {"door"}), "settled")
    assert verify(rmlearn.from_json(rmlearn.to_json(result.library)), door_runs(300, 0.7, seed=1)).ok


def test_one_goal_out_of_the_blue_gives_no_chance_to_wait_for():
    result = fit([*door_runs(400, 0.7), Trace([[], []], "goal", origin=Origin("runs.jsonl", 401))], chance=True)
    assert [edge.guard for edge in chances(result)] == [guard("door")]
    assert [each.line for each in result.tasks["task"].set_aside] == [401]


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
    assert "do not show the cause" in str(error.value) and "use --chance" not in str(error.value)


def test_a_failed_try_may_set_the_task_back():
    rng, traces = random.Random(0), []
    for _ in range(300):
        steps, has_key, outcome = [], False, "incomplete"
        while len(steps) < 10 and outcome == "incomplete":
            steps.append(step := rng.choice(["key", "door", "wall"]))
            outcome = "goal" if step == "door" and has_key and rng.random() < 0.4 else outcome
            has_key = step == "key" or (has_key and step != "door")
        traces.append(Trace(steps, outcome))
    runner = rmlearn.Runner(fit(traces, chance=True).library)
    runner.step("key")
    assert runner.chances("door")["goal"] == pytest.approx(0.4, abs=0.07)
    assert runner.step("door").state == 0


def test_steps_that_only_the_agent_shows_are_assumed_in_any_order():
    """It always gathers all three before it tries the exit, apart from a first try that shows that the exit waits."""
    rng, traces = random.Random(0), []
    for order in [*permutations("abc")] * 25:
        steps = [step for thing in order for step in (*rng.choices("xy", k=rng.randrange(2)), thing)]
        tries = next(n for n in range(1, 5) if n == 4 or rng.random() < 0.6)
        traces.append(
            Trace(
                ["exit"] * rng.randrange(2) + steps + ["exit"] * min(tries, 3), "incomplete" if tries == 4 else "goal"
            )
        )
    result = fit(traces, chance=True)
    lucky = with_draws_settled(result.library)
    assert [run(lucky, way)[0] for way in ("c a b exit", "a b exit", "b c exit")] == [
        "goal",
        "incomplete",
        "incomplete",
    ]
    assert any(edge.assumed for edge in result.tasks["task"].machine.edges)


def test_few_traces_leave_the_verdict_open():
    traces = [*door_runs(12, 0.6), *(Trace(["key", "door"], outcome) for outcome in ("goal", "incomplete"))]
    record = fit(traces, chance=True).tasks["task"].machine.fit
    assert (record.verdict, bool(record.doubts)) == ("open", True)


def test_a_state_in_which_few_runs_all_failed_is_not_called_hopeless():
    traces = logged_runs(150, 0.3) + [Trace(["escalate", "end"], "goal")] * 20
    assert sorted(edge.chance for edge in chances(fit(traces, chance=True)))[-1] == pytest.approx(20.5 / 21, abs=1e-3)


def test_what_is_fatal_and_a_tariff_are_kept():
    def paid(trace):
        ending = {"goal": 5, "dead-end": -3, "incomplete": -1}[trace.outcome]
        return replace(trace, rewards=[-1] * (len(trace.labels) - 1) + [ending])

    traces = list(map(paid, [*door_runs(100, 0.7), Trace(["key", "lava"], "dead-end")]))
    result = fit(traces, chance=True, fatal="lava")
    assert (result.tasks["task"].machine.tariff, run(result.library, "lava")) == ((-1, 5, -3), ("dead-end", 1))
    assert not verify(result.library, traces).tasks["task"].likelihood.unexplained
    with pytest.raises(InputError, match="With --chance"):
        fit(
            [replace(t, rewards=[(label == {"wall"} and 2.0) or 0.0 for label in t.labels]) for t in traces],
            chance=True,
        )


def test_tasks_with_and_without_chance_are_learned_in_one_run():
    traces = [replace(t, task=name) for name, p in (("sure", 1), ("unsure", 0.7)) for t in door_runs(100, p)]
    result = fit(traces, chance=True, holdout=0.3, library=library(key="u0 accept key"), jobs=1)
    sure, unsure = result.tasks["sure"], result.tasks["unsure"]
    assert (sure.machine.fit.proved, sure.machine.has_chances, unsure.machine.has_chances) == (True, False, True)
    assert unsure.holdout.likelihood.log_likelihood > unsure.holdout.likelihood.baseline
    assert verify(result.library, traces).ok


def test_a_machine_with_chances_is_a_start_but_no_callee():
    traces = door_runs(100, 0.7)
    found = fit(traces, chance=True, start=door(0.2)).library
    assert compare(found, door(0.7), labels=single_labels(["key", "door"]), chance_tolerance=0.1)
    with pytest.raises(InputError, match="--library does not work with chances"):
        fit(traces, chance=True, library=door(0.7))


def test_the_order_of_the_traces_changes_nothing():
    traces = logged_runs(150)
    assert fit(traces, chance=True).library == fit(traces[::-1], chance=True).library


@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
@pytest.mark.parametrize("traces", [[Trace([[]], "goal"), Trace([[]], "dead-end")], [Trace(["a"], "incomplete")]])
def test_traces_that_say_nothing_give_no_machine(traces):
    assert not fit(traces, chance=True).solved


def test_a_threshold_may_shift_the_odds():
    rng, traces = random.Random(0), []
    for heat in (rng.uniform(0, 100) for _ in range(300)):
        outcome = "goal" if rng.random() < (0.45 if heat > 60 else 0.05) else "dead-end"
        traces.append(Trace([{"heat": heat}, {"heat": 0.5, "end": True}], outcome))
    result = fit(traces, chance=True, readings="heat")
    assert [threshold.cut for threshold in result.library.definitions.values()] == pytest.approx([60], abs=5)
    assert sorted(edge.chance for edge in chances(result)) == pytest.approx([0.05, 0.45], abs=0.08)


def test_so_may_a_relation():
    rng, traces = random.Random(0), []
    for wanted, chosen in (rng.choices("abc", k=2) for _ in range(200)):
        outcome = "goal" if rng.random() < (0.9 if wanted == chosen else 0.2) else "dead-end"
        traces.append(Trace([f"cancel({chosen})", "end"], outcome, params={"order": wanted}))
    result = fit(traces, chance=True, relational=True)
    assert list(result.library.definitions) == ["cancel($order)"]
    assert sorted(edge.chance for edge in chances(result)) == pytest.approx([0.2, 0.9], abs=0.08)
