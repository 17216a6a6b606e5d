"""Machines that also pay each step's reward."""

import random
from dataclasses import replace

import pytest
from brute_force import LABELS, replay, rule_lists
from support import CRAFTING, equivalent, library, paying, record, single_labels, steps, write_traces

import rmlearn
from rmlearn import InputError, Trace

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

SEEN = single_labels("abcx")
SHAPES = {
    "a step cost": (paying("u0 u1 a; u1 accept b", [-0.1, 10], idle=-0.1), 4),
    "a reward for progress": (paying("u0 u1 a; u1 u2 b; u2 accept c", [0.25, 0.5, 1]), 6),
    "a self-loop that pays": (paying("u0 u1 a; u1 u1 c&!b; u1 accept b", [0, 2, 1]), 6),
    "a patrol that never ends": (paying("u0 u1 a; u1 u2 b; u2 u0 c", [0, 0, 3]), 6),
    "a penalty for dying": (paying("u0 u1 a&!x; u1 accept b&!x; u0 reject x; u1 reject x", [0, 1, -5, -5]), 6),
    "two prizes": (paying("u0 accept a; u0 accept b&!a", [1, 7]), 4),
    "a cost in one state": (paying("u0 u1 a; u1 accept b; u1 u1 !b", [0, 1, -1]), 5),
}
PROGRESS = SHAPES["a reward for progress"][0]


def paid_at_the_goal(traces):
    return [replace(t, rewards=[0] * (len(t.labels) - 1) + [float(t.outcome == "goal")]) for t in traces]


def blurred(traces, blur):
    return [replace(trace, rewards=list(map(blur, trace.rewards))) for trace in traces]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_rewards_are_learned_proved_and_saved(shape, cli, tmp_path):
    truth, size = SHAPES[shape]
    runs = write_traces(tmp_path / "runs.jsonl", record(truth, SEEN, length=20, paid=True))
    result = cli("fit", runs, "-o", "m.json")
    assert (result.exit_code, "Warning" in result.stderr) == (0, False)
    learned = rmlearn.load("m.json")
    assert equivalent(truth, learned, SEEN)
    assert learned.machines["task"].fit.value == learned.machines["task"].fit.lower_bound == size


def test_the_fewest_states_pay_too():
    truth = SHAPES["a patrol that never ends"][0]
    learned = rmlearn.fit(record(truth, SEEN, length=20, paid=True), minimize="states").library
    assert equivalent(truth, learned, SEEN)
    assert (learned.machines["task"].fit.value, learned.machines["task"].fit.proved) == (3, True)


def test_floating_point_dust_is_ignored():
    rng = random.Random(0)
    traces = blurred(record(PROGRESS, SEEN, length=20, paid=True), lambda r: (r + (x := rng.random())) - x)
    assert len({reward for trace in blurred(traces, lambda r: r * 0.1 * 10) for reward in trace.rewards}) > 4
    assert equivalent(PROGRESS, rmlearn.fit(traces).library, SEEN)


def test_measured_rewards_need_a_tolerance(cli, tmp_path):
    rng = random.Random(0)
    traces = blurred(record(PROGRESS, SEEN, length=20, paid=True), lambda reward: reward + rng.uniform(-0.05, 0.05))
    runs = write_traces(tmp_path / "runs.jsonl", traces)
    refusal = cli("fit", runs)
    assert (refusal.exit_code, "--reward-tolerance" in refusal.stderr) == (2, True)
    assert cli("fit", runs, "--reward-tolerance", 0.06, "-o", "m.json").exit_code == 0
    assert equivalent(PROGRESS, rmlearn.load("m.json"), SEEN)
    assert [cli("verify", "m.json", runs, "--reward-tolerance", off).exit_code for off in (0.01, 0.06)] == [1, 0]


def test_an_infinite_tolerance_ignores_rewards():
    learned = rmlearn.fit(record(PROGRESS, SEEN, length=20, paid=True), reward_tolerance=float("inf")).library
    assert equivalent(library(task="u0 u1 a; u1 u2 b; u2 accept c"), learned, SEEN)


def test_one_at_the_goal_changes_nothing(crafting):
    traces = paid_at_the_goal(rmlearn.read_traces(CRAFTING))
    assert rmlearn.to_json(rmlearn.fit(traces).library) == rmlearn.to_json(crafting.library)


def test_a_task_that_pays_on_the_way_is_learned_flat_beside_a_hierarchy(cli, tmp_path):
    traces = rmlearn.read_traces(CRAFTING / "ingot.jsonl", CRAFTING / "nails.jsonl")
    costly = [replace(t, task="costly", rewards=[2 * ("ore" in step) - 1 for step in t.labels]) for t in traces[:150]]
    result = cli("fit", write_traces(tmp_path / "runs.jsonl", [*traces, *costly]), "-o", "m.json")
    assert "make no calls: 'costly'. For a hierarchy, ignore the rewards" in result.stderr
    machines = rmlearn.load("m.json").machines
    assert (machines["nails"].callees, machines["costly"].callees) == (("ingot",), ())
    assert machines["costly"].idle_reward == -1


def test_traces_without_rewards_may_stand_among_those_with():
    traces = record(PROGRESS, SEEN, length=20, paid=True) + record(PROGRESS, SEEN, length=20, seed=1)
    assert equivalent(PROGRESS, rmlearn.fit(traces).library, SEEN)


def test_a_wrong_reward_is_set_aside():
    traces = record(PROGRESS, SEEN, length=20, paid=True)
    traces[9] = replace(traces[9], rewards=[42, *traces[9].rewards[1:]])
    result = rmlearn.fit(traces, noise=0.02)
    assert [origin.line for origin in result.tasks["task"].set_aside] == [10]
    assert equivalent(PROGRESS, result.library, SEEN)


@pytest.mark.parametrize("truth", [paying("u0 accept a; u0 accept b&!a", [1, 0]), paying("u0 accept b", [0])])
def test_a_rare_ending_that_pays_nothing_is_not_taken_for_noise(truth):
    traces = record(truth, single_labels("ax") * 9 + single_labels("b"), length=3, paid=True)
    result = rmlearn.fit(traces, noise=0.2)
    assert result.tasks["task"].set_aside == ()
    assert equivalent(truth, result.library, SEEN)


def test_one_stray_reward_leaves_a_task_callable_and_its_sum_unproved():
    traces = paid_at_the_goal(rmlearn.read_traces(CRAFTING / "ingot.jsonl", CRAFTING / "nails.jsonl"))
    traces[2] = replace(traces[2], rewards=[7] * len(traces[2].labels))
    machines = rmlearn.fit(traces, noise=0.05).library.machines
    assert machines["nails"].callees == ("ingot",)
    # No machine with rewards of its own was ruled out.
    assert (machines["ingot"].fit.value, machines["ingot"].fit.lower_bound) == (6, 4)


def test_equal_steps_that_pay_differently_name_both_lines():
    traces = [Trace(steps("a b"), "goal", rewards=[2, 1]), Trace(steps("a c"), "incomplete", rewards=[3, 0])]
    with pytest.raises(InputError, match="traces:1 and traces:2 have the same labels up to step 1, but are paid 2 and"):
        rmlearn.fit(traces)


def test_verify_names_the_step_that_is_paid_wrongly():
    (mismatch,) = rmlearn.verify(PROGRESS, [Trace(steps("a b c"), "goal", rewards=[0.25, 0.4, 1])]).mismatches
    assert str(mismatch).endswith(
        "step 2 of 3, reading {b} in state u1 of task: the trace pays 0.4 but the machine pays 0.5"
    )


def can_pay(rules, traces):
    paid = {}
    for trace in traces:
        payers, outcome = replay(rules, trace.labels)
        if (len(payers), outcome) != (len(trace.labels), trace.outcome):
            return False
        if any(paid.setdefault(payer, reward) != reward for payer, reward in zip(payers, trace.rewards, strict=True)):
            return False
    return True


def test_fit_proves_the_size_that_enumeration_finds():
    def size(rules):
        return sum(1 + len(guard) for _, guard, _, _ in rules)

    candidates, sizes = sorted(rule_lists(5, False, False), key=size), set()
    for seed in range(40):
        rng = random.Random(seed)
        truth, rewards = rng.choice(candidates), {payer: rng.choice([0, 2, 3]) for payer in [None, *range(5)]}
        traces = []
        for word in (rng.choices(LABELS, k=rng.randint(1, 6)) for _ in range(20)):
            payers, outcome = replay(truth, word)
            traces.append(Trace(word[: len(payers)], outcome, rewards=[rewards[payer] for payer in payers]))
        least = next(size(rules) for rules in candidates if can_pay(rules, traces))
        fit = rmlearn.fit(traces, minimize="size", diagnose=False).library.machines["task"].fit
        assert (fit.value, fit.lower_bound) == (least, least), seed
        sizes.add(least)
    assert {2, 3, 4, 5} <= sizes
