"""Wrong outcomes: `--noise`."""

import json
import random

import pytest
from brute_force import LABELS, judge, smallest_tables
from support import CRAFTING, crafting_world, equivalent, library, mislabelled, record, single_labels, write_traces

import rmlearn
from rmlearn import InputError, Trace

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

TRUTH = library(task="u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava")
SEEN = single_labels(["key", "door", "lava", "coin"])
WRONG = [3, 17, 40, 41, 99, 150, 151, 199]
NOISY = mislabelled(record(TRUTH, SEEN, count=200), WRONG)


def test_the_wrong_lines_are_set_aside_listed_and_counted(cli, tmp_path):
    write_traces(tmp_path / "runs.jsonl", NOISY)
    result = cli("fit", "runs.jsonl", "--noise", 0.1, "-o", "m.json")
    assert result.exit_code == 0
    assert ", ".join(f"runs.jsonl:{index + 1}" for index in WRONG) in result.stdout
    assert "192/200" in result.stdout
    learned = rmlearn.load("m.json")
    assert equivalent(TRUTH, learned, SEEN)
    assert (learned.machines["task"].fit.set_aside, learned.machines["task"].fit.value) == (8, 6 + 2 * 8)
    report = json.loads(cli("fit", "runs.jsonl", "--noise", 0.1, "--json").stdout)["tasks"]["task"]
    assert report["set_aside"] == [{"file": "runs.jsonl", "line": index + 1} for index in WRONG]


@pytest.mark.parametrize(("noise", "code"), [(0, 1), (0.039, 1), (0.04, 0), (0.5, 0)])
def test_verify_passes_within_the_share(cli, tmp_path, noise, code):
    rmlearn.save(TRUTH, "m.json")
    result = cli("verify", "m.json", write_traces(tmp_path / "runs.jsonl", NOISY), "--noise", noise)
    assert (result.exit_code, "8 traces do not fit" in result.stdout) == (code, True)


def test_the_share_holds_for_each_task_and_not_for_all_together():
    both = library(a="u0 accept x", b="u0 accept x")
    traces = [Trace(["x"], "goal", "a")] * 99 + [Trace(["x"], "goal", "b"), Trace(["y"], "goal", "b")]
    assert not rmlearn.verify(both, traces, noise=0.1).ok


def test_clean_traces_are_all_kept(crafting):
    result = rmlearn.fit(rmlearn.read_traces(CRAFTING), tasks=["plank", "ingot", "nails"], noise=0.2)
    for name, task in result.tasks.items():
        assert (task.set_aside, task.machine.edges) == ((), crafting.tasks[name].machine.edges)


@pytest.mark.usefixtures("brief_searches")
def test_a_noisy_curriculum_finds_the_true_hierarchy():
    traces = rmlearn.read_traces(*(CRAFTING / f"{name}.jsonl" for name in ("plank", "ingot", "nails", "crate")))
    result, world = rmlearn.fit(mislabelled(traces, range(0, 600, 25)), noise=0.1), crafting_world()
    assert result.library.machines["crate"].callees == ("nails", "plank")
    for name, task in result.tasks.items():
        assert len(task.set_aside) == 6
        assert equivalent(world, result.library, single_labels(world.propositions), name)


@pytest.mark.parametrize("text", ["u0 u1 a; u1 accept b; u1 u0 !a&!b&!c", "u0 u1 a; u1 u2 !a; u2 accept b"])
@pytest.mark.usefixtures("brief_searches")
def test_the_work_of_empty_steps_is_not_taken_for_noise(text):
    truth, labels = library(task=text), single_labels("abc")
    traces = mislabelled(record(truth, labels, count=400), range(0, 400, 40))
    result = rmlearn.fit(traces, noise=0.3)
    assert equivalent(truth, result.library, labels)
    assert len(result.tasks["task"].set_aside) == 10


def test_the_fewest_states_have_a_price_of_one_a_trace():
    learned = rmlearn.fit(NOISY, noise=0.1, minimize="states").library
    assert equivalent(TRUTH, learned, SEEN)
    assert learned.machines["task"].fit.value == 4 + 8


@pytest.mark.usefixtures("brief_searches")
def test_a_start_machine_is_kept_with_its_noise():
    first = rmlearn.fit(NOISY[:100], noise=0.1).library
    task = rmlearn.fit(NOISY, noise=0.1, start=first).tasks["task"]
    assert (task.machine.edges, len(task.set_aside)) == (first.machines["task"].edges, 8)


def test_of_equal_traces_the_majority_wins():
    traces = [Trace(["a"], "goal")] * 5 + [Trace(["a"], "dead-end")] * 2 + [Trace(["b", "a"], "goal")] * 3
    assert [origin.line for origin in rmlearn.fit(traces, noise=0.2).tasks["task"].set_aside] == [6, 7]
    with pytest.raises(InputError, match=r"At least 2 of the 10 traces cannot be fitted"):
        rmlearn.fit(traces, noise=0.1)


def test_setting_every_goal_aside_is_reported():
    traces = [*record(library(task="u0 reject lava"), SEEN, count=50), Trace(["coin"] * 9 + ["key", "coin"], "goal")]
    with pytest.warns(rmlearn.InputWarning, match=r"reached a goal \(1\) was set aside"):
        assert rmlearn.fit(traces, noise=0.1).library.machines["task"].accepting is None


@pytest.mark.parametrize("noise", [-0.1, 1, 5, "nan"])
def test_the_noise_is_a_share(cli, noise):
    result = cli("fit", CRAFTING, "--noise", noise)
    assert (result.exit_code, "such as 0.05 for 5%" in result.stderr) == (2, True)


def test_bounds_are_for_the_sum_that_enumeration_finds():
    budget, tables, proved = 5, smallest_tables(5, False, False), []
    for seed in range(15):
        rng = random.Random(seed)
        truth = rng.choice([table for table, size in tables if size <= 3])
        words = [rng.choices(LABELS, k=rng.randint(1, 5)) for _ in range(12)]
        traces = [Trace(word[: judge(truth, word)[1]], judge(truth, word)[0]) for word in words]
        traces = mislabelled(traces, range(seed % 3), seed)
        errors = ((size, sum(judge(t, x.labels) != (x.outcome, len(x.labels)) for x in traces)) for t, size in tables)
        least = min(size + 2 * count for size, count in errors if count <= 3)
        fit = rmlearn.fit(traces, noise=0.25, diagnose=False, jobs=1).library.machines["task"].fit
        assert fit.value == sum(rule.size for rule in fit.rules) + 2 * fit.set_aside
        assert fit.lower_bound <= fit.value <= least, seed
        if fit.value - 2 * fit.set_aside <= budget:
            assert fit.value == least, seed
        proved += [fit.set_aside] * fit.proved
    assert len(proved) > 12
    assert {0, 1, 2} <= set(proved)
